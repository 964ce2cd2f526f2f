"""A small module under the profile of a very large program."""

from __future__ import annotations

import argparse
import random
from collections.abc import Iterator

from tools.stress.names import mangled_name
from tools.stress.profiles import Samples, Workload, guarded_samples
from tools.stress.programs import (
    INDIRECT,
    Function,
    guarded_calls,
)


class Fleet:
    """A large program, cut into translation units of neighbouring functions.

    Half of the direct calls stay near the caller and half go to a few popular
    library functions. Only indirect calls can close a cycle.
    """

    UNIT = 200
    MAX_DEPTH = 6
    MAX_INLINED_SITES = 4

    def __init__(self, rng: random.Random, size: int) -> None:
        self.rng = rng
        self.size = size
        self.names = [mangled_name(rng, index) for index in range(size)]
        self.sites = [self.pick_sites(index) for index in range(size)]
        first = max(0, size // 2 - self.UNIT // 2)
        self.unit = range(first, min(size, first + self.UNIT))

    def pick_sites(self, caller: int) -> list[list[int]]:
        """Choose the targets of each call site. Several make it indirect."""
        rng, later = self.rng, self.size - 1 - caller
        sites = []
        for _ in range(min(int(2 * rng.paretovariate(1.5)) - 1, 120) if later else 0):
            near = range(caller + 1, caller + 1 + min(later, 40))
            kind = rng.random()
            if kind < 0.08 and len(near) >= 4:
                targets = rng.sample(near, rng.randint(2, 4))
                if caller and rng.random() < 0.1:
                    targets.append(rng.randrange(caller))
                sites.append(targets)
            elif kind < 0.54:
                sites.append([rng.choice(near)])
            else:
                sites.append([self.size - int(later ** rng.random())])
        return sites

    def function(self, index: int) -> Function:
        """Return the definition of one function."""
        callees = [self.names[t[0]] if len(t) == 1 else INDIRECT for t in self.sites[index]]
        return guarded_calls(self.names[index], callees)

    def samples(self, index: int, head: int, depth: int = 0) -> Samples:
        """Sample one function that was entered `head` times."""
        rng, sites = self.rng, self.sites[index]
        taken = [int(head * rng.random()) for _ in sites]
        samples = guarded_samples(rng, self.names[index], head, taken)
        for site, (targets, count) in enumerate(zip(sites, taken, strict=True)):
            for rank, callee in enumerate(targets):
                share = count if rank == len(targets) - 1 else count * 3 // 4
                count -= share
                if share == 0:
                    continue
                small = len(self.sites[callee]) <= self.MAX_INLINED_SITES
                if small and rank == 0 and depth < self.MAX_DEPTH and rng.random() < 0.5:
                    samples.add_inlinee(3 * site + 3, self.samples(callee, share, depth + 1))
                else:
                    samples.add_call(3 * site + 3, self.names[callee], share)
        return samples

    def profile(self) -> Iterator[Samples]:
        """Sample every function. The unit under test is a hot one."""
        for index in range(self.size):
            head = min(int(20 * self.rng.paretovariate(0.9)), 10**6)
            yield self.samples(index, head * 200 if index in self.unit else head)


def fleet(rng: random.Random, args: argparse.Namespace) -> Workload:
    """A profile of SIZE functions and a module that defines 200 of them."""
    program = Fleet(rng, args.size)
    return [program.function(index) for index in program.unit], program.profile()
