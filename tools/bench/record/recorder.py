"""Runs `sprofile record`, reads its summary, and builds the programs that it is tried on."""

import re
import subprocess
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.corpus.profiled import LINE_FLAGS, Subject
from tools.store import kept
from tools.toolchain import ROOT, TARGET, Command, ToolError, llvm, run

SCRATCH = TARGET / "bench-record"
PROFILE = SCRATCH / "latest.prof"
TEST_PROGRAMS = ROOT / "crates/sprofile/tests/record/programs"
_SUMMARY = re.compile(r"from ([\d,]+) samples? in ([\d.]+) s, at ([\d.]+) ms each.* is ([\d.]+)%")


@dataclass
class Recording:
    output: str = ""
    samples: float = 0
    seconds: float = 0
    milliseconds_a_sample: float = 0
    error_percent: float = 0

    def read(self, messages: str) -> "Recording":
        if not (summary := _SUMMARY.search(messages)):
            raise ToolError(f"no profile was recorded\n{messages}")
        figures = (float(it.replace(",", "")) for it in summary.groups())
        self.samples, self.seconds, self.milliseconds_a_sample, self.error_percent = figures
        return self


def record(args: Namespace, command: Command, *options: str) -> Recording:
    done = run([args.sprofile, "record", "-o", PROFILE, *options, "--", *command])
    return Recording(done.stdout).read(done.stderr)


def attach(
    args: Namespace, process: int, profile: Path, *options: str, way: str = "alarm"
) -> Command:
    """The way `tick` is that of a recorder to which `perf_event_open` is forbidden."""
    sandbox: Command = [compiled(TEST_PROGRAMS / "sandbox.c"), "perf"] if way == "tick" else []
    return [*sandbox, args.sprofile, "record", "-o", profile, f"--pid={process}", *options]


@contextmanager
def running(command: Command, stderr: int | None = None) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def await_start(server: "subprocess.Popen[str]", is_ready: Callable[[], bool]) -> None:
    while not is_ready():
        if server.poll() is not None:
            raise ToolError(f"this server did not start: {server.args!r}")
        time.sleep(0.05)


@contextmanager
def recording(recorder: Command) -> Iterator[Recording]:
    """Record while the block runs. The figures are there once it has ended."""
    with running(recorder, subprocess.PIPE) as process:
        yield (result := Recording())
        process.terminate()
        result.read(process.communicate()[1])


def repeated(command: Command, times: int) -> Command:
    return ["sh", "-ec", f'for _ in $(seq {times}); do "$@"; done', "sh", *command]


def compiled(source: Path) -> Path:
    clang: Command = [llvm("clang"), *LINE_FLAGS, "-w", "-pthread", source, "-o", source.stem]
    return kept(f"recorded/{source.stem}", lambda it: run(clang, it), source) / source.stem


def built(subject: Subject) -> Path:
    def fill(folder: Path) -> None:
        sources = subject.stage(folder / "source")
        run([*subject.clang, *sources, "-lm", "-fuse-ld=lld", "-o", "../a.out"], folder / "source")

    inputs = subject.program, subject.clang, subject.driver
    return kept(f"recorded/{subject.program.name}", fill, *inputs) / "a.out"
