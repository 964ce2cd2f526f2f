"""The CPU time of jobs and of builds, on a machine that other work disturbs.

Two commands run at the same time on one core, between which the kernel switches every few
milliseconds. Whatever slows the machine then slows both alike, and drops out of their ratio. More
than two would evict each other's code, and overstate the differences.
"""

import math
import os
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.gain.builds import Build, Builder, Step
from tools.toolchain import run

FEWEST_ROUNDS = 5
_ROUND_SECONDS = 1.5


@dataclass(frozen=True)
class Ratio:
    """The mean of the logarithms of ratios, and half the width of its 95% interval."""

    mean: float
    margin: float

    @staticmethod
    def of(ratios: Sequence[float]) -> "Ratio":
        logs = [math.log(it) for it in ratios]
        error = statistics.stdev(logs) / math.sqrt(len(logs))
        return Ratio(statistics.fmean(logs), _student(len(logs) - 1) * error)

    @staticmethod
    def geometric_mean(ratios: Sequence["Ratio"]) -> "Ratio":
        margin = math.hypot(*(it.margin for it in ratios)) / len(ratios)
        return Ratio(statistics.fmean(it.mean for it in ratios), margin)

    def __str__(self) -> str:
        return f"{math.expm1(self.mean):+.1%} ± {self.margin:.1%}"


def _student(freedom: int) -> float:
    """The 97.5% quantile of Student's t, by a series that is within 1% from `FEWEST_ROUNDS` on."""
    z = statistics.NormalDist().inv_cdf(0.975)
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)


def compare(build: Build, reference: Build, job: str, rounds: int) -> Ratio:
    """The builds take turns at starting first. Each has its own folder, so servers can pair too."""
    ratios = []
    for turn in range(rounds):
        order = -1 if turn % 2 else 1
        ours, theirs = _round([build, reference][::order], job)[::order]
        ratios.append(ours / theirs)
    return Ratio.of(ratios)


def compile_seconds(builder: Builder, steps: Sequence[Step]) -> list[float]:
    def seconds(step: Step) -> float:
        with TemporaryDirectory() as folder:
            return builder.make(Path(folder), step).seconds("compile")

    return _on_one_core([partial(seconds, step) for step in steps])


def _round(builds: Sequence[Build], job: str) -> list[float]:
    """The median time of each build. One that is done keeps the other company, untimed."""
    deadline = time.monotonic() + _ROUND_SECONDS
    unfinished = {build.folder for build in builds}

    def repeat(build: Build) -> float:
        try:
            seconds = [_seconds(build, job)]
            while time.monotonic() < deadline:
                seconds.append(_seconds(build, job))
        finally:
            unfinished.discard(build.folder)
        while unfinished:
            _seconds(build, job)
        return statistics.median(seconds)

    return _on_one_core([partial(repeat, build) for build in builds])


def _seconds(build: Build, job: str) -> float:
    stopwatch = " ".join(build.stopwatch("job"))
    run(["sh", "-c", 'sh "$0" >/dev/null', build.job(job)], env={"RUN": stopwatch})
    return build.seconds("job")


def _on_one_core(tasks: Sequence[Callable[[], float]]) -> list[float]:
    core = max(os.sched_getaffinity(0))

    def pinned(task: Callable[[], float]) -> float:
        # This binds only the calling thread, and the processes that it starts.
        os.sched_setaffinity(0, {core})
        return task()

    with ThreadPoolExecutor(len(tasks)) as pool:
        return list(pool.map(pinned, tasks))
