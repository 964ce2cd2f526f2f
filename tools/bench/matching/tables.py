"""Measure how many of a real program's samples reach their own function, and how many another.

The modes `exact` and `salvage` give LLVM's results, without and with its stale matching. In a case
named `-later`, a later release is compiled with the profile.
"""

import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tools import measure
from tools.bench.matching import builds, functions, loaders
from tools.bench.matching.loaders import Place
from tools.bench.matching.score import Score, has_arrived, is_applied, score
from tools.bench.matching.truth import Truth, Verdict
from tools.corpus.builds import Build
from tools.corpus.programs import PROGRAMS
from tools.toolchain import ToolError, header, llvm, row

_WITH_LATER = ("fmt", "mini-redis", "legacy")
CASES = ("redis", "asio", *_WITH_LATER, *(f"{name}-later" for name in _WITH_LATER))

Group = Callable[[Place], bool]


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--case", nargs="+", choices=CASES, default=CASES)
    add("--mode", nargs="+", choices=loaders.MODES, default=list(loaders.MODES))
    add("--details", type=int, default=0, metavar="N", help="list the last mode's N worst faults")
    add("--cost", action="store_true", help="count what matching adds to a compile instead")


def main(args: Namespace) -> bool:
    for case in args.case:
        name = case.removesuffix("-later")
        program = PROGRAMS["mini-redis" if name == "legacy" else name]
        release = program if case == name else program.later_release()
        mangling = "legacy" if name == "legacy" else "v0"
        profiled, compiled = builds.build(program, mangling), builds.build(release, mangling)
        profile = builds.record(profiled, args.sprofile)
        if args.cost:
            _print_cost(compiled, profile, args)
        else:
            _print_case(case, profiled, compiled, profile, args)
    return True


def _print_case(
    case: str, profiled: Build, compiled: Build, profile: Path, args: Namespace
) -> None:
    truth = Truth(functions.of_build(profiled), functions.of_build(compiled))
    recorded = loaders.samples(profile.read_text())
    samples = Counter({it: n for it, n in recorded.items() if truth.is_compiled(it.outermost)})
    if not samples:
        raise ToolError(f"{profile} has no samples of the program's own code")
    groups: dict[str, Group] = {"all": lambda _: True}
    if case.endswith("-later"):
        groups["unchanged"] = lambda place: truth.is_unchanged(place.function)
    columns = []
    for mode in args.mode:
        load = partial(loaders.load, loaders.command(args.plugin, profile, mode))
        claims = [it for each in args.pool.map(load, builds.modules(compiled)) for it in each]
        result = score(claims, samples, truth)
        columns.append(_figures(result, groups))
    header(case, *args.mode)
    for label in dict.fromkeys(label for column in columns for label in column):
        row(label, *(column.get(label, "") for column in columns))
    _print_details(result, truth, args.details)


def _figures(result: Score, groups: dict[str, Group]) -> dict[str, str]:
    shares, total = {}, result.outcomes.total()
    for name, group in groups.items():
        size = sum(count for it, count in result.outcomes.items() if group(it.place))
        shares[f"{name}: share of the samples"] = size / total
        shares[f"{name}: reach their function"] = result.share(has_arrived, group)
        shares[f"{name}: applied"] = result.share(is_applied, group)
    shares["go to a wrong function"] = result.given[Verdict.WRONG] / total
    shares["go to a new instance"] = result.given[Verdict.NEW_INSTANCE] / total
    for fate in sorted({outcome.fate for outcome in result.outcomes} - {"applied"}):
        shares[fate] = result.share(fate.__eq__, groups["all"])
    return {label: f"{share:.2%}" for label, share in shares.items()}


def _print_details(result: Score, truth: Truth, limit: int) -> None:
    faults = Counter({f"wrongly given: {pair}": n for pair, n in result.wrong_pairs.items()})
    for it, count in result.outcomes.items():
        if not has_arrived(it.fate) and truth.is_unchanged(it.place.function):
            faults[f"{it.fate}: {it.place.function}, within {it.place.outermost}"] += count
    for fault, count in faults.most_common(limit):
        print(f"{count / result.outcomes.total():9.2%} {fault}")


def _print_cost(build: Build, profile: Path, args: Namespace) -> None:
    """The front end is left out, so the share of a whole compile is smaller than this one."""
    module = str(max(builds.modules(build), key=lambda it: it.stat().st_size))
    clang = [llvm("clang"), "-O2", "-w", "-fintegrated-cc1", f"-fprofile-sample-use={profile}"]
    commands = [loaders.command(args.plugin, profile, mode) for mode in ("exact", "improved")]
    commands.append([*clang, "-c", "-o", os.devnull])
    launches = (measure.launch([*command, module]) for command in commands)
    exact, improved, whole = args.pool.map(measure.instructions, launches)
    header("Largest module", "Exact mode", "Improved mode", "clang -O2", "Added share")
    counts = (f"{count / 1e6:.0f} M" for count in (exact, improved, whole))
    row(Path(module).stem, *counts, f"{(improved - exact) / whole:.2%}")
