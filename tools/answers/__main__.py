"""Check that a misleading profile never changes what a generated program prints.

Each case is built with plain -O2, as `sprofile optimize` would build it, and with another kind of
profile or in safe mode. One that differs stays in target/answers/SEED, with a script for each
build, such as plain.sh and probe-improved.sh.
"""

import argparse
import shutil
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

from tools import takeover, toolchain
from tools.answers import case
from tools.answers.programs import SCENES

FOLDER = toolchain.TARGET / "answers"


def parse_arguments() -> argparse.Namespace:
    names = [scene.name for scene in SCENES]
    parser = toolchain.argument_parser(__doc__)
    parser.add_argument("--cases", type=toolchain.positive, default=8, help="default: 8")
    parser.add_argument("--seed", type=int, default=0, help="that of the first case (default: 0)")
    parser.add_argument(
        "--scene", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names)
    )
    parser.add_argument(
        "--without",
        nargs="+",
        choices=names,
        default=[],
        metavar="NAME",
        help="scenes to leave out",
    )
    parser.add_argument("--keep", action="store_true", help="also keep the cases that agree")
    toolchain.add_jobs_option(parser)
    return parser.parse_args()


def report_events(results: list[case.Result]) -> bool:
    """Return whether each way of building both inlined and promoted calls."""
    totals = defaultdict[case.Guide, Counter[str]](Counter)
    for result in results:
        for guide, events in result.events.items():
            totals[guide] += events
    for guide, events in totals.items():
        print(f"{guide}: {events['inlined']} calls inlined and {events['promoted']} promoted")
    return all(events["inlined"] and events["promoted"] for events in totals.values())


def main() -> bool:
    arguments = parse_arguments()
    takeover.require_takeover(arguments.plugin)
    scenes = [scene for scene in SCENES if scene.name in {*arguments.scene} - {*arguments.without}]

    def check(seed: int) -> case.Result:
        folder = FOLDER / str(seed)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        result = case.check(seed, scenes, arguments.plugin, folder)
        for fault in result.faults:
            print(f"{folder}: {fault}", flush=True)
        if not result.faults and not arguments.keep:
            shutil.rmtree(folder)
        return result

    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(check, range(arguments.seed, arguments.seed + arguments.cases)))
    all_had_effect = report_events(results)
    failed = sum(bool(result.faults) for result in results)
    print(f"{failed} of {len(results)} cases differ")
    is_broad = len(scenes) > len(SCENES) / 2
    if is_broad and not (failed or all_had_effect):
        raise toolchain.ToolError("the profiles had too little effect to show anything")
    return not failed


if __name__ == "__main__":
    toolchain.exit_with(main)
