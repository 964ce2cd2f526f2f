"""The CPU time of trials and of builds."""

import math
import os
import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.gain.builds import Build, Builder, Step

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
    build.run(build.program.trial, RUN=" ".join(build.stopwatch("trial")))
    return build.seconds("trial")


def compile_seconds(builder: Builder, steps: Sequence[Step]) -> list[float]:
    """The builds share one core at the same time, and so meet the same noise."""
    core = min(os.sched_getaffinity(0))

    def seconds(step: Step) -> float:
        os.sched_setaffinity(0, {core})
        with TemporaryDirectory() as folder:
            return builder.make(Path(folder), step).seconds("compile")

    with ThreadPoolExecutor(len(steps)) as pool:
        return list(pool.map(seconds, steps))
