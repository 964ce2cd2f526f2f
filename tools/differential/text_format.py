"""Write samples as a text profile."""

from collections.abc import Iterator

from tools.differential import host
from tools.differential.dice import Dice
from tools.differential.plan import Plan
from tools.differential.sampling import MAX_COUNT, Samples, Site


def profile_text(dice: Dice, plan: Plan, profile: list[Samples]) -> str:
    writer = _Writer(dice, plan, profile)
    records = [record for samples in profile for record in writer.records(samples)]
    if writer.has_headroom and dice.chance(0.1):
        records.append(dice.choice(records))
    dice.shuffle(records)
    return "".join(f"{line}\n" for record in records for line in record)


def _site(site: Site) -> str:
    return f"{site[0]}.{site[1]}" if site[1] else str(site[0])


class _Writer:
    def __init__(self, dice: Dice, plan: Plan, profile: list[Samples]) -> None:
        self.dice = dice
        self.plan = plan
        self.has_headroom = all(
            max([samples.total, samples.head, *samples.counts.values()]) < MAX_COUNT >> 8
            for root in profile
            for samples in root.walk()
        )
        self.repeat_rate = 0.1 if self.has_headroom and dice.chance(0.1) else 0
        has_vtables = host.has("vtables") and self.has_headroom and dice.chance(0.05)
        self.vtable_rate = 0.5 if has_vtables else 0
        self.flat_rate = 0.3 if host.has("!Flat") and not plan.contexts and dice.chance(0.05) else 0
        self.is_sorted = dice.chance(0.8)

    def records(self, root: Samples) -> Iterator[list[str]]:
        if self.plan.contexts:
            yield from self._contexts(root, "")
            return
        lines = [f"{root.name}:{root.total}:{root.head}", *self._nested(root, " ")]
        yield [*lines, " !Flat"] if self.dice.chance(self.flat_rate) else lines

    def _contexts(self, samples: Samples, callers: str) -> Iterator[list[str]]:
        context = callers + samples.name
        if not samples.instances or self.dice.chance(0.9):
            total = max(0, samples.total - sum(i.total for i in samples.instances.values()))
            header = f"[{context}]:{total}:{samples.head}"
            yield [header, *self._body(samples, " "), *self._metadata(samples, " ")]
        for (site, _), instance in samples.instances.items():
            yield from self._contexts(instance, f"{context}:{_site(site)} @ ")

    def _nested(self, samples: Samples, indent: str) -> Iterator[str]:
        yield from self._body(samples, indent)
        for (site, name), instance in samples.instances.items():
            lines = [f"{indent}{_site(site)}: {name}:{instance.total}"]
            lines += self._nested(instance, indent + " ")
            yield from lines * (2 if self.dice.chance(self.repeat_rate / 2) else 1)
        yield from self._metadata(samples, indent)

    def _body(self, samples: Samples, indent: str) -> Iterator[str]:
        for site in sorted(samples.counts) if self.is_sorted else samples.counts:
            targets = "".join(f" {n}:{count}" for n, count in samples.targets[site].items())
            line = f"{indent}{_site(site)}: {samples.counts[site]}{targets}"
            yield from [line] * (2 if self.dice.chance(self.repeat_rate) else 1)
            if targets and self.dice.chance(self.vtable_rate):
                yield f"{indent}{_site(site)}: vtables _ZTV1A:30 _ZTV1B:{samples.counts[site]}"

    def _metadata(self, samples: Samples, indent: str) -> Iterator[str]:
        if self.plan.probe_based:
            yield f"{indent}!CFGChecksum: {samples.past.checksum}"
        if samples.attributes:
            yield f"{indent}!Attributes: {samples.attributes}"
