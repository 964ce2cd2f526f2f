"""What a running Redis loses while the recorder is attached, and what that profile is worth."""

import math
import os
import random
import re
import signal
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tools.bench.measure import Series
from tools.recording import redis
from tools.toolchain import Command, ToolError, llvm, run

LOW, DEFAULT = 1.05, 2
SLOWDOWNS = (1.02, LOW, DEFAULT)
SECONDS = 20
ROUNDS, REQUESTS = 100, 12_000
# The throughput may fall by this much more than the slowdown says.
TOLERANCE = 0.02
LEAST_SHARE_OF_GAIN = 0.9


def measure_loss(plugin: Path, scratch: Path) -> bool:
    """The machine's speed swings, so recorders are woken in turn for a fraction of a second."""
    rounds: dict[float, list[redis.Load]] = {slowdown: [] for slowdown in (1, *SLOWDOWNS)}
    with redis.serving([redis.build(plugin)]) as server, ExitStack() as stack:
        recorders: dict[float, subprocess.Popen[bytes]] = {}
        for slowdown in SLOWDOWNS:
            attachment = _attached(plugin, server, slowdown, scratch / f"server-{slowdown}.prof")
            recorders[slowdown] = stack.enter_context(attachment)
            server.load(REQUESTS, "set", seconds=1)
            _suspend(recorders[slowdown])
        for _ in range(ROUNDS):
            for slowdown in random.sample(list(rounds), len(rounds)):
                if recorder := recorders.get(slowdown):
                    recorder.send_signal(signal.SIGCONT)
                rounds[slowdown].append(server.load(REQUESTS, "set"))
                if recorder:
                    _suspend(recorder)

    plain = Series(tuple(load.requests_a_second for load in rounds[1]))
    print(f"Unrecorded, it serves {plain:,.0f} requests a second.")
    print("slowdown  throughput, with its 95% interval  median, 99th percentile, worst in ms")
    rows = [_row(slowdown, loads, plain) for slowdown, loads in rounds.items()]
    return all(rows)


def _suspend(recorder: subprocess.Popen[bytes]) -> None:
    recorder.send_signal(signal.SIGTSTP)
    os.waitid(os.P_PID, recorder.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


def _row(slowdown: float, loads: Sequence[redis.Load], plain: Series) -> bool:
    ratios = Series(tuple(load.requests_a_second for load in loads)).over(plain)
    logarithms = [math.log(ratio) for ratio in ratios.values]
    mean, margin = statistics.mean(logarithms), 2 * statistics.stdev(logarithms) / math.sqrt(ROUNDS)
    low, throughput, high = (math.exp(mean + it) for it in (-margin, 0, margin))
    latencies = zip(*((it.median, it.percentile_99, it.worst) for it in loads), strict=True)
    shown = "  ".join(f"{statistics.median(latency):.2f}" for latency in latencies)
    print(f"{slowdown:<9} {f'{throughput:.3f} ({low:.3f} to {high:.3f})':34} {shown}")
    return throughput >= 1 / slowdown - TOLERANCE


def measure_gain(plugin: Path, scratch: Path) -> bool:
    profiles = record_profiles(plugin, scratch)
    return compare_builds(plugin, profiles, scratch)


def record_profiles(plugin: Path, scratch: Path) -> dict[float, Path]:
    profiles = {slowdown: scratch / f"redis-{slowdown}.prof" for slowdown in (LOW, DEFAULT)}
    with redis.serving([redis.build(plugin)]) as server:
        for slowdown, profile in profiles.items():
            with _attached(plugin, server, slowdown, profile):
                server.load(10_000, seconds=SECONDS)
            print(profile.read_text().splitlines()[-1], flush=True)
    return profiles


def compare_builds(plugin: Path, profiles: dict[float, Path], scratch: Path) -> bool:
    plain, gains = _instructions(redis.build(plugin), scratch), {}
    print(f"{'plain':10} {plain:,} instructions")
    for slowdown, profile in profiles.items():
        count = _instructions(redis.build(plugin, profile), scratch)
        gains[slowdown] = 1 - count / plain
        print(f"{slowdown:<10} {count:,} instructions, {gains[slowdown]:.1%} fewer", flush=True)
    return gains[LOW] >= LEAST_SHARE_OF_GAIN * gains[DEFAULT] > 0


def _instructions(binary: Path, scratch: Path) -> int:
    # Older versions of Valgrind give up on DWARF 5.
    stripped, counts = scratch / "redis-server", scratch / "redis.counts"
    run([llvm("llvm-strip"), "--strip-debug", binary, "-o", stripped])
    options = ("-q", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts}")
    with redis.serving(["valgrind", *options, stripped]) as server:
        server.load(20_000)
    return int(re.findall(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)[0])


@contextmanager
def _attached(
    plugin: Path, server: redis.Server, slowdown: float, profile: Path
) -> Iterator[subprocess.Popen[bytes]]:
    options = ("--pid", str(server.process), "--slowdown", str(slowdown), "-o", str(profile))
    command: Command = [plugin.with_name("sprofile"), "record", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as recorder:
        try:
            yield recorder
        finally:
            recorder.terminate()
            recorder.send_signal(signal.SIGCONT)
        messages = recorder.communicate()[1].decode()
    if "recorded:" not in messages:
        raise ToolError(f"the server was not recorded\n{messages}")
