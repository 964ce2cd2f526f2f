"""The whole loop on a Rust program, with the flags that `sprofile flags` gives."""

from pathlib import Path

from tools import takeover
from tools.bench.measure import alternate, instructions
from tools.recording.recorder import PROGRAMS, record
from tools.toolchain import ToolError, llvm, run


def measure(plugin: Path, runs: int, scratch: Path) -> bool:
    """Succeed if the optimized program gives the same result with fewer instructions."""
    sprofile, profile = plugin.with_name("sprofile"), scratch / "words.prof"
    plain, optimized = scratch / "words-plain", scratch / "words-optimized"
    _compile(sprofile, plain)
    print(record(sprofile, profile, [plain]).messages, end="")
    log = _compile(sprofile, optimized, "--profile", profile, "--plugin", plugin)
    if not takeover.loader_runs(log):
        raise ToolError("the plugin's loader did not run in rustc")
    if run([plain]).stdout != run([optimized]).stdout:
        raise ToolError("the builds of the Rust program compute different results")

    # Older versions of Valgrind give up on DWARF 5.
    run([llvm("llvm-strip"), "--strip-debug", plain, optimized])
    counts = [instructions([binary]) for binary in (plain, optimized)]
    costs = alternate([[plain], [optimized]], runs)
    print(f"{'':20} {'instructions':>14}   CPU seconds")
    for name, count, cost in zip(("-O", "with the profile"), counts, costs, strict=True):
        print(f"{name:20} {count:14,}   {cost.seconds:.3f}")
    return counts[1] < counts[0]


def _compile(sprofile: Path, binary: Path, *options: str | Path) -> str:
    """Return the plugin's log."""
    flags = run([sprofile, "flags", "--for", "rustc", "--format", "cargo", *options]).stdout
    rustc = ["rustc", "-O", "--edition=2024", *flags.rstrip("\n").split("\x1f")]
    environment = takeover.LOGGING | {"RUSTC_BOOTSTRAP": "1"}
    return run([*rustc, PROGRAMS / "words.rs", "-o", binary], env=environment).stderr
