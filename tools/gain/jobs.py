"""The instructions of every job, trained or not, against those of the plain build."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from tools.gain import counts
from tools.gain.builds import Build, Builder
from tools.gain.markdown import groups, header, row
from tools.gain.programs import TRAINED

LIMIT = 1.03
"""No job of sprof's build may take more than this share of the plain build's instructions."""


@dataclass(frozen=True)
class Ratios:
    """One build of one program, over the plain build."""

    jobs: dict[str, float]
    code: float


def prepare(builders: Sequence[Builder]) -> None:
    """Makes all that a new plugin leaves valid, and tells nothing about the optimized builds."""
    header("Program", "Job", "Plain")
    for builder in builders:
        for job in builder.program.jobs:
            row(builder.program.name, job, _plain_instructions(builder, job))
        builder.recorded()


def compare(builders: Sequence[Builder], *, with_instrumented: bool) -> dict[Builder, Ratios]:
    """Prints the tables, and returns sprof's figures."""
    makers: dict[str, Callable[[Builder], Build]] = {"sprof": Builder.sprof}
    if with_instrumented:
        makers["instrumented"] = Builder.instrumented
    results: dict[str, dict[Builder, Ratios]] = {name: {} for name in makers}
    header("Program", "Job", "Plain", *makers)
    for builder in builders:
        for name, make in makers.items():
            results[name][builder] = _ratios(make(builder), builder.plain())
        _print_program(builder, [it[builder] for it in results.values()])
    header("Programs", "Build", "Mean of trained jobs", "Worst job", "Mean code")
    for label, group in groups(builders).items():
        for name, ratios in results.items():
            row(label, name, *_summary({it: ratios[it] for it in group}))
    return results["sprof"]


def none_is_slower(results: Mapping[Builder, Ratios]) -> bool:
    slower = {job: ratio for job, ratio in _by_job(results).items() if ratio > LIMIT}
    for job, ratio in slower.items():
        print(f"FAILED: {job} takes {ratio:.1%} of the plain build's instructions")
    return not slower


def gain_is_kept(results: Mapping[Builder, Ratios], percent: float) -> bool:
    """Without this, a plugin that ignored the profile would pass."""
    mean = _trained_mean(results)
    if mean > percent / 100:
        print(f"FAILED: the trained jobs take {mean:.1%} on average, which is over {percent:g}%")
    return mean <= percent / 100


def _trained_mean(results: Mapping[Builder, Ratios]) -> float:
    return geometric_mean(it.jobs[TRAINED] for it in results.values())


def _ratios(build: Build, plain: Build) -> Ratios:
    jobs = {
        job: counts.checked(build, plain, job).instructions / counts.quick(plain, job).instructions
        for job in build.program.jobs
    }
    return Ratios(jobs, counts.code_bytes(build.binary) / counts.code_bytes(plain.binary))


def _plain_instructions(builder: Builder, job: str) -> str:
    return f"{counts.quick(builder.plain(), job).instructions / 1e6:,.1f} M"


def _print_program(builder: Builder, builds: Sequence[Ratios]) -> None:
    name = builder.program.name
    for job in builder.program.jobs:
        row(name, job, _plain_instructions(builder, job), *(f"{it.jobs[job]:.1%}" for it in builds))
    size = counts.code_bytes(builder.plain().binary)
    row(name, "*code*", f"{size / 1e3:,.0f} kB", *(f"{it.code:.1%}" for it in builds))


def _by_job(results: Mapping[Builder, Ratios]) -> dict[str, float]:
    return {
        f"{builder.program.name} {job}": ratio
        for builder, ratios in results.items()
        for job, ratio in ratios.jobs.items()
    }


def _summary(results: Mapping[Builder, Ratios]) -> list[str]:
    worst, ratio = max(_by_job(results).items(), key=lambda it: it[1])
    code = geometric_mean(it.code for it in results.values())
    return [f"{_trained_mean(results):.1%}", f"{ratio:.1%} ({worst})", f"{code:.1%}"]
