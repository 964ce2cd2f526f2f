"""The recorded counts of two functions that are called equally often, one far dearer."""

import itertools
from pathlib import Path

from tools.bench.measure import Series
from tools.real.programs import KIND_FLAGS
from tools.recording.recorder import PROGRAMS, head_counts, record
from tools.toolchain import llvm, run

SOURCE = PROGRAMS / "unequal.c"
CALLS = 10_000_000
MAX_FACTOR = 1.25
LEAST_SHARE_WITHIN = 0.9


def measure(sprofile: Path, runs: int, scratch: Path) -> bool:
    binary, profile = scratch / "unequal", scratch / "unequal.prof"
    run([llvm("clang"), *KIND_FLAGS["line"], "-pthread", SOURCE, "-o", binary])
    print(f"{'':18} {'dear over cheap':22} {'within 1.25':12} dear over the true count")
    is_met = True
    for dear, order in itertools.product(("longer", "slower", "farther"), ("mixed", "apart")):
        counts = []
        for _ in range(runs):
            record(sprofile, profile, [binary, dear, order, str(CALLS)])
            counts.append(head_counts(profile))
        ratios = tuple(count.get(dear, 0) / count.get("cheap", 1) for count in counts)
        truth = Series(tuple(count.get(dear, 0) / CALLS for count in counts))
        within = sum(1 / MAX_FACTOR <= value <= MAX_FACTOR for value in ratios)
        row = f"{f'{dear}, {order}':18} {f'{Series(ratios):.2f}':22} {f'{within} of {runs}':12}"
        print(f"{row} {truth:.2f}", flush=True)
        is_met &= within >= LEAST_SHARE_WITHIN * runs
    return is_met
