"""What a running Redis or Valkey loses while the recorder is attached to it."""

import csv
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.bench.measure import Series
from tools.toolchain import ToolError, run

SLOWDOWNS = (1.02, 1.05, 2)
REQUESTS = 150_000
LATENCIES = ("p50_latency_ms", "p99_latency_ms", "max_latency_ms")
# The throughput may fall by this much more than the slowdown says.
TOLERANCE = 0.02


def measure(server: Path, sprofile: Path, runs: int, scratch: Path) -> bool:
    rounds: dict[float, list[dict[str, float]]] = {slowdown: [] for slowdown in (1, *SLOWDOWNS)}
    with _serving(server) as (process, socket):
        _benchmark(socket)
        for _ in range(runs):
            rounds[1].append(_benchmark(socket))
            for slowdown in SLOWDOWNS:
                with _attached(sprofile, process, slowdown, scratch / "server.prof"):
                    rounds[slowdown].append(_benchmark(socket))

    print(f"{'slowdown':10} {'throughput':24} latency in ms: median, 99th percentile, worst")
    plain, is_met = Series(tuple(result["rps"] for result in rounds[1])), True
    for slowdown, results in rounds.items():
        throughput = Series(tuple(result["rps"] for result in results)).over(plain)
        latencies = (Series(tuple(result[name] for result in results)) for name in LATENCIES)
        shown = "  ".join(f"{latency:.2f}" for latency in latencies)
        print(f"{slowdown:<10} {f'{throughput:.3f}':24} {shown}")
        is_met &= throughput.median >= 1 / slowdown - TOLERANCE
    return is_met


@contextmanager
def _serving(server: Path) -> Iterator[tuple[int, Path]]:
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        options = ("--port", "0", "--unixsocket", str(socket), "--save", "")
        with subprocess.Popen([server.resolve(), *options], stdout=subprocess.DEVNULL) as process:
            try:
                while not socket.exists():
                    if process.poll() is not None:
                        raise ToolError(f"{server} did not start")
                    time.sleep(0.05)
                yield process.pid, socket
            finally:
                process.terminate()


@contextmanager
def _attached(sprofile: Path, process: int, slowdown: float, profile: Path) -> Iterator[None]:
    options = ("--pid", str(process), "--slowdown", str(slowdown), "-o", str(profile))
    with subprocess.Popen([sprofile, "record", *options], stderr=subprocess.PIPE) as recorder:
        try:
            yield
        finally:
            recorder.terminate()
        messages = recorder.communicate()[1].decode()
    if "recorded:" not in messages:
        raise ToolError(f"the server was not recorded\n{messages}")


def _benchmark(socket: Path) -> dict[str, float]:
    """`redis-benchmark` fails if a request gets an error, and never ends if one gets no reply."""
    options = ("-s", str(socket), "-t", "set", "-r", "100000", "-n", str(REQUESTS), "--csv")
    [row] = csv.DictReader(run(["redis-benchmark", *options]).stdout.splitlines())
    return {name: float(row[name]) for name in ("rps", *LATENCIES)}
