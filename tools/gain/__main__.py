"""Compare real programs as sprof, LLVM's pass and instrumented PGO optimize them.

Each program is trained on one workload. One of its jobs is like that, and the others use features
that the training never runs. The part `jobs` fails if any job takes over 3% more instructions than
in the plain build.

All files stay in target/kept/gain/PROGRAM. There, `plain` and `sprof` hold the latest builds in
`tree`, and a script for each job:

    RUN='valgrind --tool=callgrind' sh target/kept/gain/lua/sprof/trained.sh

A new plugin costs only the optimized build: the recording stays until --record replaces it.
"""

import argparse
from collections.abc import Callable

from tools import toolchain
from tools.gain import clock, jobs, tables
from tools.gain.builds import Builder, frozen_sprofile
from tools.gain.programs import DEFAULT, GROUPS, Program
from tools.takeover import require_takeover

Part = Callable[[list[Builder], argparse.Namespace], bool | None]
"""Prints its tables. One that checks something returns whether that holds."""


def _jobs(builders: list[Builder], args: argparse.Namespace) -> bool:
    results = jobs.compare(builders, with_instrumented=args.instrumented)
    return all([jobs.none_is_slower(results), jobs.gain_is_kept(results, args.trained_under)])


def _time(builders: list[Builder], args: argparse.Namespace) -> None:
    rivals = ["plain", "instrumented"] if args.instrumented else ["plain"]
    tables.times(builders, rivals, args.rounds, untrained=args.untrained)


PARTS: dict[str, Part] = {
    "prepare": lambda builders, _: jobs.prepare(builders),
    "jobs": _jobs,
    "figures": lambda builders, _: tables.figures(builders),
    "time": _time,
    "compile": lambda builders, _: tables.compile_times(builders),
    "tests": lambda builders, _: tables.tests(builders),
    "stale": lambda builders, _: tables.stale(builders),
    "settings": lambda builders, args: tables.settings(builders, args.setting),
}
CHOICES = {**GROUPS, **{it.name: (it,) for group in GROUPS.values() for it in group}}


def _programs(text: str) -> list[Program]:
    if unknown := [name for name in text.split(",") if name not in CHOICES]:
        raise argparse.ArgumentTypeError(f"{unknown[0]} is none of {', '.join(CHOICES)}")
    return list(dict.fromkeys(it for name in text.split(",") for it in CHOICES[name]))


def _arguments() -> argparse.Namespace:
    parser = toolchain.argument_parser(__doc__)
    add = parser.add_argument
    add("--part", action="append", choices=list(PARTS), help="default: jobs")
    names = f"some of {', '.join(CHOICES)} (default: core,wider)"
    add("--programs", type=_programs, default=DEFAULT, metavar="A,B", help=names)
    adjust = "adjust the settings of the optimized builds, as in `sprofile build`"
    add("--improvements", action="append", default=[], metavar="LIST", help=adjust)
    add("--record", action="store_true", help="run `sprofile optimize` afresh")
    add("--instrumented", action="store_true", help="add instrumented PGO to `jobs` and `time`")
    gain = "fail `jobs` if the mean of the trained jobs is over this share of plain (100)"
    add("--trained-under", type=float, default=100, metavar="PERCENT", help=gain)
    add("--untrained", action="store_true", help="add the untrained jobs to `time`")
    add("--setting", action="append", help="one to turn off in `settings`")
    add("--rounds", type=toolchain.positive, default=10, help="of `time`, 1.5 s each (10)")
    args = parser.parse_args()
    args.part = args.part or ["jobs"]
    if args.rounds < clock.FEWEST_ROUNDS:
        parser.error(f"an interval needs at least {clock.FEWEST_ROUNDS} rounds")
    if "settings" in args.part and not args.setting:
        parser.error("the part `settings` needs a --setting")
    return args


def main() -> bool:
    args = _arguments()
    require_takeover(args.plugin)
    sprofile = frozen_sprofile(args.plugin)
    builders = [Builder(it, sprofile, tuple(args.improvements)) for it in args.programs]
    if args.record:
        for builder in builders:
            builder.forget_recording()
    return False not in [PARTS[part](builders, args) for part in args.part]


if __name__ == "__main__":
    toolchain.exit_with(main)
