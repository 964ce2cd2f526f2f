"""How far the recorded counts of blocks overlap the exact counts of the same binary."""

import re
import statistics
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from tools.bench.measure import Series
from tools.quality import cache, workloads
from tools.real.programs import Subject
from tools.recording import builds
from tools.recording.recorder import record, repeated
from tools.toolchain import llvm, run

SECONDS = 10
LEAST_OVERLAP = 95
_CALLGRIND = (
    *("valgrind", "--tool=callgrind", "--callgrind-out-file=counts", "--skip-plt=no"),
    *("--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no"),
)


def measure(subjects: Sequence[Subject], sprofile: Path, runs: int, scratch: Path) -> bool:
    print(
        f"{'':8} {'seconds':8} {'samples':8} {'overlap, %':22} {'error, %':18} over the exact sum"
    )
    rows = [_row(subject, sprofile, runs, scratch) for subject in subjects]
    return all(rows)


def _row(subject: Subject, sprofile: Path, runs: int, scratch: Path) -> bool:
    binary = builds.to_be_recorded(subject, "line")
    command = workloads.command(subject, binary, workloads.TRAINING_SEED)
    ends = block_ends(binary)
    exact = exact_counts(_callgrind(binary, command), binary.name, ends)
    start = time.perf_counter()
    run(command)
    # The default slowdown is 2.
    times = max(round(SECONDS / (2 * (time.perf_counter() - start))), 1)

    recordings, overlaps, scales = [], [], []
    for _ in range(runs):
        options = ("--unsymbolized", scratch)
        recording = record(sprofile, scratch / "accuracy.prof", repeated(command, times), *options)
        counts = recorded_counts(scratch / f"{binary.name}.counts", ends)
        overlaps.append(overlap(exact, counts))
        recordings.append(recording)
        scales.append(sum(counts.values()) / sum(exact.values()) / times)
    result, scale = Series(tuple(overlaps)), Series(tuple(scales))
    error = Series(tuple(it.sampling_error_percent for it in recordings))
    seconds = statistics.median(it.program_seconds for it in recordings)
    samples = statistics.median(it.samples for it in recordings)
    row = f"{subject.program.name:8} {seconds:<8.1f} {samples:<8,.0f} {f'{result:.1f}':22}"
    print(f"{row} {f'{error:.1f}':18} {scale:.2f}", flush=True)
    return result.median >= LEAST_OVERLAP


def _callgrind(binary: Path, command: Sequence[str]) -> Path:
    def fill(folder: Path) -> None:
        # Older versions of Valgrind give up on DWARF 5.
        run([llvm("llvm-strip"), "--strip-debug", binary, "-o", folder / binary.name])
        run([*_CALLGRIND, folder / binary.name, *command[1:]], folder)

    return cache.folder("recording-exact", (cache.file_digest(binary), command), fill) / "counts"


def block_ends(binary: Path) -> list[int]:
    """The addresses of the jumps, calls and returns, each of which stands for its block."""
    code = run([llvm("llvm-objdump"), "-d", "-j", ".text", "--no-show-raw-insn", binary]).stdout
    ends = re.findall(r"^ *([0-9a-f]+):\s+(?:j|call|ret)", code, re.MULTILINE)
    return [int(address, 16) for address in ends]


def exact_counts(callgrind_output: Path, name: str, addresses: Sequence[int]) -> dict[int, int]:
    counts: Counter[int] = Counter()
    is_in_binary = follows_call = False
    for line in callgrind_output.read_text().splitlines():
        if line.startswith("ob="):
            is_in_binary = line.endswith(f"/{name}")
        elif line.startswith("0x") and is_in_binary and not follows_call:
            address, count = line.split()
            counts[int(address, 16)] += int(count)
        # The line after a call has the cost of the callee.
        follows_call = line.startswith("calls=")
    return {address: counts[address] for address in addresses}


def recorded_counts(unsymbolized: Path, addresses: Sequence[int]) -> dict[int, int]:
    changes = Counter(dict.fromkeys(addresses, 0))
    for start, last, count in re.findall(r"^(\w+)-(\w+):(\d+)$", unsymbolized.read_text(), re.M):
        changes[int(start, 16)] += int(count)
        changes[int(last, 16) + 1] -= int(count)
    places = sorted(changes)
    levels = dict(zip(places, accumulate(changes[place] for place in places), strict=True))
    return {address: levels[address] for address in addresses}


def overlap(first: Mapping[int, int], second: Mapping[int, int]) -> float:
    """The sum of the smaller of each block's two shares, in percent."""
    totals = sum(first.values()), sum(second.values())
    return 100 * sum(min(first[key] / totals[0], second[key] / totals[1]) for key in first)
