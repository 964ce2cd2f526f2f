"""What a command costs: CPU time, peak memory and instructions."""

import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.toolchain import Command, ToolError, quoted, run

# A difference between two runs that is smaller than these is noise, and is raised to them.
LEAST_SECONDS = 0.001
LEAST_MEGABYTES = 0.5


@dataclass(frozen=True)
class Series:
    """One figure for each round of a measurement."""

    values: tuple[float, ...]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def less(self, baseline: "Series", least: float) -> "Series":
        return Series(tuple(max(value - baseline.median, least) for value in self.values))

    def over(self, divisor: "Series") -> "Series":
        return Series(tuple(a / b for a, b in zip(self.values, divisor.values, strict=True)))

    def share_of(self, whole: "Series") -> "Series":
        """Divide by a series that was measured apart, so that its rounds do not pair up."""
        return Series(tuple(value / whole.median for value in self.values))

    def __format__(self, spec: str) -> str:
        return f"{self.median:{spec}} ({min(self.values):{spec}} to {max(self.values):{spec}})"


@dataclass(frozen=True)
class Cost:
    seconds: Series
    megabytes: Series

    def less(self, baseline: "Cost") -> "Cost":
        return Cost(
            self.seconds.less(baseline.seconds, LEAST_SECONDS),
            self.megabytes.less(baseline.megabytes, LEAST_MEGABYTES),
        )


def alternate(commands: Sequence[Command], runs: int, cwd: Path | None = None) -> list[Cost]:
    """Run the commands in turn, so that a slow spell of the machine hits all of them."""
    rounds = [[_usage(command, cwd) for command in commands] for _ in range(runs)]
    return [
        Cost(Series(tuple(s for s, _ in usages)), Series(tuple(m for _, m in usages)))
        for usages in zip(*rounds, strict=True)
    ]


def _usage(command: Command, cwd: Path | None) -> tuple[float, float]:
    """Return user plus system seconds, and the peak resident megabytes."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=cwd, stdin=quiet, stdout=quiet, stderr=quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise ToolError(f"status {process.returncode} from {quoted(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def instructions(command: Command) -> int:
    with tempfile.TemporaryDirectory() as folder:
        callgrind = ["valgrind", "--tool=callgrind", "--callgrind-out-file=counts"]
        report = run([*callgrind, *command], Path(folder)).stderr
    return int(re.findall(r"Collected : (\d+)", report)[-1])
