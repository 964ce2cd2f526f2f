"""Measure what `sprofile record` costs, and what its profiles are worth.

  cost         the slowdown while recording, and the processor time for a sample
  exact        the overlap of 10 s of recording with callgrind's counts of the same binary
  pairs        whether recordings beside a second job differ as much as their errors say
  calls        the counts of two equally called functions, one far dearer, in a threaded program
  threads      the rate of samples among very many threads, and in brief ones
  rust         the whole loop on a Rust program; rustc has to be built on LLVM 22

These take long, and run only if --part names them. The servers come from Debian's sources.

  harm         100,000 samples and 1,000 kills of the recorder, over a program that checks its I/O
  sshd         logins to OpenSSH's sandboxed server, recorded and not
  server       the throughput and latency of Redis while the recorder is attached
  server-gain  what Redis gains from 20 s of recording at a low slowdown, and at the default
  memory       the recorder's memory over ten minutes

Figures are medians, with their range. The exit status is 1 if one misses its target.
"""

from pathlib import Path

from tools import takeover, toolchain
from tools.real.programs import EXAMPLES, PROGRAMS, find_subjects
from tools.recording import accuracy, calls, cost, harm, memory, pairs, rust, server, sshd, threads

PARTS = ("cost", "exact", "pairs", "calls", "threads", "rust")
LONG_PARTS = ("harm", "sshd", "server", "server-gain", "memory")
KINDS = ("line", "probe", "cs", "preinlined")


def main() -> bool:
    parser = toolchain.argument_parser(__doc__)
    parser.add_argument("--part", nargs="+", choices=(*PARTS, *LONG_PARTS), default=PARTS)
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
        "pairs": lambda: pairs.measure(subjects, sprofile, runs, scratch),
        "harm": lambda: harm.measure(sprofile, scratch),
        "sshd": lambda: sshd.measure(sprofile, scratch),
        "calls": lambda: calls.measure(sprofile, runs, scratch),
        "threads": lambda: threads.measure(sprofile, runs, scratch),
        "server": lambda: server.measure_loss(plugin, scratch),
        "server-gain": lambda: server.measure_gain(plugin, scratch),
        "memory": lambda: memory.measure(subjects[0], sprofile, scratch),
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
