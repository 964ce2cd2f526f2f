"""Compile a program, and keep each module as the loader would be given it."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from tools.toolchain import llvm, run

PROGRAM = "program"
"""The name of the executable in a build's folder."""

CLANG_FLAGS = (
    *("-O2", "-gline-tables-only", "-fdebug-info-for-profiling"),
    *("-funique-internal-linkage-names", "-fPIE", "-w"),
)
RUSTC_FLAGS = ("-Cdebuginfo=limited", "-Zdebug-info-for-profiling", "-Csave-temps")

# What `clang -O2 -fprofile-sample-use -mllvm -print-pipeline-passes` shows before the loader.
_EARLY_PASSES = (
    "function(add-discriminators),inferattrs,coro-early,"
    "function(lower-expect,simplifycfg,sroa<modify-cfg>,early-cse)"
)


def modules(build: Path) -> list[Path]:
    return sorted((build / "modules").glob("*.bc"))


def _keep_module(bitcode: Path, name: str, build: Path) -> None:
    """Mark the functions as a compile with a profile does, and run the early passes."""
    kept = build / "modules" / f"{name}.bc"
    kept.parent.mkdir(exist_ok=True)
    text = run([llvm("llvm-dis"), bitcode, "-o", "-"]).stdout
    marked = kept.with_suffix(".ll")
    marked.write_text(re.sub(r"(?m)^attributes #\d+ = \{", r'\g<0> "use-sample-profile"', text))
    run([llvm("opt"), f"-passes={_EARLY_PASSES}", marked, "-o", kept])
    marked.unlink()


def with_clang(
    build: Path,
    sources: Sequence[str],
    flags: Sequence[str],
    libraries: Sequence[str] | None,
) -> None:
    """Compile `sources`. Without `libraries`, only the modules are wanted and no program."""
    front_end = [llvm("clang"), *CLANG_FLAGS, *flags, "-Xclang=-disable-llvm-passes", "-emit-llvm"]
    objects = []
    for source in sources:
        name = Path(source).stem
        bitcode = build / f"{name}.bc"
        run([*front_end, "-c", source, "-o", bitcode], build)
        _keep_module(bitcode, name, build)
        if libraries is not None:
            objects.append(f"{name}.o")
            run([llvm("clang"), *CLANG_FLAGS, "-c", bitcode], build)
        bitcode.unlink()
    if libraries is not None:
        run([llvm("clang++"), "-fuse-ld=lld", *objects, *libraries, "-o", PROGRAM], build)


def with_cargo(build: Path, flags: Sequence[str]) -> None:
    """Build the package in `build`, whose binary is named `PROGRAM`, with one module a crate."""
    # With a target named, the flags do not reach build scripts and procedural macros.
    host = run(["rustc", "--print=host-tuple"]).stdout.strip()
    environment = {
        "RUSTC_BOOTSTRAP": "1",
        "RUSTFLAGS": " ".join([*RUSTC_FLAGS, "--cap-lints=allow", *flags]),
        "CARGO_TARGET_DIR": str(build / "target"),
        "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "1",
        "CARGO_PROFILE_RELEASE_OPT_LEVEL": "3",
        "CARGO_PROFILE_RELEASE_INCREMENTAL": "false",
        "CARGO_PROFILE_RELEASE_STRIP": "none",
    }
    run(["cargo", "build", "--release", f"--target={host}"], build, environment)
    output = build / "target" / host / "release"
    shutil.copy(output / PROGRAM, build)
    for bitcode in sorted(output.glob("deps/*-cgu.0.rcgu.no-opt.bc")):
        _keep_module(bitcode, bitcode.name.partition(".")[0], build)
