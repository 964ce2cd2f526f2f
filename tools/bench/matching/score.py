"""Weigh the loader's claims against the truth."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tools.bench.matching.loaders import Claim, Place
from tools.bench.matching.truth import Truth, Verdict
from tools.toolchain import ToolError

UNLISTED = "lost not-in-build"
MISPLACED = "lost to a wrong function"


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


@dataclass(frozen=True)
class Score:
    outcomes: Counter[Outcome]
    given: dict[Verdict, int]
    """The samples that any module gave to a function with this verdict, each counted once."""
    wrong_pairs: Counter[str]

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
            outcomes.append(Outcome(claim.place, MISPLACED if is_misplaced else fate))
        yield min(outcomes, key=lambda it: _rank(it.fate)), count


def score(claims: list[Claim], samples: Counter[Place], truth: Truth) -> Score:
    """Only the places in `samples` count."""
    bodies = defaultdict(list)
    given: dict[Verdict, dict[tuple[int, int], int]] = {verdict: {} for verdict in Verdict}
    wrong_pairs: Counter[str] = Counter()
    for claim in (it for it in claims if it.place in samples):
        verdict = truth.judge(claim.place.function, claim.present_name)
        bodies[claim.body].append((claim, verdict))
        for index, (count, fate) in enumerate(claim.records):
            if has_arrived(fate):
                given[verdict][claim.body, index] = count
                if verdict is Verdict.WRONG:
                    wrong_pairs[f"{claim.place.function} to {claim.present_name}"] += count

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
    return Score(outcomes, totals, wrong_pairs)
