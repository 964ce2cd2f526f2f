"""Invent a profile that fits a program's code, and lies about everything that happens there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tools.answers.outlines import INDIRECT, Outline
from tools.differential.dice import Dice

_INLINE_DEPTH = 3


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
        lines = [line for _, entry in entries for line in entry]
        if (checksum := self.functions[symbol].checksum) is not None:
            lines.append(f"{' ' * depth}!CFGChecksum: {checksum}")
        return sum(count for count, _ in entries), lines

    def _entries(self, symbol: str, depth: int) -> Iterator[tuple[int, list[str]]]:
        for (offset, discriminator), callee in sorted(self.functions[symbol].callees.items()):
            start = f"{' ' * depth}{offset}.{discriminator}:"
            callees = self._targets(symbol) if callee == INDIRECT else [callee] if callee else []
            count = self._count()
            yield count, [f"{start} {count}" + "".join(f" {it}:{self._count()}" for it in callees)]
            for inlined in callees:
                if inlined in self.functions and depth <= _INLINE_DEPTH and self.dice.chance(0.8):
                    total, lines = self._body(inlined, depth + 1)
                    yield total, [f"{start} {inlined}:{total}", *lines]
