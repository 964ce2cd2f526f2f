"""Weigh the loader's claims against the truth."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from tools.matching.loaders import Claim, Run
from tools.matching.profiles import Place
from tools.matching.truth import Truth, Verdict
from tools.toolchain import ToolError

UNLISTED = "lost not-in-build"
MISPLACED = "lost to a wrong function"
_STALE_CAUSES = ("lines-moved", "checksum-changed", "renamed", "source-path")


def is_applied(fate: str) -> bool:
    return not fate.startswith("lost")


def has_arrived(fate: str) -> bool:
    """Whether the samples reached the function, even if none of its instructions takes them."""
    return is_applied(fate) or fate == "lost no-instruction"


@dataclass(frozen=True)
class Outcome:
    """The best that any module did with some samples."""

    place: Place
    fate: str
    module: str = ""


@dataclass(frozen=True)
class Pair:
    profiled: str
    present: str
    module: str


@dataclass(frozen=True)
class Score:
    outcomes: Counter[Outcome]
    given: dict[Verdict, int]
    """The samples that any module gave to a function with this verdict, each counted once."""
    pairs: dict[Verdict, Counter[Pair]]
    called_stale: dict[str, set[str]]

    def share(self, fates: Callable[[str], bool], among: Callable[[Place], bool]) -> float:
        """Return the share of the samples in some places that met one of some fates."""
        chosen = [(it.fate, n) for it, n in self.outcomes.items() if among(it.place)]
        return sum(n for fate, n in chosen if fates(fate)) / max(sum(n for _, n in chosen), 1)


def _rank(fate: str) -> tuple[int, str]:
    """Order fates as the reports do: a module that saw moved lines knows better than the rest."""
    order = ("recovered", "lost lines-moved", "applied", "lost no-instruction", MISPLACED, "lost")
    return next(rank for rank, start in enumerate(order) if fate.startswith(start)), fate


def _best_outcomes(judged: list[tuple[Claim, Verdict]]) -> Iterator[tuple[Outcome, int]]:
    """Take the claims that the modules make about one body."""
    for index, (count, _) in enumerate(judged[0][0].records):
        outcomes = []
        for claim, verdict in judged:
            fate = claim.records[index][1]
            is_misplaced = verdict is Verdict.WRONG and has_arrived(fate)
            outcomes.append(Outcome(claim.place, MISPLACED if is_misplaced else fate, claim.module))
        yield min(outcomes, key=lambda it: _rank(it.fate)), count


def _called_stale(runs: Iterable[Run]) -> dict[str, set[str]]:
    reasons = defaultdict(set)
    for run in runs:
        for symbol in run.repaired:
            reasons[symbol].add("repair")
        for claim in run.claims:
            for _, fate in claim.records:
                if fate.endswith(_STALE_CAUSES):
                    reasons[claim.place.function].add(f"{fate} in {claim.module}")
    return reasons


def score(runs: list[Run], samples: Counter[Place], truth: Truth) -> Score:
    """Only the places in `samples` count."""
    bodies = defaultdict(list)
    given: dict[Verdict, dict[tuple[int, int], int]] = {verdict: {} for verdict in Verdict}
    pairs: dict[Verdict, Counter[Pair]] = {verdict: Counter() for verdict in Verdict}
    for claim in (claim for run in runs for claim in run.claims if claim.place in samples):
        verdict = truth.judge(claim.place.function, claim.present_name)
        bodies[claim.body].append((claim, verdict))
        for index, (count, fate) in enumerate(claim.records):
            if has_arrived(fate):
                given[verdict][claim.body, index] = count
                pairs[verdict][Pair(claim.place.function, claim.present_name, claim.module)] += (
                    count
                )

    outcomes: Counter[Outcome] = Counter()
    unlisted = samples.copy()
    for judged in bodies.values():
        for outcome, count in _best_outcomes(judged):
            outcomes[outcome] += count
            unlisted[outcome.place] -= count
    if overcounted := -unlisted:
        raise ToolError(f"the reports list more samples than there are in {min(overcounted)}")
    outcomes.update({Outcome(place, UNLISTED): count for place, count in (+unlisted).items()})
    totals = {verdict: sum(counts.values()) for verdict, counts in given.items()}
    return Score(outcomes, totals, pairs, _called_stale(runs))
