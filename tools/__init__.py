"""The programs behind `scripts/`: comparisons with LLVM's passes, and the benchmark."""
