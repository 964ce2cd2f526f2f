"""What a command costs: CPU time, peak memory and instructions."""

import math
import os
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tools.toolchain import Command, ToolError, llvm, run

Launch = Callable[[list[str]], object]
"""Does some work, and puts the given words before each command of it that is to be measured."""

FEWEST_ROUNDS = 5
_ROUND_SECONDS = 1.5


def launch(command: Command, cwd: Path | None = None) -> Launch:
    return lambda prefix: run([*prefix, *command], cwd)


class Series:
    """One figure for each round of a measurement. It prints as its median and its range."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = tuple(values)
        self.median = statistics.median(self.values)

    def less(self, baseline: "Series", least: float) -> "Series":
        return Series(max(value - baseline.median, least) for value in self.values)

    def over(self, divisor: "Series") -> "Series":
        return Series(a / b for a, b in zip(self.values, divisor.values, strict=True))

    def __format__(self, spec: str) -> str:
        return f"{self.median:{spec}} ({min(self.values):{spec}} to {max(self.values):{spec}})"


@dataclass(frozen=True)
class Ratio:
    """The mean of the logarithms of some ratios, and half the width of its 95% interval."""

    mean: float
    margin: float

    @staticmethod
    def of(ratios: Iterable[float]) -> "Ratio":
        logs = [math.log(it) for it in ratios]
        # This series for the quantile of Student's t is within 1% from `FEWEST_ROUNDS` on.
        z, freedom = statistics.NormalDist().inv_cdf(0.975), len(logs) - 1
        t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        return Ratio(statistics.fmean(logs), t * statistics.stdev(logs) / math.sqrt(len(logs)))

    @staticmethod
    def geometric_mean(ratios: Sequence["Ratio"]) -> "Ratio":
        """With enough of them, the interval follows from how they differ, so covers all noise."""
        if len(ratios) >= FEWEST_ROUNDS:
            return Ratio.of(math.exp(it.mean) for it in ratios)
        margin = math.hypot(*(it.margin for it in ratios)) / len(ratios)
        return Ratio(statistics.fmean(it.mean for it in ratios), margin)

    def __str__(self) -> str:
        return f"{math.expm1(self.mean):+.1%} ± {self.margin:.1%}"


class Cost(NamedTuple):
    seconds: Series
    megabytes: Series

    def less(self, idle: "Cost") -> "Cost":
        """A difference under 1 ms or 0.5 MB is noise, and is raised to that."""
        seconds = self.seconds.less(idle.seconds, 0.001)
        return Cost(seconds, self.megabytes.less(idle.megabytes, 0.5))


def usage(work: Launch) -> tuple[float, float]:
    """Return the user plus system seconds of the measured commands, and their peak megabytes."""
    with tempfile.NamedTemporaryFile("r") as log:
        work([sys.executable, "-IS", str(Path(__file__).with_name("stopwatch.py")), log.name])
        if not (figures := [float(it) for it in log.read().split()]):
            raise ToolError("no command was timed")
    return sum(figures[::2]), max(figures[1::2]) / 1024


def alternate(commands: Sequence[Command], runs: int, cwd: Path | None = None) -> list[Cost]:
    """Run the commands in turn, so that a slow spell of the machine hits all of them."""
    rounds = [[usage(launch(command, cwd)) for command in commands] for _ in range(runs)]
    columns = zip(*rounds, strict=True)
    return [Cost(Series(s for s, _ in it), Series(mb for _, mb in it)) for it in columns]


def paired(first: Launch, second: Launch, rounds: int) -> Ratio:
    """Return the first's CPU time over the second's. They take turns at starting a round.

    Both run at once on one core, and the kernel switches between them every few milliseconds.
    Whatever slows the machine then slows both alike, and drops out of the ratio. More than two
    would evict each other's code, and overstate the differences.
    """
    orders = [-1 if turn % 2 else 1 for turn in range(rounds)]
    return Ratio.of(a / b for a, b in (_round([first, second][::it])[::it] for it in orders))


def _round(works: Sequence[Launch]) -> list[float]:
    """Return the median time of each. One that is done keeps running, untimed, until both are."""
    deadline, unfinished = time.monotonic() + _ROUND_SECONDS, list(works)

    def repeat(work: Launch) -> float:
        try:
            seconds = [usage(work)[0]]
            while time.monotonic() < deadline:
                seconds.append(usage(work)[0])
        finally:
            unfinished.remove(work)
        while unfinished:
            usage(work)
        return statistics.median(seconds)

    return on_one_core([partial(repeat, work) for work in works])


def on_one_core(tasks: Sequence[Callable[[], float]]) -> list[float]:
    core = max(os.sched_getaffinity(0))

    def pinned(task: Callable[[], float]) -> float:
        # This binds only the calling thread, and the processes that it starts.
        os.sched_setaffinity(0, {core})
        return task()

    with ThreadPoolExecutor(len(tasks)) as pool:
        return list(pool.map(pinned, tasks))


def strip_debug(binary: Path, copy: Path) -> None:
    """Valgrind gives up on the DWARF 5 that clang writes."""
    # Rust's code refers to this section, which matters where the relocations are kept for BOLT.
    needed = "--keep-section=.debug_gdb_scripts"
    run([llvm("llvm-strip"), "--strip-debug", needed, binary, "-o", copy])


def _valgrind(work: Launch, tool: str, *options: str) -> str:
    """Return what the tool wrote, for all the measured commands."""
    with tempfile.TemporaryDirectory() as folder:
        work(["valgrind", "-q", f"--tool={tool}", f"--{tool}-out-file={folder}/%p", *options])
        if not (files := list(Path(folder).iterdir())):
            raise ToolError("no command ran under valgrind")
        return "".join(file.read_text(errors="replace") for file in files)


def instructions(work: Launch, without_function: str | None = None) -> int:
    total, function = 0, ""
    for line in _valgrind(work, "cachegrind", "--cache-sim=no").splitlines():
        if line.startswith("fn="):
            function = line.removeprefix("fn=")
        elif line[:1].isdigit() and function != without_function:
            total += int(line.split()[1])
    return total


def executions(work: Launch, binary: Path) -> Counter[int]:
    """Return how often the instruction at each address of `binary` ran."""
    layout = "--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no"
    counts, is_in_binary, follows_call = Counter[int](), False, False
    for line in _valgrind(work, "callgrind", "--skip-plt=no", *layout).splitlines():
        if line.startswith("ob="):
            is_in_binary = line == f"ob={binary}"
        elif line.startswith("0x") and is_in_binary and not follows_call:
            address, count = line.split()
            counts[int(address, 16)] += int(count)
        # The line after a call has the cost of the callee.
        follows_call = line.startswith("calls=")
    return counts


def overlap(pairs: Sequence[tuple[int, int]]) -> float:
    """How alike two counts of the same blocks are: the sum of each block's smaller share."""
    left, right = (sum(counts) for counts in zip(*pairs, strict=True))
    return sum(min(a / left, b / right) for a, b in pairs) if left and right else 0


def code_bytes(binary: Path) -> int:
    sections = run([llvm("llvm-size"), "-A", binary]).stdout
    return sum(map(int, re.findall(r"(?m)^\.text\S*\s+(\d+)", sections)))
