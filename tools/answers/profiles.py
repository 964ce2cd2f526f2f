"""Invent a profile that fits a program's lines, and lies about everything that happens there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tools.differential.dice import Dice

_INLINE_DEPTH = 3
_INDIRECT = ""

Location = tuple[int, int]
"""A line offset and a discriminator."""
Outline = dict[Location, str | None]
"""What a function calls at each of its locations, if anything."""


def _location(nodes: dict[str, str], node: str, start: int) -> Location | None:
    place = re.search(r"DILocation\(line: (\d+).* scope: (!\d+)", nodes[node])
    if not place or int(place[1]) < start:
        return None
    encoded = re.search(r"discriminator: (\d+)", nodes[place[2]])
    # A small base discriminator is stored doubled.
    return int(place[1]) - start, int(encoded[1]) // 2 if encoded else 0


def outlines(ir: str) -> dict[str, Outline]:
    """Read the functions of a module that has discriminators."""
    nodes = dict(re.findall(r"(?m)^(!\d+) = (.*)", ir))
    functions = {}
    definitions = r'(?m)^define [^@]*@"?([^"(]+).* !dbg (!\d+).*\n((?s:.*?))^\}'
    for symbol, subprogram, body in re.findall(definitions, ir.replace("\n          to ", " ")):
        start = re.search(r" line: (\d+)", nodes[subprogram])
        outline: Outline = {}
        for instruction, node in re.findall(r"(?m)^(.*), !dbg (!\d+)", body):
            if location := _location(nodes, node, int(start[1]) if start else 0):
                outline.setdefault(location, None)
                call = re.search(r'\b(?:call|invoke) .*?(?:%[\w.]+|@"?([^"( ]+)"?)\(', instruction)
                if call and not (call[1] or "").startswith("llvm."):
                    outline[location] = call[1] or _INDIRECT
        functions[symbol] = outline
    return functions


@dataclass(frozen=True)
class Liar:
    dice: Dice
    functions: dict[str, Outline]
    prefixes: Sequence[str]
    """Functions whose names hold the same one belong together, and make tempting targets."""

    def profile(self) -> str:
        records = []
        for symbol in self.functions:
            total, lines = self._body(symbol, 1)
            records += [f"{symbol}:{total}:{self._count()}", *lines]
        return "\n".join(records) + "\n"

    def _count(self) -> int:
        return self.dice.weighted({0: 1, 3: 1, 100_000: 6}) * self.dice.randint(5, 9)

    def _targets(self, caller: str) -> list[str]:
        prefixes = [prefix for prefix in self.prefixes if prefix in caller]
        related = [it for it in self.functions if any(prefix in it for prefix in prefixes)]
        related = [it for it in related if "_run" not in it]
        targets = self.dice.sample(related, min(len(related), self.dice.randint(1, 3)))
        if self.dice.chance(0.3):
            targets.append(self.dice.choice(list(self.functions)))
        return list(dict.fromkeys(targets))

    def _body(self, symbol: str, depth: int) -> tuple[int, list[str]]:
        entries = list(self._entries(symbol, depth))
        return sum(count for count, _ in entries), [line for _, lines in entries for line in lines]

    def _entries(self, symbol: str, depth: int) -> Iterator[tuple[int, list[str]]]:
        for (offset, discriminator), callee in sorted(self.functions[symbol].items()):
            start = f"{' ' * depth}{offset}.{discriminator}:"
            callees = self._targets(symbol) if callee == _INDIRECT else [callee] if callee else []
            count = self._count()
            yield count, [f"{start} {count}" + "".join(f" {it}:{self._count()}" for it in callees)]
            for inlined in callees:
                if inlined in self.functions and depth <= _INLINE_DEPTH and self.dice.chance(0.8):
                    total, lines = self._body(inlined, depth + 1)
                    yield total, [f"{start} {inlined}:{total}", *lines]
