"""How much of instrumented PGO's gain over -O2 a recorded profile yields."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.bench.measure import Series, alternate
from tools.quality import binaries, workloads
from tools.real.programs import Subject
from tools.recording import builds
from tools.recording.recorder import record, repeated
from tools.toolchain import ToolError, run

TRAINING_RUNS = 5
MAX_RECORDING_SECONDS = 60
LEAST_SHARE = 0.85
PLAIN, INSTRUMENTED = "-O2", "instrumented"


@dataclass(frozen=True)
class Speedup:
    """Over -O2."""

    instructions: float
    time: Series


def measure(
    subjects: Sequence[Subject], kinds: Sequence[str], plugin: Path, runs: int, scratch: Path
) -> bool:
    """Succeed if every kind of profile reaches the target in run time."""
    programs = [_build(subject, kinds, plugin, scratch) for subject in subjects]
    print(f"\n{'':20} {'instructions':>14} {'speedup':>8}   {'CPU seconds':26} speedup")
    results = [_compare(*pair, runs) for pair in zip(subjects, programs, strict=True)]

    print("\nGeometric means of the speedups, and the share of instrumented PGO's gain:")
    print(f"{'':20} {'instructions':18} time")
    best_instructions, best_time = _means(results, INSTRUMENTED)
    is_met = True
    for name in (INSTRUMENTED, *kinds):
        instructions, time = _means(results, name)
        shares = (instructions - 1) / (best_instructions - 1), (time - 1) / (best_time - 1)
        print(f"{name:20} {instructions:.3f} {shares[0]:5.0%}{'':7} {time:.3f} {shares[1]:5.0%}")
        is_met &= shares[1] >= LEAST_SHARE
    return is_met


def _build(subject: Subject, kinds: Sequence[str], plugin: Path, scratch: Path) -> dict[str, Path]:
    programs = {PLAIN: builds.plain(subject), INSTRUMENTED: builds.instrumented_pgo(subject)}
    for kind in kinds:
        binary = builds.to_be_recorded(subject, kind)
        profile = scratch / f"recorded-{subject.program.name}.{kind}.prof"
        command = workloads.command(subject, binary, workloads.TRAINING_SEED)
        options = ("--kind", kind, "--binary", str(binary))
        sprofile = plugin.with_name("sprofile")
        recording = record(sprofile, profile, repeated(command, TRAINING_RUNS), *options)
        print(
            f"{subject.program.name} {kind}: {recording.samples:,} samples of {TRAINING_RUNS} runs"
            f" in {recording.total_seconds:.0f} s, with symbolizing",
            flush=True,
        )
        if recording.total_seconds >= MAX_RECORDING_SECONDS:
            raise ToolError(f"the recording took over {MAX_RECORDING_SECONDS} s")
        programs[kind] = builds.sample_pgo(subject, kind, profile, plugin)
    return programs


def _compare(subject: Subject, programs: dict[str, Path], runs: int) -> dict[str, Speedup]:
    commands = [workloads.command(subject, p, workloads.TRIAL_SEED) for p in programs.values()]
    if len({run(command).stdout for command in commands}) != 1:
        raise ToolError(f"the builds of {subject.program.name} compute different results")
    counts = [binaries.events(subject, p, False)["instructions"] for p in programs.values()]
    times = [cost.seconds for cost in alternate(commands, runs)]
    speedups = {}
    for name, count, seconds in zip(programs, counts, times, strict=True):
        speedup = speedups[name] = Speedup(counts[0] / count, times[0].over(seconds))
        print(
            f"{f'{subject.program.name} {name}':20} {count:14,} {speedup.instructions:8.3f}"
            f"   {f'{seconds:.3f}':26} {speedup.time:.3f}",
            flush=True,
        )
    return speedups


def _means(results: Sequence[dict[str, Speedup]], name: str) -> tuple[float, float]:
    return (
        statistics.geometric_mean(result[name].instructions for result in results),
        statistics.geometric_mean(result[name].time.median for result in results),
    )
