"""Check that a misleading profile never changes what a generated program prints.

Each case is built with plain -O2, as `sprofile optimize` would build it, and with another kind of
profile or in safe mode. One that differs stays in target/answers/SEED, with a script for each
build, such as plain.sh and probe-improved.sh.
"""

import shutil
from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict

from tools.answers import case
from tools.answers.programs import SCENES
from tools.toolchain import TARGET, ToolError, positive


def add_options(parser: ArgumentParser) -> None:
    add, names = parser.add_argument, [scene.name for scene in SCENES]
    add("--cases", type=positive, default=8, help="default: 8")
    add("--seed", type=int, default=0, help="of the first case (default: 0)")
    add("--scene", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    add("--keep", action="store_true", help="also keep the cases that agree")


def report_events(results: list[case.Result]) -> bool:
    """Return whether each way of building both inlined and promoted calls."""
    totals = defaultdict[case.Guide, Counter[str]](Counter)
    for result in results:
        for guide, events in result.events.items():
            totals[guide] += events
    for guide, events in totals.items():
        print(f"{guide}: {events['inlined']} calls inlined and {events['promoted']} promoted")
    return all(events["inlined"] and events["promoted"] for events in totals.values())


def main(args: Namespace) -> bool:
    scenes = [scene for scene in SCENES if scene.name in args.scene]

    def check(seed: int) -> case.Result:
        folder = TARGET / "answers" / str(seed)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        result = case.check(seed, scenes, args.plugin, folder)
        for fault in result.faults:
            print(f"{folder}: {fault}", flush=True)
        if not result.faults and not args.keep:
            shutil.rmtree(folder)
        return result

    results = list(args.pool.map(check, range(args.seed, args.seed + args.cases)))
    all_had_effect = report_events(results)
    failed = sum(bool(result.faults) for result in results)
    print(f"{failed} of {len(results)} cases differ")
    is_broad = len(scenes) > len(SCENES) / 2
    if is_broad and not (failed or all_had_effect):
        raise ToolError("the profiles had too little effect to show anything")
    return not failed
