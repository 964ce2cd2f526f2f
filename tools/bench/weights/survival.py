"""The share of branch weight that keeps its probabilities when the source changes."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator

from tools.bench.weights.annotation import Annotation, Module
from tools.bench.weights.edits import read_source
from tools.toolchain import ToolError

TOLERANCE = 0.1

Pairs = list[tuple[int, int]]
"""The numbers of the same branches before and after an edit."""


def losses(
    modules: list[Module], pairs: list[Pairs], before: list[Annotation], after: list[Annotation]
) -> dict[str, float]:
    """Return the share of all weight that is lost, by the function whose source has the branch."""
    total, lost = 0, Counter[str]()
    for module, branches, old, new in zip(modules, pairs, before, after, strict=True):
        for old_site, new_site in branches:
            total += (weight := sum(old.weights[old_site]))
            if weight and not _is_kept(old.weights[old_site], new.weights[new_site]):
                lost[module.sites[old_site].function] += weight
    if not total:
        raise ToolError("the profile gives no branch of the unedited source a weight")
    return {function: weight / total for function, weight in lost.most_common()}


def _is_kept(old: list[int], new: list[int]) -> bool:
    old_sum, new_sum = sum(old), sum(new)
    return new_sum > 0 and all(
        abs(a / old_sum - b / new_sum) <= TOLERANCE for a, b in zip(old, new, strict=True)
    )


def pair_by_position(old: Module, new: Module) -> Pairs:
    """For an edit that leaves the control flow alone."""
    before, after = ([n for n, site in enumerate(m.sites) if site.ways] for m in (old, new))
    if [old.sites[n].ways for n in before] != [new.sites[n].ways for n in after]:
        raise ToolError(f"the edit changed the control flow of {old.source.name}")
    return list(zip(before, after, strict=True))


def pair_by_text(old: Module, new: Module) -> Pairs:
    """Pair the branches of the lines that a diff finds unchanged and that branch alike."""
    new_line = dict(_common_lines(old, new))
    partners = _branches_by_line(new)
    pairs: Pairs = []
    for (function, line), before in _branches_by_line(old).items():
        after = partners.get((function, new_line.get(line, -1)), [])
        if [old.sites[n].ways for n in before] == [new.sites[n].ways for n in after]:
            pairs += zip(before, after, strict=True)
    return pairs


def _common_lines(old: Module, new: Module) -> Iterator[tuple[int, int]]:
    # Branches that the compiler made up have line 0.
    yield 0, 0
    before, after = (
        [line.strip() for line in read_source(module.source).split("\n")] for module in (old, new)
    )
    for a, b, size in difflib.SequenceMatcher(None, before, after, False).get_matching_blocks():
        yield from ((a + n, b + n) for n in range(1, size + 1))


def _branches_by_line(module: Module) -> dict[tuple[str, int], list[int]]:
    branches = defaultdict(list)
    for number, site in enumerate(module.sites):
        if site.ways:
            branches[site.function, site.line].append(number)
    return branches
