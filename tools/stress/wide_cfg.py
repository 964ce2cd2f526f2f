"""One function with very many blocks."""

from __future__ import annotations

import argparse
import random

from tools.stress.profiles import Samples, Workload, noisy
from tools.stress.programs import (
    Block,
    Function,
)


class FlowBuilder:
    """Grows a structured CFG together with an exact count for each block."""

    MAX_LOOP_COUNT = 10**8  # Keeps every weight well inside 32 bits.

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.blocks: list[Block] = []
        self.counts: list[float] = []

    def block(self, count: float, *predecessors: int) -> int:
        """Append a block and return its index."""
        index = len(self.blocks)
        self.blocks.append(Block())
        self.counts.append(count)
        for predecessor in predecessors:
            self.blocks[predecessor].successors.append(index)
        return index

    def branch(self, source: int, arms: int, budget: int) -> int:
        """Append a multi-way branch of about `budget` blocks; return its join."""
        count = self.counts[source]
        odds = [self.rng.paretovariate(1.0) for _ in range(arms)]
        scale = count / sum(odds)
        ends = [self.region(self.block(o * scale, source), budget // arms - 1) for o in odds]
        return self.block(count, *ends)

    def loop(self, source: int, budget: int) -> int:
        """Append a loop of about `budget` blocks; return its exit."""
        count = self.counts[source]
        iterations = max(count, min(count * self.rng.uniform(2, 10), self.MAX_LOOP_COUNT))
        header = self.block(iterations, source)
        latch = self.region(header, budget - 2)
        self.blocks[latch].successors.append(header)
        return self.block(count, latch)

    def region(self, last: int, budget: int) -> int:
        """Append about `budget` blocks after `last`; return the final one."""
        end = len(self.blocks) + budget
        while (left := end - len(self.blocks)) >= 3:
            size = min(left, int(3 * self.rng.paretovariate(0.8)), 200)
            if self.rng.random() < 0.25:
                last = self.loop(last, size)
            else:
                last = self.branch(last, 2, size - 1)
        return last


def wide_cfg(rng: random.Random, args: argparse.Namespace) -> Workload:
    """One function of about SIZE blocks, with noisy and missing counts."""
    head, cases = 10**6, max(3, args.size // 10)
    builder = FlowBuilder(rng)
    last = builder.region(builder.block(head), (args.size - cases) // 2)
    last = builder.branch(last, cases, cases)
    builder.region(last, args.size - len(builder.blocks))

    function = Function("wide", builder.blocks)
    samples = Samples(function.name, head, function.checksum())
    for location, count in zip(function.locations(), builder.counts, strict=True):
        if location == 1 or rng.random() >= args.missing:
            samples.counts[location] = noisy(rng, count, args.noise)
    return [function], iter([samples])
