"""Runs `sprofile record`, and reads its summary."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

from tools.toolchain import ROOT, Command, ToolError, run

PROGRAMS = ROOT / "crates/sprofile/tests/record/programs"
_SUMMARY = re.compile(r"from ([\d,]+) samples? in ([\d.]+) s, at ([\d.]+) ms each.* is ([\d.]+)%")


@dataclass(frozen=True)
class Recording:
    output: str
    messages: str
    samples: int
    milliseconds_a_sample: float
    program_seconds: float
    sampling_error_percent: float
    total_seconds: float
    """With the time that symbolizing takes."""


def record(sprofile: Path, profile: Path, command: Command, *options: str | Path) -> Recording:
    start = time.perf_counter()
    recorder: Command = [sprofile, "record", "-o", profile]
    done = run([*recorder, *options, "--", *command])
    total_seconds = time.perf_counter() - start
    if not (summary := _SUMMARY.search(done.stderr)):
        raise ToolError(f"no profile was recorded\n{done.stderr}")
    samples = samples_in(done.stderr)
    seconds, cost, error = map(float, summary.groups()[1:])
    return Recording(done.stdout, done.stderr, samples, cost, seconds, error, total_seconds)


def samples_in(messages: str) -> int:
    """The number of samples that a recorder's messages tell of."""
    summary = _SUMMARY.search(messages)
    return int(summary[1].replace(",", "")) if summary else 0


def repeated(command: Command, times: int) -> Command:
    """A command that runs another that often."""
    return ["sh", "-ec", f'for _ in $(seq {times}); do "$@"; done', "sh", *command]


def head_counts(profile: Path) -> dict[str, int]:
    """How often each function of a line-based text profile was called."""
    heads = re.findall(r"^(\S+):\d+:(\d+)$", profile.read_text(), re.MULTILINE)
    return {name: int(count) for name, count in heads}
