"""Function names: how they are spelled, shortened and hashed."""

import hashlib

from tools.differential.dice import Dice

SUFFIXES = (
    ".llvm.81",
    ".part.2",
    ".__uniq.77",
    ".__uniq.77.llvm.5",
    ".part.1.llvm.2",
    ".llvm.2.part.1",
    ".cold",
    ".1",
)
STEMS = ("add", "box", "cut", "dig", "eat", "fit", "get", "hop", "ink", "jam", "add2", "Zip", "_k")

NAMESPACE = "3new"
FORMER_NAMESPACE = "3old"
REMAPPING = f"# Two spellings of one namespace.\nname {FORMER_NAMESPACE} {NAMESPACE}\ntype i l\n"


def guid(name: str) -> int:
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def mangled(stem: str) -> str:
    return f"_ZN{NAMESPACE}{len(stem)}{stem}Ei"


def canonical(symbol: str, policy: str | None) -> str:
    """The name under which the loader looks for a function's samples."""
    if policy == "none":
        return symbol
    if policy != "selected":
        return symbol.partition(".")[0]
    for marker in (".llvm.", ".part."):
        stem, found, rest = symbol.rpartition(marker)
        if found and "." not in rest:
            symbol = stem
    return symbol


def choose_symbols(dice: Dice, count: int, mangling_rate: float) -> list[str]:
    """Return distinct symbols, of which a few may differ only in their suffix."""
    suffix_rate = dice.choice((0, 0, 0.2, 0.6))
    symbols: list[str] = []
    for stem in dice.sample(STEMS, count):
        if symbols and dice.chance(suffix_rate / 5):
            symbols.append(f"{canonical(dice.choice(symbols), 'all')}.llvm.{len(symbols)}")
            continue
        name = mangled(stem) if dice.chance(mangling_rate) else stem
        symbols.append(name + (dice.choice(SUFFIXES) if dice.chance(suffix_rate) else ""))
    return symbols
