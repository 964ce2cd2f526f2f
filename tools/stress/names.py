"""Symbols as long as those of a large C++ program."""

from __future__ import annotations

import random

WORDS = ("storage", "index", "query", "cache", "stream", "buffer", "replica", "request", "encoder")
ARGUMENTS = (
    "v",
    "Pvm",
    "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
    "St17basic_string_viewIcSt11char_traitsIcEEb",
    "RSt6vectorIiSaIiEEm",
    "St10shared_ptrISt6vectorIdSaIdEEE",
)


def mangled_name(rng: random.Random, index: int) -> str:
    """Return a unique, valid Itanium name of about 100 characters."""
    parts = ["acme", *rng.choices(WORDS, k=rng.randint(1, 4))]
    parts.append("".join(word.title() for word in rng.choices(WORDS, k=3)))
    parts.append(f"{rng.choice(WORDS)}_{rng.choice(WORDS)}_{index}")
    return "_ZN" + "".join(f"{len(p)}{p}" for p in parts) + "E" + rng.choice(ARGUMENTS)
