"""One function with very many calls to inline."""

from __future__ import annotations

import argparse
import random
from collections.abc import Sequence

from tools.stress.profiles import Samples, Workload, guarded_samples, noisy
from tools.stress.programs import (
    guarded_calls,
)


def deep_inline(rng: random.Random, args: argparse.Namespace) -> Workload:
    """One caller with SIZE hot inlined call sites, in chains of DEPTH."""
    head, depth = 10**6, min(args.depth, args.size)
    chains = args.size // depth
    families = [[f"step_{f}_{level}" for level in range(depth)] for f in range(min(chains, 16))]
    picks = [rng.choice(families) for _ in range(chains)]

    functions = [guarded_calls("caller", [family[0] for family in picks])]
    for family in families:
        for name, callee in zip(family, [*family[1:], "leaf"], strict=True):
            functions.append(guarded_calls(name, [callee]))

    def chain(family: Sequence[str], count: int) -> Samples:
        inner = guarded_samples(rng, family[-1], count, [count])
        inner.add_call(3, "leaf", count)
        for name in reversed(family[:-1]):
            outer = guarded_samples(rng, name, count, [count])
            outer.add_inlinee(3, inner)
            inner = outer
        return inner

    taken = [noisy(rng, 0.8 * head) for _ in picks]
    samples = guarded_samples(rng, "caller", head, taken)
    for site, (family, count) in enumerate(zip(picks, taken, strict=True)):
        samples.add_inlinee(3 * site + 3, chain(family, count))
    return functions, iter([samples])
