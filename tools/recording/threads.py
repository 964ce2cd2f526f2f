"""The rate of samples among very many threads, and in brief ones."""

from pathlib import Path

from tools.bench.measure import Series
from tools.real.programs import KIND_FLAGS
from tools.recording.recorder import record
from tools.toolchain import llvm, run

SOURCE = Path(__file__).with_name("crowd.c")
SECONDS = 3
LEAST_SHARE = 0.5
ALONE = "one thread"
# The threads that sleep, those that work, and the microseconds for which those live.
SCENES = {
    ALONE: (0, 1, 0),
    "2,000 more asleep": (2000, 1, 0),
    "200 busy": (0, 200, 0),
    "each lives 1 ms": (0, 1, 1000),
}


def measure(sprofile: Path, runs: int, scratch: Path) -> bool:
    binary = scratch / "crowd"
    run([llvm("clang"), *KIND_FLAGS["line"], "-pthread", SOURCE, "-o", binary])

    def rate(scene: tuple[int, int, int]) -> float:
        command = [str(word) for word in (binary, SECONDS, *scene)]
        recording = record(sprofile, scratch / "crowd.prof", command)
        return recording.samples / recording.program_seconds

    rounds = [{name: rate(scene) for name, scene in SCENES.items()} for _ in range(runs)]
    rates = {name: Series(tuple(rates[name] for rates in rounds)) for name in SCENES}
    print(f"{'':18} samples a second")
    for name, series in rates.items():
        print(f"{name:18} {series:.0f}")
    return all(series.median >= LEAST_SHARE * rates[ALONE].median for series in rates.values())
