"""How much slower a program runs while it is recorded, and what a sample costs."""

import time
from collections.abc import Sequence
from pathlib import Path

from tools.bench.measure import Series
from tools.quality import workloads
from tools.real.programs import Subject
from tools.recording import builds
from tools.recording.recorder import record
from tools.toolchain import ToolError, run

MAX_SLOWDOWN = 3
MAX_MILLISECONDS = 1


def measure(
    subjects: Sequence[Subject], kinds: Sequence[str], sprofile: Path, runs: int, scratch: Path
) -> bool:
    print(f"{'':18} {'slowdown':22} {'ms a sample':22} samples a run")
    rows = [_row(subject, kind, sprofile, runs, scratch) for subject in subjects for kind in kinds]
    return all(rows)


def _row(subject: Subject, kind: str, sprofile: Path, runs: int, scratch: Path) -> bool:
    binary = builds.to_be_recorded(subject, kind)
    command = workloads.command(subject, binary, workloads.TRAINING_SEED)
    slowdowns, recordings = [], []
    for _ in range(runs):
        start = time.perf_counter()
        expected = run(command).stdout
        seconds = time.perf_counter() - start
        recording = record(sprofile, scratch / "cost.prof", command, "--kind", kind)
        if recording.output != expected:
            raise ToolError(f"{subject.program.name} gives another result while it is recorded")
        slowdowns.append(recording.program_seconds / seconds)
        recordings.append(recording)

    slowdown = Series(tuple(slowdowns))
    cost = Series(tuple(recording.milliseconds_a_sample for recording in recordings))
    samples = Series(tuple(recording.samples for recording in recordings))
    name = f"{subject.program.name} {kind}"
    print(f"{name:18} {f'{slowdown:.2f}':22} {f'{cost:.2f}':22} {samples:,.0f}", flush=True)
    return slowdown.median <= MAX_SLOWDOWN and cost.median < MAX_MILLISECONDS
