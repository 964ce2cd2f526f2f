"""Measure how many of a real program's samples reach their own function, and how many another.

The modes `exact` and `salvage` give LLVM's results, without and with its stale matching.
Programs and profiles are made on first use, and kept in target/kept.
"""

import argparse
import functools
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import takeover, toolchain
from tools.matching import builds, cost, functions, loaders, profiles, tables
from tools.matching.corpora import CORPORA, Corpus
from tools.matching.score import score
from tools.matching.truth import Truth

STALE_LISTED = 10


def parse_arguments() -> argparse.Namespace:
    names = [corpus.name for corpus in CORPORA]
    parser = toolchain.argument_parser(__doc__)
    parser.add_argument("--corpus", nargs="+", choices=names, default=names)
    parser.add_argument("--mode", nargs="+", choices=loaders.MODES, default=list(loaders.MODES))
    parser.add_argument(
        "--sprofile",
        type=lambda text: Path(text).resolve(),
        default=toolchain.TARGET / "release/sprofile",
        help="the recorder (default: the release build)",
    )
    parser.add_argument(
        "--details",
        type=toolchain.positive,
        nargs="?",
        const=20,
        metavar="N",
        help="list the N largest losses and wrong pairs of the last mode (default: 20)",
    )
    parser.add_argument(
        "--cost", action="store_true", help="count what matching adds to a compile instead"
    )
    toolchain.add_jobs_option(parser)
    return parser.parse_args()


def evaluate(corpus: Corpus, profile: Path, arguments: argparse.Namespace) -> None:
    profiled = functions.of_build(corpus.profiled.build())
    compiled = functions.of_build(corpus.compiled.build())
    truth = Truth(profiled, compiled)
    recorded = profiles.samples(profile.read_text())
    samples = Counter({it: n for it, n in recorded.items() if truth.is_compiled(it.outermost)})
    if not samples:
        raise toolchain.ToolError(f"{profile} has no samples of the program's own code")
    print(f"{samples.total():,} samples; {recorded.total() - samples.total():,} more in libraries")
    if not corpus.is_fresh:
        tables.print_groups(samples, truth)

    scores = {}
    modules = builds.modules(corpus.compiled.build())
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for mode in arguments.mode:
            load = functools.partial(loaders.load, loaders.command(arguments.plugin, profile, mode))
            scores[mode] = score(list(pool.map(load, modules)), samples, truth)
    tables.print_figures(scores, truth, is_fresh=corpus.is_fresh)
    last = scores[arguments.mode[-1]]
    if corpus.is_fresh:
        tables.print_called_stale(last, arguments.details or STALE_LISTED)
    if arguments.details:
        tables.print_losses(last, truth, profiled, arguments.details)
        tables.print_pairs(last, profiled, compiled, arguments.details)


def main() -> bool:
    arguments = parse_arguments()
    takeover.require_takeover(arguments.plugin)
    if not arguments.sprofile.is_file():
        raise toolchain.ToolError(f"no recorder at {arguments.sprofile}")
    for corpus in (it for it in CORPORA if it.name in arguments.corpus):
        print(f"\n{corpus.name}: {corpus.profiled.name} on {corpus.compiled.name}", flush=True)
        profile = profiles.record(corpus.profiled, arguments.sprofile)
        if arguments.cost:
            cost.print_cost(corpus.compiled.build(), arguments.plugin, profile)
        else:
            evaluate(corpus, profile, arguments)
    return True


if __name__ == "__main__":
    toolchain.exit_with(main)
