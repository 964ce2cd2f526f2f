"""What recording costs in time and memory, and how many samples it gets for that."""

import re
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tools.bench.record import recorder
from tools.bench.record.recorder import PROFILE, SCRATCH, record
from tools.corpus.profiled import Subject
from tools.corpus.programs import WORKLOADS
from tools.measure import Series
from tools.toolchain import Command, ToolError, header, row, run

MAX_SLOWDOWN, MAX_MILLISECONDS = 3, 1
# The threads that sleep, those that work, and the microseconds for which those live.
CROWDS = {
    "one thread": "0 1 0",
    "2,000 more asleep": "2000 1 0",
    "200 busy": "0 200 0",
    "each lives 1 ms": "0 1 1000",
}
MINUTES = 10
MAX_LATE_GROWTH = 1.1


def slowdown(subjects: list[Subject], args: Namespace) -> Iterator[bool]:
    header("Profile", "Slowdown", "Milliseconds a sample", "Samples a run")
    for subject in subjects:
        command, plain, runs = subject.command(recorder.built(subject)), [], []
        for _ in range(args.runs):
            start = time.perf_counter()
            expected = run(command).stdout
            plain.append(time.perf_counter() - start)
            runs.append(record(args, command, f"--kind={subject.kind}"))
            if runs[-1].output != expected:
                raise ToolError(f"{subject.program.name} gives another result while it is recorded")
        factor = Series(it.seconds for it in runs).over(Series(plain))
        cost = Series(it.milliseconds_a_sample for it in runs)
        samples = Series(it.samples for it in runs)
        row(subject.name, f"{factor:.2f}", f"{cost:.2f}", f"{samples:,.0f}")
        yield factor.median <= MAX_SLOWDOWN and cost.median < MAX_MILLISECONDS


def threads(_: list[Subject], args: Namespace) -> Iterator[bool]:
    binary, rates = recorder.compiled(WORKLOADS / "crowd.c"), []
    header("Threads", "Samples a second, in runs of 3 s")
    for name, crowd in CROWDS.items():
        runs = (record(args, [binary, "3", *crowd.split()]) for _ in range(args.runs))
        rates.append(Series(it.samples / it.seconds for it in runs))
        row(name, f"{rates[-1]:.0f}")
        yield rates[-1].median >= rates[0].median / 2


def memory(subjects: list[Subject], args: Namespace) -> Iterator[bool]:
    """Calling contexts have no natural bound, so the memory must stop growing by other means."""
    command = subjects[0].command(recorder.built(replace(subjects[0], kind="cs")))
    (stop := SCRATCH / "stop").unlink(missing_ok=True)
    loop: Command = ["sh", "-ec", 'until test -e "$0"; do "$@"; sleep 5; done', stop, *command]
    header("Minute", "The recorder's peak memory, MB")
    peaks = []
    with recorder.running([args.sprofile, "record", "--kind=cs", "-o", PROFILE, *loop]) as process:
        for minute in range(1, MINUTES + 1):
            time.sleep(60)
            if process.poll() is not None:
                raise ToolError("the recorder has ended")
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks.append(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024)
            row(minute, f"{peaks[-1]:.1f}")
        stop.touch()
        yield process.wait() == 0 and peaks[-1] <= MAX_LATE_GROWTH * peaks[MINUTES // 2 - 1]
