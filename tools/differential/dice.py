"""The source of every random choice."""

import random
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def weighted(self, odds: Mapping[T, float]) -> T:
        return self.choices(list(odds), list(odds.values()))[0]
