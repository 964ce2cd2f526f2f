"""Compare the plugin with LLVM's built-in passes on generated modules, profiles and flags.

Case N of a run has the seed SEED + N, so `--seed S --cases 1` repeats the case with seed S.
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tools.differential.coverage import SIGNS
from tools.differential.judge import Judge, Result, Verdict, doubts
from tools.toolchain import TARGET, positive

EXPLAINED_FAILURES = 5
LISTED_SEEDS = 20
CASES_FOR_FULL_COVERAGE = 1000


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--cases", type=positive, default=1000, help="default: 1000")
    add("--seed", type=int, default=0, help="of the first case (default: 0)")
    add("--output", type=Path, default=TARGET / "differential", help="where failed cases go")
    add("--keep", action="store_true", help="save every case")
    add("--improved", action="store_true", help="run improved mode, which must give valid IR")


def main(args: Namespace) -> bool:
    judge = Judge(args.plugin, args.output, args.keep, args.improved)
    results = []
    failures = 0
    with ProcessPoolExecutor(args.jobs) as pool:
        for result in pool.map(judge, range(args.seed, args.seed + args.cases)):
            results.append(result)
            if result.problem:
                failures += 1
                print(f"failed: {args.output / str(result.seed)}", flush=True)
                if failures <= EXPLAINED_FAILURES:
                    print(f"{result.problem}\n", flush=True)
    covered = report_coverage(results)
    report_verdicts(results)
    reasons = doubts(Counter(result.verdict for result in results), args.improved)
    for reason in reasons:
        print(reason)
    return covered and not failures and not reasons


def report_coverage(results: list[Result]) -> bool:
    """Print what the cases reached. A long run that misses a behaviour has a broken generator."""
    reached = Counter(name for result in results for name in result.behaviours)
    print("Cases in which the built-in pass was seen to have:")
    for name in SIGNS:
        print(f"{reached[name]:7} {name}")
    missed = [name for name in SIGNS if not reached[name]]
    if missed and len(results) >= CASES_FOR_FULL_COVERAGE:
        print(f"The generator is at fault: no case {' or '.join(missed)}.")
        return False
    return True


def report_verdicts(results: list[Result]) -> None:
    print(f"Of {len(results)} cases:")
    for verdict in Verdict:
        seeds = [str(result.seed) for result in results if result.verdict is verdict]
        shown = seeds[:LISTED_SEEDS] + ["..."] * (len(seeds) > LISTED_SEEDS)
        is_usual = verdict in (Verdict.IDENTICAL, Verdict.IMPROVED)
        listing = f" (seeds {' '.join(shown)})" if seeds and not is_usual else ""
        print(f"{len(seeds):7} {verdict.value}{listing}")
