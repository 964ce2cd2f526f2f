"""How right the recorded counts are, and whether the stated error covers their differences."""

import itertools
import math
import re
import timeit
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from tools import measure
from tools.bench.record import recorder
from tools.bench.record.recorder import SCRATCH, Recording, record, repeated
from tools.corpus.profiled import Subject
from tools.measure import Series
from tools.toolchain import Command, header, llvm, row, run

SECONDS = 10
LEAST_OVERLAP_PERCENT = 95
RUNS_IN_A_PAIR = 4
LEAST_SHARE_WITHIN = 0.9
CALLS, MAX_FACTOR = 10_000_000, 1.25


def _record_blocks(
    args: Namespace, binary: Path, command: Command
) -> tuple[Recording, dict[int, int]]:
    """Each block is known by the address of the jump, call or return that ends it."""
    recording = record(args, command, f"--unsymbolized={SCRATCH}")
    code = run([llvm("llvm-objdump"), "-d", "-j", ".text", "--no-show-raw-insn", binary]).stdout
    ends = [int(it, 16) for it in re.findall(r"(?m)^ *([0-9a-f]+):\s+(?:j|call|ret)", code)]
    changes = Counter(dict.fromkeys(ends, 0))
    ranges = (SCRATCH / f"{binary.name}.counts").read_text()
    for start, last, count in re.findall(r"(?m)^(\w+)-(\w+):(\d+)$", ranges):
        changes[int(start, 16)] += int(count)
        changes[int(last, 16) + 1] -= int(count)
    places = sorted(changes)
    levels = dict(zip(places, itertools.accumulate(changes[it] for it in places), strict=True))
    return recording, {end: levels[end] for end in ends}


def _overlap_percent(blocks: Mapping[int, int], others: Mapping[int, int]) -> float:
    return 100 * measure.overlap([(count, others[end]) for end, count in blocks.items()])


def exact(subjects: list[Subject], args: Namespace) -> Iterator[bool]:
    header("Profile", "Samples", "Overlap, %", "Error, %", "Over the exact sum")
    for subject in subjects:
        binary, stripped = recorder.built(subject), SCRATCH / "stripped"
        measure.strip_debug(binary, stripped)
        truth = measure.executions(measure.launch(subject.command(stripped)), stripped)
        command = subject.command(binary)
        # The default slowdown is 2.
        times = max(round(SECONDS / (2 * timeit.timeit(partial(run, command), number=1))), 1)
        runs = [_record_blocks(args, binary, repeated(command, times)) for _ in range(args.runs)]
        overlaps = Series(_overlap_percent(blocks, truth) for _, blocks in runs)
        samples = Series(it.samples for it, _ in runs)
        error = Series(it.error_percent for it, _ in runs)
        scale = Series(sum(it.values()) / sum(truth[end] for end in it) / times for _, it in runs)
        row(subject.name, f"{samples:,.0f}", f"{overlaps:.1f}", f"{error:.1f}", f"{scale:.2f}")
        yield overlaps.median >= LEAST_OVERLAP_PERCENT


def pairs(subjects: list[Subject], args: Namespace) -> Iterator[bool]:
    header("Program", "Pairs within their errors", "Difference, %", "Allowed, %")
    for subject in subjects:
        command = subject.command(binary := recorder.built(subject))
        with recorder.running(repeated(command, 10**6)):
            work = repeated(command, RUNS_IN_A_PAIR)
            runs = [_record_blocks(args, binary, work) for _ in range(max(args.runs, 2))]
        twos = list(itertools.combinations(runs, 2))
        differences = Series(100 - _overlap_percent(a, b) for (_, a), (_, b) in twos)
        allowed = Series(math.hypot(a.error_percent, b.error_percent) for (a, _), (b, _) in twos)
        within = sum(share <= 1 for share in differences.over(allowed).values)
        row(subject.name, f"{within} of {len(twos)}", f"{differences:.1f}", f"{allowed:.1f}")
        yield within >= LEAST_SHARE_WITHIN * len(twos)


def calls(_: list[Subject], args: Namespace) -> Iterator[bool]:
    binary = recorder.compiled(recorder.TEST_PROGRAMS / "unequal.c")

    def entry_counts(*scene: str) -> dict[str, int]:
        record(args, [binary, *scene, str(CALLS)])
        heads = re.findall(r"(?m)^(\S+):\d+:(\d+)$", recorder.PROFILE.read_text())
        return {name: int(count) for name, count in heads}

    header("Scene", "Dear over cheap", f"Within {MAX_FACTOR}", "Dear over the true count")
    for dear, order in itertools.product(("longer", "slower", "farther"), ("mixed", "apart")):
        counts = [entry_counts(dear, order) for _ in range(args.runs)]
        ratios = Series(count.get(dear, 0) / count.get("cheap", 1) for count in counts)
        truth = Series(count.get(dear, 0) / CALLS for count in counts)
        within = sum(1 / MAX_FACTOR <= ratio <= MAX_FACTOR for ratio in ratios.values)
        row(f"{dear}, {order}", f"{ratios:.2f}", f"{within} of {args.runs}", f"{truth:.2f}")
        yield within >= LEAST_SHARE_WITHIN * args.runs
