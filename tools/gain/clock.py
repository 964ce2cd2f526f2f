"""The CPU time of trials, as ratios with a confidence interval."""

import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.gain.builds import Build

_STOPWATCH = Path(__file__).with_name("stopwatch.py")
_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Ratio:
    """The mean of the logarithms of paired ratios, and its standard error."""

    mean: float
    error: float

    @staticmethod
    def of(seconds: Sequence[float], reference: Sequence[float]) -> "Ratio":
        logs = [math.log(a / b) for a, b in zip(seconds, reference, strict=True)]
        return Ratio(statistics.fmean(logs), statistics.stdev(logs) / math.sqrt(len(logs)))

    @staticmethod
    def geometric_mean(ratios: Sequence["Ratio"]) -> "Ratio":
        error = math.hypot(*(it.error for it in ratios)) / len(ratios)
        return Ratio(statistics.fmean(it.mean for it in ratios), error)

    def __str__(self) -> str:
        margin = statistics.NormalDist().inv_cdf((1 + _CONFIDENCE) / 2) * self.error
        return f"{math.expm1(self.mean):+.1%} ± {margin:.1%}"


def against_last(builds: Sequence[Build], rounds: int) -> list[Ratio]:
    """Each round starts with another build, so that none always runs after the same one."""
    seconds: list[list[float]] = [[] for _ in builds]
    for turn in range(rounds):
        for offset in range(len(builds)):
            index = (turn + offset) % len(builds)
            seconds[index].append(_seconds(builds[index]))
    return [Ratio.of(it, seconds[-1]) for it in seconds]


def _seconds(build: Build) -> float:
    log = build.folder / "trial-seconds"
    log.unlink(missing_ok=True)
    build.run(build.program.trial, RUN=f"{sys.executable} -IS {_STOPWATCH} {log}")
    return sum(map(float, log.read_text().split()))
