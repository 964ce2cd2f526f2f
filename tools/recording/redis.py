"""Builds Redis, runs it on a socket of its own, and loads it with its own benchmark."""

import csv
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools import debian, takeover
from tools.quality import cache
from tools.toolchain import Command, ToolError, run

VERSION = "7.0.15"
TESTS = "set,get,incr,lpush,rpop,sadd,hset,spop,zadd,zpopmin,mset"


def build(plugin: Path, profile: Path | None = None) -> Path:
    """Without a profile, the server is one to be profiled, which has a plain build's code."""

    def fill(folder: Path) -> None:
        tree = folder / "tree"
        debian.unpack("redis", VERSION, "bookworm", tree)
        goal = ("--profile", profile, "--plugin", plugin) if profile else ()
        make = ("make", f"-j{len(os.sched_getaffinity(0))}", "MALLOC=libc", "DEBUG=")
        command: Command = [plugin.with_name("sprofile"), "build", *goal, *make, "redis-server"]
        log = run(command, tree / "src", takeover.LOGGING).stderr
        if profile and not takeover.loader_runs(log):
            raise ToolError("the plugin's loader did not run for Redis")
        shutil.copy(tree / "src/redis-server", folder)
        shutil.rmtree(tree)

    inputs = profile and (cache.file_digest(profile), cache.file_digest(plugin))
    return cache.folder("recording-redis", (VERSION, inputs), fill) / "redis-server"


@dataclass(frozen=True)
class Load:
    """Latencies are in milliseconds. The quantiles are the means over the benchmark's tests."""

    requests_a_second: float
    median: float
    percentile_99: float
    worst: float


@dataclass(frozen=True)
class Server:
    process: int
    socket: Path

    def ask(self, *words: str) -> str:
        return run(["redis-cli", "-s", self.socket, *words]).stdout

    def load(self, requests: int, tests: str = TESTS, seconds: float = 0) -> Load:
        """Send so many requests of each test, again and again until the seconds are over."""
        self.ask("config", "resetstat")
        options = ("-s", str(self.socket), "-t", tests, "-r", "10000", "-n", str(requests), "--csv")
        rows: list[dict[str, str]] = []
        end = time.monotonic() + seconds
        while not rows or time.monotonic() < end:
            rows += csv.DictReader(run(["redis-benchmark", *options]).stdout.splitlines())
        self._require_served(tests.split(","), requests * len(rows))

        def column(name: str) -> list[float]:
            return [float(row[name]) for row in rows]

        return Load(
            statistics.harmonic_mean(column("rps")),
            statistics.mean(column("p50_latency_ms")),
            statistics.mean(column("p99_latency_ms")),
            max(column("max_latency_ms")),
        )

    def _require_served(self, commands: Sequence[str], sent: int) -> None:
        """The benchmark has had all its replies, or it would not have ended."""
        pattern = r"cmdstat_(\w+):calls=(\d+).*rejected_calls=0,failed_calls=0"
        counts = re.findall(pattern, self.ask("info", "commandstats"))
        served = sum(int(calls) for command, calls in counts if command in commands)
        if served != sent:
            raise ToolError(f"Redis has served {served:,} requests of {sent:,}")


@contextmanager
def serving(command: Command) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        options = ("--port", "0", "--unixsocket", str(socket), "--save", "", "--dir", folder)
        with subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL) as process:
            try:
                while not socket.exists():
                    if process.poll() is not None:
                        raise ToolError("Redis did not start")
                    time.sleep(0.05)
                yield Server(process.pid, socket)
            finally:
                process.terminate()
