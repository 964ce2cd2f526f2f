"""Measure what `sprofile record` costs, and what its profiles are worth.

  cost   the slowdown while recording, and the processor time for a sample
  exact  the overlap of 10 s of recording with callgrind's counts of the same binary
  calls  the counts of two equally called functions, one far dearer, in a threaded program
  gain   the share of instrumented PGO's gain over -O2 that a recorded profile yields
  server what a Redis loses while the recorder is attached; only with --part server --redis FILE
  rust   the whole loop on a Rust program; rustc has to be built on LLVM 22

Figures are medians, with their range. The exit status is 1 if one misses its target.
"""

from pathlib import Path

from tools import takeover, toolchain
from tools.real.programs import EXAMPLES, PROGRAMS, find_subjects
from tools.recording import accuracy, calls, cost, gain, rust, server

PARTS = ("cost", "exact", "calls", "gain", "rust")
KINDS = ("line", "probe", "cs", "preinlined")


def main() -> bool:
    parser = toolchain.argument_parser(__doc__)
    parser.add_argument("--part", nargs="+", choices=(*PARTS, "server"), default=PARTS)
    parser.add_argument(
        "--redis", type=Path, metavar="FILE", help="a redis-server that was built for profiling"
    )
    parser.add_argument("--program", nargs="+", choices=PROGRAMS, default=PROGRAMS)
    parser.add_argument("--kind", nargs="+", choices=KINDS, default=["line"])
    parser.add_argument(
        "--profiles",
        type=Path,
        default=EXAMPLES,
        metavar="DIR",
        help="a folder as for compare-real, with the drivers and workloads (default: Lua's)",
    )
    parser.add_argument("--runs", type=toolchain.positive, default=7, help="rounds (default: 7)")
    options = parser.parse_args()
    if "server" in options.part and not options.redis:
        parser.error("--part server needs --redis")

    plugin, kinds, runs = options.plugin, options.kind, options.runs
    sprofile = plugin.with_name("sprofile")
    takeover.require_takeover(plugin)
    by_program = {subject.program.name: subject for subject in find_subjects(options.profiles)}
    subjects = [subject for name, subject in by_program.items() if name in options.program]
    if not subjects:
        raise toolchain.ToolError(f"{options.profiles} has none of those programs")
    scratch = toolchain.TARGET / "bench-record"
    scratch.mkdir(parents=True, exist_ok=True)

    parts = {
        "cost": lambda: cost.measure(subjects, kinds, sprofile, runs, scratch),
        "exact": lambda: accuracy.measure(subjects, sprofile, runs, scratch),
        "calls": lambda: calls.measure(sprofile, runs, scratch),
        "gain": lambda: gain.measure(subjects, kinds, plugin, runs, scratch),
        "server": lambda: server.measure(options.redis, sprofile, runs, scratch),
        "rust": lambda: rust.measure(plugin, runs, scratch),
    }
    missed = []
    for part in options.part:
        print(f"\n== {part}", flush=True)
        if not parts[part]():
            missed.append(part)
    print(f"\nTargets missed: {', '.join(missed)}" if missed else "\nAll targets are met.")
    return not missed


if __name__ == "__main__":
    toolchain.exit_with(main)
