"""The generated inputs. Each shape gives functions and their samples, for a size and a seed."""

import functools
from collections.abc import Iterable, Sequence
from itertools import pairwise
from random import Random

from tools.bench.loader.synthetic import INDIRECT, Block, Function, Samples
from tools.toolchain import ToolError

Input = tuple[list[Function], Iterable[Samples]]

_HEAD = 10**6
_WORDS = ("storage", "index", "query", "cache", "stream", "buffer", "replica", "request", "encoder")
_ARGUMENTS = (
    "v",
    "Pvm",
    "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
    "St17basic_string_viewIcSt11char_traitsIcEEb",
    "RSt6vectorIiSaIiEEm",
    "St10shared_ptrISt6vectorIdSaIdEEE",
)


def _mangled_name(rng: Random, index: int) -> str:
    """Return a unique, valid Itanium name of about 100 characters."""
    parts = ["acme", *rng.choices(_WORDS, k=rng.randint(1, 4))]
    parts.append("".join(word.title() for word in rng.choices(_WORDS, k=3)))
    parts.append(f"{rng.choice(_WORDS)}_{rng.choice(_WORDS)}_{index}")
    return "_ZN" + "".join(f"{len(p)}{p}" for p in parts) + "E" + rng.choice(_ARGUMENTS)


def _noisy(rng: Random, count: float) -> int:
    return int(count * (1 + 0.1 * (2 * rng.random() - 1)))


def _guarded_calls(name: str, callees: Sequence[str | None]) -> Function:
    """`if (c) a(); if (c) b(); ...`. Site s has its test at location 3s+1, and its call at 3s+3."""
    blocks = []
    for site, callee in enumerate(callees):
        blocks += [Block([2 * site + 1, 2 * site + 2]), Block([2 * site + 2], callee)]
    return Function(name, [*blocks, Block()])


@functools.cache
def _guarded_checksum(sites: int) -> int:
    return _guarded_calls("caller", ["callee"] * sites).checksum()


def _guarded_samples(rng: Random, name: str, head: int, taken: Sequence[int]) -> Samples:
    samples = Samples(name, head, _guarded_checksum(len(taken)))
    for site, count in enumerate(taken):
        samples.counts.update({3 * site + 1: _noisy(rng, head), 3 * site + 2: count})
    samples.counts[3 * len(taken) + 1] = _noisy(rng, head)
    return samples


def _call_sites(rng: Random, caller: int, size: int) -> list[list[int]]:
    """Choose the targets of each site: near the caller, or among a few popular functions.

    Several targets make a call indirect, and only such calls can close a cycle.
    """
    later, sites = size - 1 - caller, []
    for _ in range(min(int(2 * rng.paretovariate(1.5)) - 1, 120) if later else 0):
        near, kind = range(caller + 1, caller + 1 + min(later, 40)), rng.random()
        if kind < 0.08 and len(near) >= 4:
            sites.append(rng.sample(near, rng.randint(2, 4)))
            if caller and rng.random() < 0.1:
                sites[-1].append(rng.randrange(caller))
        else:
            sites.append([rng.choice(near) if kind < 0.54 else size - int(later ** rng.random())])
    return sites


def fleet(rng: Random, size: int) -> Input:
    """A profile of `size` functions, and a module that defines 200 hot ones among them."""
    names = [_mangled_name(rng, index) for index in range(size)]
    sites = [_call_sites(rng, index, size) for index in range(size)]
    unit = range(first := max(0, size // 2 - 100), min(size, first + 200))

    def sample(index: int, head: int, depth: int = 0) -> Samples:
        taken = [int(head * rng.random()) for _ in sites[index]]
        samples = _guarded_samples(rng, names[index], head, taken)
        for site, (targets, count) in enumerate(zip(sites[index], taken, strict=True)):
            for rank, callee in enumerate(targets):
                share = count if rank == len(targets) - 1 else count * 3 // 4
                count -= share
                may_inline = len(sites[callee]) <= 4 and rank == 0 and depth < 6
                if share and may_inline and rng.random() < 0.5:
                    samples.inlinees.append((3 * site + 3, sample(callee, share, depth + 1)))
                elif share:
                    samples.add_call(3 * site + 3, names[callee], share)
        return samples

    def head(index: int) -> int:
        return min(int(20 * rng.paretovariate(0.9)), _HEAD) * (200 if index in unit else 1)

    def define(index: int) -> Function:
        callees = [names[it[0]] if len(it) == 1 else INDIRECT for it in sites[index]]
        return _guarded_calls(names[index], callees)

    return list(map(define, unit)), (sample(index, head(index)) for index in range(size))


def deep_inline(rng: Random, size: int) -> Input:
    """One caller with `size` hot inlined call sites, in chains of four."""
    chains = size // (depth := min(4, size))
    families = [[f"step_{f}_{level}" for level in range(depth)] for f in range(min(chains, 16))]
    picks = [rng.choice(families) for _ in range(chains)]
    functions = [_guarded_calls("caller", [family[0] for family in picks])]
    for family in families:
        functions += map(_guarded_calls, family, ([it] for it in [*family[1:], "leaf"]))
    taken = [_noisy(rng, 0.8 * _HEAD) for _ in picks]
    samples = _guarded_samples(rng, "caller", _HEAD, taken)
    for site, (family, count) in enumerate(zip(picks, taken, strict=True)):
        chain = [_guarded_samples(rng, name, count, [count]) for name in reversed(family)]
        chain[0].add_call(3, "leaf", count)
        for inner, outer in pairwise(chain):
            outer.inlinees.append((3, inner))
        samples.inlinees.append((3 * site + 3, chain[-1]))
    return functions, [samples]


def stale(rng: Random, size: int) -> Input:
    """One function with `size` call sites, half of which were edited after it was profiled."""
    if 3 * size + 1 >= 1 << 15:
        raise ToolError("stale matching would take the offsets of so many calls to be negative")
    before = rng.choices([_mangled_name(rng, index) for index in range(max(8, size // 4))], k=size)
    taken = [rng.randint(1, _HEAD) for _ in before]
    samples = _guarded_samples(rng, "edited", _HEAD, taken)
    after: list[str | None] = [None]  # A new first statement moves every line.
    for site, (callee, count) in enumerate(zip(before, taken, strict=True)):
        samples.add_call(3 * site + 3, callee, count)
        edits: list[list[str]] = [[], [f"added_{site}"], [f"added_{site}", callee]]
        after += rng.choice(edits) if rng.random() < 0.5 else [callee]
    return [_guarded_calls("edited", after)], [samples]


def wide_cfg(rng: Random, size: int) -> Input:
    """One structured function of about `size` blocks, with noisy counts and a fifth missing.

    Each helper appends about `budget` blocks after a given one, and returns the last.
    """
    blocks, counts = list[Block](), list[float]()

    def block(count: float, *predecessors: int) -> int:
        for predecessor in predecessors:
            blocks[predecessor].successors.append(len(blocks))
        blocks.append(Block())
        counts.append(count)
        return len(blocks) - 1

    def branch(source: int, arms: int, budget: int) -> int:
        odds = [rng.paretovariate(1.0) for _ in range(arms)]
        scale = counts[source] / sum(odds)
        ends = [region(block(it * scale, source), budget // arms - 1) for it in odds]
        return block(counts[source], *ends)

    def loop(source: int, budget: int) -> int:
        # The limit keeps every weight well inside 32 bits.
        turns = max(counts[source], min(counts[source] * rng.uniform(2, 10), 10**8))
        latch = region(header := block(turns, source), budget - 2)
        blocks[latch].successors.append(header)
        return block(counts[source], latch)

    def region(last: int, budget: int) -> int:
        end = len(blocks) + budget
        while (left := end - len(blocks)) >= 3:
            part = min(left, int(3 * rng.paretovariate(0.8)), 200)
            last = loop(last, part) if rng.random() < 0.25 else branch(last, 2, part - 1)
        return last

    cases = max(3, size // 10)
    join = branch(region(block(_HEAD), (size - cases) // 2), cases, cases)
    region(join, size - len(blocks))
    function = Function("wide", blocks)
    samples = Samples(function.name, _HEAD, function.checksum())
    for location, count in zip(function.locations(), counts, strict=True):
        if location == 1 or rng.random() >= 0.2:
            samples.counts[location] = _noisy(rng, count)
    return [function], [samples]
