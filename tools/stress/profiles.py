"""Samples, and their text form."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tools.stress.programs import (
    Function,
    guarded_calls_checksum,
)


@dataclass
class Samples:
    """The samples of one function, or of one inlined copy of it."""

    name: str
    head: int
    checksum: int
    counts: dict[int, int] = field(default_factory=dict)
    targets: dict[int, dict[str, int]] = field(default_factory=dict)
    inlinees: list[tuple[int, Samples]] = field(default_factory=list)
    inlined_total: int = 0

    @property
    def total(self) -> int:
        """All samples, those of inlinees included."""
        return sum(self.counts.values()) + self.inlined_total

    def add_call(self, location: int, callee: str, count: int) -> None:
        """Record a call that was not inlined."""
        targets = self.targets.setdefault(location, {})
        targets[callee] = targets.get(callee, 0) + count
        self.counts[location] = self.counts.get(location, 0) + count

    def add_inlinee(self, location: int, inlinee: Samples) -> None:
        """Record an inlined call. `inlinee` must be complete."""
        self.inlinees.append((location, inlinee))
        self.inlined_total += inlinee.total

    def body_lines(self, indent: str) -> Iterator[str]:
        """Render the counts and call targets."""
        for location, count in sorted(self.counts.items()):
            line = f"{indent}{location}: {count}"
            if location in self.targets:
                line += "".join(f" {k}:{n}" for k, n in self.targets[location].items())
            yield line


def nested_lines(root: Samples, with_checksums: bool) -> Iterator[str]:
    """Render a profile whose inlinees are indented under their callers."""
    yield f"{root.name}:{root.total}:{root.head}"
    yield from root.body_lines(" ")
    stack = [(root, iter(root.inlinees))]  # Explicit, as nests can be very deep.
    while stack:
        samples, pending = stack[-1]
        indent = " " * len(stack)
        if entry := next(pending, None):
            location, inlinee = entry
            yield f"{indent}{location}: {inlinee.name}:{inlinee.total}"
            yield from inlinee.body_lines(indent + " ")
            stack.append((inlinee, iter(inlinee.inlinees)))
        else:
            if with_checksums:
                yield f"{indent}!CFGChecksum: {samples.checksum}"
            stack.pop()


def context_lines(root: Samples) -> Iterator[str]:
    """Render a probe profile with one top-level record per calling context."""
    stack = [("", root)]
    while stack:
        callers, samples = stack.pop()
        context = callers + samples.name
        for location, inlinee in samples.inlinees:
            samples.add_call(location, inlinee.name, inlinee.head)
            stack.append((f"{context}:{location} @ ", inlinee))
        yield f"[{context}]:{sum(samples.counts.values())}:{samples.head}"
        yield from samples.body_lines(" ")
        yield f" !CFGChecksum: {samples.checksum}"


def profile_lines(samples: Samples, flavour: str) -> Iterator[str]:
    """Render one top-level function in the given flavour."""
    if flavour == "cs":
        return context_lines(samples)
    return nested_lines(samples, with_checksums=flavour == "probe")


def noisy(rng: random.Random, count: float, spread: float = 0.1) -> int:
    """Blur a true count the way sampling does."""
    return int(count * (1 + spread * (2 * rng.random() - 1)))


def guarded_samples(rng: random.Random, name: str, head: int, taken: Sequence[int]) -> Samples:
    """Return block counts for `guarded_calls`, given each guarded block's count."""
    samples = Samples(name, head, guarded_calls_checksum(len(taken)))
    for site, count in enumerate(taken):
        samples.counts[3 * site + 1] = noisy(rng, head)
        samples.counts[3 * site + 2] = count
    samples.counts[3 * len(taken) + 1] = noisy(rng, head)
    return samples


Workload = tuple[list[Function], Iterator[Samples]]
