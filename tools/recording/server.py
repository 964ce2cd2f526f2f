"""What a running Redis loses while the recorder is attached, and what that profile is worth."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.bench.measure import Series
from tools.recording import redis
from tools.toolchain import Command, ToolError, llvm, run

LOW, DEFAULT = 1.05, 2
SLOWDOWNS = (1.02, LOW, DEFAULT)
SECONDS = 20
# The throughput may fall by this much more than the slowdown says.
TOLERANCE = 0.02
LEAST_SHARE_OF_GAIN = 0.9


def measure_loss(plugin: Path, runs: int, scratch: Path) -> bool:
    """In short rounds, since the machine's speed drifts. Each pays for a new attachment."""
    rounds: dict[float, list[redis.Load]] = {slowdown: [] for slowdown in (1, *SLOWDOWNS)}
    with redis.serving([redis.build(plugin)]) as server:
        server.load(50_000, "set")
        for _ in range(runs):
            rounds[1].append(server.load(200_000, "set"))
            for slowdown in SLOWDOWNS:
                with _attached(plugin, server, slowdown, scratch / "server.prof"):
                    rounds[slowdown].append(server.load(200_000, "set"))

    print(f"{'slowdown':10} {'throughput':24} latency in ms: median, 99th percentile, worst")
    plain, is_met = Series(tuple(load.requests_a_second for load in rounds[1])), True
    for slowdown, loads in rounds.items():
        throughput = Series(tuple(load.requests_a_second for load in loads)).over(plain)
        latencies = zip(*((it.median, it.percentile_99, it.worst) for it in loads), strict=True)
        shown = "  ".join(f"{Series(latency):.2f}" for latency in latencies)
        print(f"{slowdown:<10} {f'{throughput:.3f}':24} {shown}")
        is_met &= throughput.median >= 1 / slowdown - TOLERANCE
    print(f"Unrecorded, it serves {plain:,.0f} requests a second.")
    return is_met


def measure_gain(plugin: Path, scratch: Path) -> bool:
    profiles = record_profiles(plugin, scratch)
    return compare_builds(plugin, profiles, scratch)


def record_profiles(plugin: Path, scratch: Path) -> dict[float, Path]:
    profiles = {slowdown: scratch / f"redis-{slowdown}.prof" for slowdown in (LOW, DEFAULT)}
    with redis.serving([redis.build(plugin)]) as server:
        for slowdown, profile in profiles.items():
            before = server.load(10_000, seconds=SECONDS / 4)
            with _attached(plugin, server, slowdown, profile):
                during = server.load(10_000, seconds=SECONDS)
            after = server.load(10_000, seconds=SECONDS / 4)
            ratios = (during.requests_a_second / it.requests_a_second for it in (before, after))
            shown = " and ".join(f"{ratio:.3f}" for ratio in ratios)
            print(f"At {slowdown}: {shown} of the throughput before and after")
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
def _attached(plugin: Path, server: redis.Server, slowdown: float, profile: Path) -> Iterator[None]:
    options = ("--pid", str(server.process), "--slowdown", str(slowdown), "-o", str(profile))
    command: Command = [plugin.with_name("sprofile"), "record", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as recorder:
        try:
            yield
        finally:
            recorder.terminate()
        messages = recorder.communicate()[1].decode()
    if "recorded:" not in messages:
        raise ToolError(f"the server was not recorded\n{messages}")
