"""Measure how much of a profile's value the built-in pass and the improved mode keep.

parts:
  survival  the share of branch weight that keeps its probabilities when the source is edited;
            fails below the floors of tools/quality/floors.py
  fresh     a check that stale matching leaves fresh profiles alone
  overlap   how close the annotated block counts are to the true ones
  binaries  callgrind's counts, code size and run time of the optimized programs (slow)

Results are kept in target/quality, which may be deleted at any time.
"""

from concurrent.futures import ThreadPoolExecutor

from tools import toolchain
from tools.quality import loaders
from tools.quality.edits import EDITS
from tools.quality.parts import PARTS, Plan
from tools.real import selection
from tools.takeover import require_takeover


def main() -> bool:
    parser = toolchain.argument_parser(__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="the parts to run (default: all)")
    selection.add_options(parser)
    add("--edit", nargs="+", choices=EDITS, default=list(EDITS))
    add("--loader", nargs="+", choices=loaders.NAMES, default=loaders.NAMES)
    add("--option", action="append", default=[], help="for the improved mode: --option=-NAME=VALUE")
    add("--losers", type=int, default=0, metavar="N", help="list the N functions that lose most")
    add("--no-simulation", action="store_true", help="count instructions only, which is quicker")
    add("--runs", type=int, default=5, help="timed runs of each binary (default: 5)")
    toolchain.add_jobs_option(parser)
    args = parser.parse_args()
    if unknown := [part for part in args.parts if part not in PARTS]:
        parser.error(f"no part is called {unknown[0]}; choose from {', '.join(PARTS)}")
    if "improved" in args.loader:
        require_takeover(args.plugin)

    subjects = selection.chosen_subjects(args)
    chosen = loaders.select(args.loader, args.plugin, args.option)
    with ThreadPoolExecutor(args.jobs) as pool:
        simulate = not args.no_simulation
        plan = Plan(subjects, chosen, args.edit, args.losers, simulate, args.runs, pool)
        verdicts = [PARTS[part](plan) for part in args.parts or PARTS]
    return all(verdicts)


if __name__ == "__main__":
    toolchain.exit_with(main)
