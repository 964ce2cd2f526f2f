"""What a running Redis loses while the recorder is attached, and what that profile is worth."""

import csv
import os
import random
import re
import signal
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from math import exp
from pathlib import Path
from subprocess import Popen

from tools import measure
from tools.bench.record import recorder
from tools.bench.record.recorder import SCRATCH
from tools.corpus.builds import Build, Builder, frozen_sprofile
from tools.corpus.profiled import Subject
from tools.corpus.programs import PROGRAMS
from tools.measure import Ratio, Series
from tools.toolchain import Command, ToolError, header, row, run

LOW, DEFAULT = 1.05, 2
ROUNDS, REQUESTS = 100, 12_000
# The throughput may fall by this much more than the slowdown says.
TOLERANCE = 0.02
SECONDS, LEAST_SHARE_OF_GAIN = 20, 0.9
ALL_TESTS = "set,get,incr,lpush,rpop,sadd,hset,spop,zadd,zpopmin,mset"
LATENCIES = "p50_latency_ms", "p99_latency_ms", "max_latency_ms"


@dataclass(frozen=True)
class _Redis:
    process: int
    socket: Path

    def load(self, requests: int, tests: str = ALL_TESTS) -> dict[str, str]:
        """Return the benchmark's figures for the first test, once Redis confirms every request."""
        run(["redis-cli", "-s", self.socket, "config", "resetstat"])
        options = "-s", str(self.socket), "-t", tests, "-r", "10000", "-n", str(requests), "--csv"
        rows = list(csv.DictReader(run(["redis-benchmark", *options]).stdout.splitlines()))
        info = run(["redis-cli", "-s", self.socket, "info", "commandstats"]).stdout
        counts = re.findall(r"cmdstat_(\w+):calls=(\d+).*rejected_calls=0,failed_calls=0", info)
        served = sum(int(calls) for command, calls in counts if command in tests.split(","))
        if served != requests * len(rows):
            raise ToolError(f"Redis has served {served:,} requests of {requests * len(rows):,}")
        return rows[0]


@contextmanager
def _serving(command: Command) -> Iterator[_Redis]:
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        options = "--port", "0", "--unixsocket", str(socket), "--save", "", "--dir", folder
        with recorder.running([*command, *options]) as process:
            recorder.await_start(process, socket.exists)
            yield _Redis(process.pid, socket)


def _attach(args: Namespace, redis: _Redis, slowdown: float) -> Command:
    profile = SCRATCH / f"redis-{slowdown}.prof"
    return recorder.attach(args, redis.process, profile, f"--slowdown={slowdown}")


def _load_beside(redis: _Redis, process: "Popen[str] | None") -> dict[str, str]:
    """Wake a recorder for one round, and suspend it again."""
    if process is None:
        return redis.load(REQUESTS, "set")
    process.send_signal(signal.SIGCONT)
    figures = redis.load(REQUESTS, "set")
    process.send_signal(signal.SIGTSTP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    if process.poll() is not None:
        raise ToolError("the recorder has ended")
    return figures


def loss(_: list[Subject], args: Namespace) -> Iterator[bool]:
    """The machine's speed swings, so the recorders take turns of a fraction of a second."""
    build = Builder(PROGRAMS["redis"], frozen_sprofile(args.plugin)).for_profiling()
    rounds: dict[float, list[dict[str, str]]] = {it: [] for it in (1, 1.02, LOW, DEFAULT)}
    with _serving([build.binary]) as redis, ExitStack() as stack:
        recorders = {}
        for slowdown in list(rounds)[1:]:
            process = stack.enter_context(recorder.running(_attach(args, redis, slowdown)))
            stack.callback(process.send_signal, signal.SIGCONT)
            redis.load(5 * REQUESTS, "set")
            _load_beside(redis, process)
            recorders[slowdown] = process
        for _turn in range(ROUNDS):
            for slowdown in random.sample(list(rounds), len(rounds)):
                rounds[slowdown].append(_load_beside(redis, recorders.get(slowdown)))

    header("Slowdown", "Requests a second", "Change", "Median, ms", "99th percentile", "Worst")
    plain = Series(float(it["rps"]) for it in rounds[1])
    for slowdown, loads in rounds.items():
        rate, *latencies = (Series(float(it[key]) for it in loads) for key in ("rps", *LATENCIES))
        change = Ratio.of(rate.over(plain).values)
        row(slowdown, f"{rate.median:,.0f}", change, *(f"{it.median:.2f}" for it in latencies))
        yield exp(change.mean) >= 1 / slowdown - TOLERANCE


def _instructions(build: Build) -> int:
    def work(valgrind: list[str]) -> None:
        with _serving([*valgrind, build.binary]) as redis:
            redis.load(20_000)

    return measure.instructions(work)


def gain(_: list[Subject], args: Namespace) -> Iterator[bool]:
    builder = Builder(PROGRAMS["redis"], frozen_sprofile(args.plugin))
    plain, gains = _instructions(builder.of_kind("plain")), {}
    header("Slowdown", "Samples", "Error", f"Instructions, against {plain / 1e6:,.1f} M")
    for slowdown in LOW, DEFAULT:
        server = _serving([builder.for_profiling().binary])
        with server as redis, recorder.recording(_attach(args, redis, slowdown)) as recording:
            end = time.monotonic() + SECONDS
            while time.monotonic() < end:
                redis.load(10_000)
        step = builder.with_profile(SCRATCH / f"redis-{slowdown}.prof")
        count = _instructions(builder.build(step))
        gains[slowdown] = 1 - count / plain
        result = f"{count / 1e6:,.1f} M ({-gains[slowdown]:+.1%})"
        row(slowdown, f"{recording.samples:,.0f}", f"{recording.error_percent}%", result)
    yield gains[LOW] >= LEAST_SHARE_OF_GAIN * gains[DEFAULT] > 0
