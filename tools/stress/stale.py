"""One function that has drifted from its profile."""

from __future__ import annotations

import argparse
import random

from tools.stress.names import mangled_name
from tools.stress.profiles import Workload, guarded_samples
from tools.stress.programs import (
    SizeError,
    guarded_calls,
)

MAX_ANCHOR = 0x7FFF  # Stale matching takes larger offsets to be negative.


def stale(rng: random.Random, args: argparse.Namespace) -> Workload:
    """One function with SIZE call sites, edited after it was profiled."""
    if 3 * args.size + 1 > MAX_ANCHOR:
        raise SizeError(f"at most {(MAX_ANCHOR - 1) // 3} call sites can be matched")
    head = 10**6
    pool = [mangled_name(rng, index) for index in range(max(8, args.size // 4))]
    before = rng.choices(pool, k=args.size)
    taken = [rng.randint(1, head) for _ in before]
    samples = guarded_samples(rng, "edited", head, taken)
    for site, (callee, count) in enumerate(zip(before, taken, strict=True)):
        samples.add_call(3 * site + 3, callee, count)

    after: list[str | None] = [None]  # A new first statement moves every line.
    for site, callee in enumerate(before):
        added = f"added_{site}"
        edits: list[list[str]] = [[], [added], [added, callee]]  # Delete, replace, insert.
        after += rng.choice(edits) if rng.random() < args.drift else [callee]
    return [guarded_calls("edited", after)], iter([samples])
