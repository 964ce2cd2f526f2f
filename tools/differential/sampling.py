"""Invent the samples that a program could have produced."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from tools.differential.dice import Dice
from tools.differential.history import Past
from tools.differential.plan import Plan
from tools.differential.program import Block, Function, Instruction, Location, Op, Program

Site = tuple[int, int]
"""A line offset or probe id, and a discriminator."""

MAX_COUNT = 2**64 - 1
MAX_DEPTH = 5
INSTANCES_PER_FUNCTION = 14
WAS_INLINED, SHOULD_BE_INLINED, DUPLICATED_INTO_BASE = 1, 2, 4

SCALES = {3: 1, 40: 3, 1000: 8, 10**5: 4, 2**25: 1, 2**33: 0.6, 2**40: 0.3}
# The flow network's "unbounded" is 2^50, so these are for propagation only.
ENORMOUS_SCALES = {2**55: 0.3, 2**62: 0.3}


@dataclass
class Samples:
    """The samples of a function, or of one inlined copy of it."""

    past: Past
    head: int
    attributes: int = 0
    total: int = 0
    counts: dict[Site, int] = field(default_factory=dict)
    targets: defaultdict[Site, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    instances: dict[tuple[Site, str], "Samples"] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.past.name

    def walk(self) -> Iterator["Samples"]:
        yield self
        for instance in self.instances.values():
            yield from instance.walk()


def sample_program(
    dice: Dice, plan: Plan, program: Program, history: dict[str, Past]
) -> list[Samples]:
    """Return the top-level records; there is at least one."""
    sampler = _Sampler(dice, plan, program, history)
    owners = {history[symbol].name: f for symbol, f in program.functions.items()}.values()
    profiled = [f for f in owners if history[f.symbol].has_own_record] or list(owners)
    return [sampler.top_level(function) for function in dice.sample(profiled, len(profiled))]


class _Sampler:
    def __init__(self, dice: Dice, plan: Plan, program: Program, history: dict[str, Past]) -> None:
        self.dice = dice
        self.plan = plan
        self.program = program
        self.history = history
        self.scale = dice.weighted(SCALES if plan.may_infer_flow else SCALES | ENORMOUS_SCALES)
        self.inlining_rate = dice.choice((0.5, 0.9) if plan.contexts else (0.1, 0.5, 0.8))
        self.missing_rate = dice.choice((0, 0, 0.1, 0.5))
        self.noise = dice.choice((0, 0.05, 0.3))
        self.instances_left = 0

    def top_level(self, function: Function) -> Samples:
        dice = self.dice
        entries = int(self.scale * dice.choice((0.001, 0.1, 1, 1, 1, dice.random())))
        samples = self._new(self.history[function.symbol], entries)
        self.instances_left = INSTANCES_PER_FUNCTION
        self._run(function, samples, entries, [samples.name])
        self._add_up(samples)
        return samples

    def _new(self, past: Past, entries: int) -> Samples:
        dice = self.dice
        samples = Samples(past, 0 if dice.chance(0.15) else self._blur(entries))
        if self.plan.preinlined and dice.chance(0.6):
            samples.attributes = SHOULD_BE_INLINED
        if (self.plan.preinlined or self.plan.probe_based) and dice.chance(0.2):
            samples.attributes |= dice.choice((WAS_INLINED, DUPLICATED_INTO_BASE))
        return samples

    def _blur(self, count: float) -> int:
        return min(int(count * (1 + self.dice.uniform(-self.noise, self.noise))), MAX_COUNT)

    def _add_up(self, samples: Samples) -> None:
        for instance in samples.instances.values():
            self._add_up(instance)
        total = sum(samples.counts.values()) + sum(i.total for i in samples.instances.values())
        # Readers take totals as given.
        samples.total = min(self.dice.weighted({total: 30, total * 20 + 1: 2, 0: 0.5}), MAX_COUNT)

    def _block_counts(self, function: Function, entries: int) -> dict[Block, float]:
        """Return counts that are nearly a flow, or full of ties, or arbitrary."""
        dice, blocks = self.dice, function.blocks
        if dice.chance(0.15):
            return {block: entries * dice.choice((0, 0.5, 1, 1)) for block in blocks}
        if dice.chance(0.15):
            return {block: entries * dice.random() * 2 for block in blocks}
        odds = {b: [dice.choice((0.001, 1, 1, 3, 9)) for _ in b.successors] for b in blocks}
        counts = dict.fromkeys(blocks, 0.0)
        arriving = counts | {blocks[0]: float(entries)}
        for block in blocks * 6:
            amount, arriving[block] = arriving[block], 0
            counts[block] += amount
            for successor, share in zip(block.successors, odds[block], strict=True):
                arriving[successor] += amount * share / sum(odds[block])
        return counts

    def _run(self, function: Function, samples: Samples, entries: int, stack: list[str]) -> None:
        for block, count in self._block_counts(function, entries).items():
            if self.dice.chance(self.missing_rate):
                continue
            for instruction in [*block.instructions, Instruction(Op.PLAIN, block.location)]:
                self._observe(instruction, samples, self._blur(count), stack)
        if samples.past.shifts or self.dice.chance(0.1):
            self._add_deleted_code(samples, entries)

    def _add_deleted_code(self, samples: Samples, entries: int) -> None:
        for _ in range(self.dice.randint(0, 2)):
            site = (self.dice.randint(1, 20), 0)
            samples.counts.setdefault(site, entries)
            if self.dice.chance(0.6):
                samples.targets[site][self.dice.choice(("lib1", "deleted"))] = entries

    def _site(self, location: Location, past: Past) -> Site | None:
        if not self.plan.probe_based:
            raw = self.plan.flow_sensitive and self.dice.chance(0.7)
            discriminator = location.discriminator if raw else location.base_discriminator
            return past.offset(location.offset & 0xFFFF), discriminator
        if location.probe is None:
            return None
        is_call_probe = location.discriminator & 0b111 == 0b111
        return past.offset(location.probe), 0 if is_call_probe else location.discriminator

    def _instance(
        self, parent: Samples, site: Site, symbol: str, entries: int, stack: list[str]
    ) -> Samples | None:
        past = self.history[symbol]
        # Promoting a context that goes on below a function's third frame frees a live node of
        # the built-in pass's context tree.
        if self.plan.contexts and stack.count(parent.name) >= 3:
            return None
        if (site, past.name) not in parent.instances:
            parent.instances[site, past.name] = self._new(past, entries)
        return parent.instances[site, past.name]

    def _observe(self, code: Instruction, owner: Samples, count: int, stack: list[str]) -> None:
        if code.location is None:
            return
        frames = code.location.frames()
        for caller, callee in pairwise(frames):
            site = self._site(caller, owner.past)
            inner = site and self._instance(owner, site, callee.subprogram.symbol, count, stack)
            if not inner:
                return
            owner, stack = inner, [*stack, inner.name]
        if site := self._site(code.location, owner.past):
            inlined = [self._call(owner, site, symbol, count, stack) for symbol in code.callees]
            if not inlined or not all(inlined) or self.plan.contexts or self.dice.chance(0.3):
                owner.counts[site] = count

    def _call(self, owner: Samples, site: Site, symbol: str, count: int, stack: list[str]) -> bool:
        """Record calls of one function from a site, and tell whether they were all inlined."""
        dice = self.dice
        count //= dice.choice((1, 1, 1, 2, 2, 5, 50))
        callee = self.program.functions.get(symbol)
        has_room = self.instances_left > 0 and len(stack) <= MAX_DEPTH
        if callee and has_room and dice.chance(self.inlining_rate):
            self.instances_left -= 1
            if instance := self._instance(owner, site, symbol, count, stack):
                self._run(callee, instance, count, [*stack, instance.name])
                if not dice.chance(0.85 if self.plan.contexts else 0.1):
                    return True
        if dice.chance(0.93):
            owner.targets[site][self.history[symbol].name if callee else symbol] = count
        return False
