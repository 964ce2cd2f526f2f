"""The comparisons besides that of `jobs.py`, printed as the Markdown tables of docs/gain.md."""

from collections.abc import Callable, Sequence

from tools.gain import clock, counts
from tools.gain.builds import Build, Builder
from tools.gain.markdown import change, groups, header, row
from tools.gain.programs import TRAINED

BUILDS: dict[str, Callable[[Builder], Build]] = {
    "plain": Builder.plain,
    "LLVM's pass": Builder.llvms_pass,
    "sprof": Builder.sprof,
    "instrumented": Builder.instrumented,
}
RIVALS = [name for name in BUILDS if name != "sprof"]


def _instructions(builder: Builder, build: Build) -> int:
    return counts.checked(build, builder.plain(), TRAINED).instructions


def _costs(builder: Builder, build: Build) -> list[int]:
    of = counts.checked(build, builder.plain(), TRAINED, counts.full)
    return [of.instructions, of.taken_branches, of.cache_misses, counts.code_bytes(build.binary)]


def _share(plain: int, ours: int, theirs: int) -> str:
    return f"{(plain - ours) / (plain - theirs):.0%}" if theirs < plain else "no gain to share"


_COSTS = ("Instructions", "Taken branches", "I1 misses", "Code")


def figures(builders: Sequence[Builder]) -> None:
    header("Program", "Build", *_COSTS, "Share of instrumented PGO's gain")
    for builder in builders:
        rows = [_costs(builder, make(builder)) for make in BUILDS.values()]
        for index, (name, costs) in enumerate(zip(BUILDS, rows, strict=True)):
            instructions, taken, misses, code = costs
            is_sampled = 0 < index < len(BUILDS) - 1
            row(
                "" if index else builder.program.name,
                name,
                f"{instructions / 1e6:,.1f} M",
                f"{taken / 1e6:,.1f} M",
                f"{misses / 1e3:,.0f} k",
                f"{code / 1e3:,.0f} kB",
                _share(rows[0][0], instructions, rows[-1][0]) if is_sampled else "",
            )
    header("Programs", "sprof against", *_COSTS)
    for label, group in groups(builders).items():
        ours = [_costs(it, BUILDS["sprof"](it)) for it in group]
        for name in RIVALS:
            theirs = [_costs(it, BUILDS[name](it)) for it in group]
            pairs = list(zip(ours, theirs, strict=True))
            row(label, name, *(change(a[i] / b[i] for a, b in pairs) for i in range(len(_COSTS))))


def times(
    builders: Sequence[Builder], rivals: Sequence[str], rounds: int, *, untrained: bool
) -> None:
    header("sprof's CPU time in", *(f"against {name}" for name in rivals))
    trained = {}
    for builder in builders:
        ours, theirs = builder.sprof(), [BUILDS[name](builder) for name in rivals]
        for job in builder.program.jobs if untrained else [TRAINED]:
            ratios = [clock.compare(ours, it, job, rounds) for it in theirs]
            row(f"{builder.program.name} {job}", *map(str, ratios))
            if job == TRAINED:
                trained[builder] = ratios
    for label, group in groups(builders).items():
        columns = zip(*(trained[it] for it in group), strict=True)
        row(f"{label}, {TRAINED}", *(str(clock.Ratio.geometric_mean(it)) for it in columns))


def compile_times(builders: Sequence[Builder]) -> None:
    header("CPU time of the optimized build", "sprof", "Instrumented", "Change")
    ratios = []
    for builder in builders:
        steps = builder.with_samples(builder.recorded()), builder.with_counts()
        ours, theirs = clock.compile_seconds(builder, steps)
        ratios.append(ours / theirs)
        row(builder.program.name, f"{ours:.1f} s", f"{theirs:.1f} s", change(ratios[-1:]))
    row("all", "", "", change(ratios))


def stale(builders: Sequence[Builder]) -> None:
    header("Program", "sprof", "Share of its gain", "Instrumented", "Share of its gain")
    for builder in (it for it in builders if it.program.fetch_older):
        pairs = (
            (builder.sprof(is_stale=True), builder.sprof()),
            (builder.instrumented(is_stale=True), builder.instrumented()),
        )
        cells = []
        plain = _instructions(builder, builder.plain())
        for pair in pairs:
            old, fresh = (_instructions(builder, build) for build in pair)
            cells += [f"{old / 1e6:,.1f} M", _share(plain, old, fresh)]
        row(builder.program.name, *cells)


def settings(builders: Sequence[Builder], names: Sequence[str]) -> None:
    header("Without", *(it.program.name for it in builders), "Mean", "Code")
    whole = [it.sprof() for it in builders]
    for name in names:
        builds = [it.sprof(f"no-{name}") for it in builders]
        rows = list(zip(builders, builds, whole, strict=True))
        ratios = [_instructions(it, a) / _instructions(it, b) for it, a, b in rows]
        code = [counts.code_bytes(a.binary) / counts.code_bytes(b.binary) for _, a, b in rows]
        row(f"`{name}`", *(change([it]) for it in ratios), change(ratios), change(code))


def tests(builders: Sequence[Builder]) -> None:
    header("Program", "Its own tests, as sprof built it")
    for builder in builders:
        if script := builder.program.tests:
            builder.test(script)
            row(builder.program.name, "pass")
