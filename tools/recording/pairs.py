"""Whether recordings on a busy machine differ by no more than their stated errors allow."""

import itertools
import math
import subprocess
from collections.abc import Sequence
from pathlib import Path

from tools.bench.measure import Series
from tools.quality import workloads
from tools.real.programs import Subject
from tools.recording import accuracy, builds
from tools.recording.recorder import record, repeated

# So many runs of a program make one recording, of a few seconds.
TIMES = 4
LEAST_SHARE_WITHIN = 0.9


def measure(subjects: Sequence[Subject], sprofile: Path, runs: int, scratch: Path) -> bool:
    print(f"{'':8} {'pairs within':14} {'difference, %':22} allowed, %")
    rows = [_row(subject, sprofile, runs, scratch) for subject in subjects]
    return all(rows)


def _row(subject: Subject, sprofile: Path, runs: int, scratch: Path) -> bool:
    binary = builds.to_be_recorded(subject, "line")
    command = workloads.command(subject, binary, workloads.TRAINING_SEED)
    ends, recordings = accuracy.block_ends(binary), []
    with subprocess.Popen(repeated(command, 10**6), stdout=subprocess.DEVNULL) as second_job:
        try:
            for _ in range(runs):
                options = ("--unsymbolized", scratch)
                done = record(sprofile, scratch / "pairs.prof", repeated(command, TIMES), *options)
                counts = accuracy.recorded_counts(scratch / f"{binary.name}.counts", ends)
                recordings.append((counts, done.sampling_error_percent))
        finally:
            second_job.terminate()
    pairs = list(itertools.combinations(recordings, 2))
    differences = Series(tuple(100 - accuracy.overlap(a[0], b[0]) for a, b in pairs))
    allowed = Series(tuple(math.hypot(a[1], b[1]) for a, b in pairs))
    within = sum(a <= b for a, b in zip(differences.values, allowed.values, strict=True))
    row = f"{subject.program.name:8} {f'{within} of {len(pairs)}':14} {f'{differences:.1f}':22}"
    print(f"{row} {allowed:.1f}", flush=True)
    return within >= LEAST_SHARE_WITHIN * len(pairs)
