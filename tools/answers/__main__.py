"""Check that a misleading profile never changes what a generated program prints.

Each case is built with plain -O2, and in improved mode. One that differs stays in
target/answers/SEED, with the scripts plain.sh and guided.sh that build it again.
"""

import argparse
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tools import takeover, toolchain
from tools.answers import case
from tools.answers.programs import SCENES

FOLDER = toolchain.TARGET / "answers"


def parse_arguments() -> argparse.Namespace:
    names = [scene.name for scene in SCENES]
    parser = toolchain.argument_parser(__doc__)
    parser.add_argument("--cases", type=toolchain.positive, default=4, help="default: 4")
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
    parser.add_argument(
        "--clang-defaults",
        action="store_true",
        help=f"leave out {' and '.join(case.STRICT_FLAGS)}, so that some scenes differ",
    )
    parser.add_argument("--keep", action="store_true", help="also keep the cases that agree")
    toolchain.add_jobs_option(parser)
    return parser.parse_args()


def main() -> bool:
    arguments = parse_arguments()
    takeover.require_takeover(arguments.plugin)
    scenes = [scene for scene in SCENES if scene.name in {*arguments.scene} - {*arguments.without}]
    flags = () if arguments.clang_defaults else case.STRICT_FLAGS

    def check(seed: int) -> case.Result:
        folder = FOLDER / str(seed)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        result = case.check(seed, scenes, flags, arguments.plugin, folder)
        for fault in result.faults:
            print(f"{folder}: {fault}", flush=True)
        if not result.faults and not arguments.keep:
            shutil.rmtree(folder)
        return result

    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(check, range(arguments.seed, arguments.seed + arguments.cases)))
    events = sum((result.events for result in results), Counter[str]())
    failed = sum(bool(result.faults) for result in results)
    print(
        f"{failed} of {len(results)} cases differ; the profiles had {events['inlined']} calls"
        f" inlined and {events['promoted']} promoted"
    )
    is_broad = len(scenes) > len(SCENES) / 2
    if is_broad and not (failed or (events["inlined"] and events["promoted"])):
        raise toolchain.ToolError("the profiles had too little effect to show anything")
    return not failed


if __name__ == "__main__":
    toolchain.exit_with(main)
