"""The generated inputs of the benchmark, and what the plugin aims for on each."""

from dataclasses import dataclass

from tools.bench.workloads import Shape

GROWTH_LIMIT = 15
"""What ten times the input may multiply time and memory by."""


@dataclass(frozen=True)
class Goal:
    """How many times less than the built-in pass the plugin should need."""

    shape: Shape
    time: float = 1
    memory: float = 1
    quadratic_time: bool = False
    """Identical output rules out a faster algorithm, so the time may outgrow the limit."""


PRIORITIZED = (
    "-sample-profile-prioritized-inline",
    "-sample-profile-inline-limit-min=100000000",
    "-sample-profile-inline-limit-max=100000000",
)

GOALS = {
    "fleet-text": Goal(Shape("fleet", 200_000), time=12, memory=4),
    "fleet-extbinary": Goal(Shape("fleet", 200_000, encoding="extbinary"), time=4),
    "fleet-md5": Goal(Shape("fleet", 200_000, encoding="md5"), time=1.5),
    "fleet-compressed": Goal(Shape("fleet", 200_000, encoding="compressed"), time=1.5),
    "fleet-probe": Goal(Shape("fleet", 200_000, "probe", "extbinary"), time=5),
    "fleet-cs": Goal(Shape("fleet", 50_000, "cs", "extbinary"), time=6),
    "wide-cfg": Goal(Shape("wide-cfg", 50_000), time=10),
    "wide-cfg-inference": Goal(
        Shape("wide-cfg", 10_000, flags=("-sample-profile-use-profi",)), time=3, quadratic_time=True
    ),
    "deep-inline": Goal(Shape("deep-inline", 10_000, flags=PRIORITIZED), time=50),
    "stale": Goal(
        Shape("stale", 10_000, options=("--drift=0.5",), flags=("-salvage-stale-profile",)),
        memory=20,
        quadratic_time=True,
    ),
}
IMPROVED_INFERENCE = Goal(GOALS["wide-cfg-inference"].shape, time=20)
