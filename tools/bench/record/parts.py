"""Measure what `sprofile record` costs, and how right its counts are.

  cost         the slowdown while recording, and the processor time for a sample
  exact        the overlap of 10 s of recording with callgrind's counts of the same binary
  pairs        whether recordings beside a second job differ by no more than their errors say
  calls        the counts of two equally often called functions, one far dearer, in two threads
  threads      the rate of samples among very many threads, and in brief ones

These take long, and run only if --part names them:

  harm         100,000 samples and 1,000 kills of the recorder, over a program that checks its I/O
  sshd         logins to OpenSSH's sandboxed server, recorded and not
  server       the throughput and latency of Redis while the recorder is attached
  server-gain  what Redis gains from 20 s of recording at a low slowdown, and at the default
  memory       the recorder's memory over ten minutes

Figures are medians, with their range. The exit status is 1 if one misses its target.
"""

from argparse import ArgumentParser, Namespace

from tools.bench.record import accuracy, cost, harm, recorder, server
from tools.corpus import profiled
from tools.toolchain import positive

QUICK_PARTS = {
    "cost": cost.slowdown,
    "exact": accuracy.exact,
    "pairs": accuracy.pairs,
    "calls": accuracy.calls,
    "threads": cost.threads,
}
PARTS = QUICK_PARTS | {
    "harm": harm.witness,
    "sshd": harm.sshd,
    "server": server.loss,
    "server-gain": server.gain,
    "memory": cost.memory,
}
"""Each prints a table, and yields for each row whether it meets its target."""


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--part", nargs="+", choices=PARTS, default=QUICK_PARTS)
    parser.add_argument("--runs", type=positive, default=7, help="rounds (default: 7)")
    profiled.add_options(parser)
    parser.set_defaults(kind=["line"])


def main(args: Namespace) -> bool:
    recorder.SCRATCH.mkdir(parents=True, exist_ok=True)
    subjects = profiled.chosen_subjects(args)
    missed = [part for part in args.part if False in list(PARTS[part](subjects, args))]
    print(f"\nTargets missed: {', '.join(missed)}" if missed else "\nAll targets are met.")
    return not missed
