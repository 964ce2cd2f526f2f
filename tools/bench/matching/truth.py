"""Which function of one build is which of another, judged by their source alone."""

import difflib
import enum
from collections import defaultdict

from tools.bench.matching.functions import Function, Functions, Source

MOVED_SIMILARITY = 0.8
"""How alike the texts must be for a function under a new path to count as the old one."""


class Verdict(enum.Enum):
    OWN = "own"
    NEW_INSTANCE = "new instance"
    """The same source, with generic arguments that have taken the place of the profiled ones."""
    WRONG = "wrong"


def _similarity(old: Source, new: Source) -> float:
    return difflib.SequenceMatcher(None, old.text.split(), new.text.split(), False).ratio()


class _Release:
    def __init__(self, functions: Functions) -> None:
        self.functions = set(functions.by_symbol.values())
        self.sources = {function.source for function in self.functions}
        self.by_path: dict[str, list[Source]] = defaultdict(list)
        for source in sorted(self.sources, key=lambda it: it.text):
            self.by_path[source.path].append(source)


class Truth:
    def __init__(self, profiled: Functions, compiled: Functions) -> None:
        self._profiled = profiled
        self._compiled = compiled
        self._old = _Release(profiled)
        self._new = _Release(compiled)

    def is_compiled(self, symbol: str) -> bool:
        """Whether the profiled build made this code, and did not link it from a library."""
        return self._profiled.original(symbol) in self._profiled.defined

    def is_unchanged(self, symbol: str) -> bool:
        """Whether the later build has a function with the same path, text and arguments."""
        return self._profiled.find(symbol) in self._new.functions

    def judge(self, profiled_symbol: str, present_symbol: str) -> Verdict:
        old, new = self._profiled.find(profiled_symbol), self._compiled.find(present_symbol)
        if old is None or new is None:
            return Verdict.OWN if profiled_symbol == present_symbol else Verdict.WRONG
        if not self._is_successor(old.source, new.source):
            return Verdict.WRONG
        if old.instance == new.instance:
            return Verdict.OWN
        has_own = Function(new.source, old.instance) in self._new.functions
        is_taken = Function(old.source, new.instance) in self._old.functions
        return Verdict.WRONG if has_own or is_taken else Verdict.NEW_INSTANCE

    def _is_successor(self, old: Source, new: Source) -> bool:
        if old in self._new.sources or new in self._old.sources:
            return old == new
        edited = [it for it in self._new.by_path[old.path] if it not in self._old.sources]
        if edited:
            return new == max(edited, key=lambda it: _similarity(old, it))
        return _similarity(old, new) >= MOVED_SIMILARITY
