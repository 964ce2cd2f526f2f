"""The comparisons, printed as the Markdown tables of docs/gain.md."""

from collections.abc import Callable, Iterable, Sequence
from statistics import geometric_mean

from tools.gain import clock, counts
from tools.gain.builds import Build, Builder
from tools.gain.counts import Counts
from tools.toolchain import ToolError

BUILDS: dict[str, Callable[[Builder], Build]] = {
    "plain": Builder.plain,
    "LLVM's pass": lambda it: it.sampled(it.recorded(), "--mode=exact"),
    "sprof": lambda it: it.sampled(it.recorded()),
    "instrumented": Builder.instrumented,
}


def _row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def _header(*cells: str) -> None:
    print()
    _row(*cells)
    print("|---" * len(cells) + "|")


def _change(ratios: Iterable[float]) -> str:
    return f"{geometric_mean(ratios) - 1:+.1%}"


def _groups(builders: Sequence[Builder]) -> dict[str, list[Builder]]:
    groups = {"all": list(builders), "held out": [it for it in builders if it.program.is_held_out]}
    return {name: group for name, group in groups.items() if group}


def _checked(builder: Builder, build: Build, count: Callable[[Build], Counts]) -> Counts:
    if count(build).output != count(builder.plain()).output:
        raise ToolError(f"{build.binary} prints another result than the plain build")
    return count(build)


def _instructions(builder: Builder, build: Build) -> int:
    return _checked(builder, build, counts.quick).instructions


def _costs(builder: Builder, build: Build) -> list[int]:
    of = _checked(builder, build, counts.of)
    return [of.instructions, of.taken_branches, of.cache_misses, of.code_bytes]


def _share(plain: int, ours: int, theirs: int) -> str:
    return f"{(plain - ours) / (plain - theirs):.0%}" if theirs < plain else "no gain to share"


_COSTS = ("Instructions", "Taken branches", "I1 misses", "Code")


def figures(builders: Sequence[Builder]) -> None:
    _header("Program", "Build", *_COSTS, "Share of instrumented PGO's gain")
    for builder in builders:
        rows = [_costs(builder, make(builder)) for make in BUILDS.values()]
        for index, (name, row) in enumerate(zip(BUILDS, rows, strict=True)):
            instructions, taken, misses, code = row
            is_sampled = 0 < index < len(BUILDS) - 1
            _row(
                "" if index else builder.program.name,
                name,
                f"{instructions / 1e6:,.1f} M",
                f"{taken / 1e6:,.1f} M",
                f"{misses / 1e3:,.0f} k",
                f"{code / 1e3:,.0f} kB",
                _share(rows[0][0], instructions, rows[-1][0]) if is_sampled else "",
            )
    _header("Programs", "sprof against", *_COSTS)
    for label, group in _groups(builders).items():
        ours = [_costs(it, BUILDS["sprof"](it)) for it in group]
        for name in (it for it in BUILDS if it != "sprof"):
            theirs = [_costs(it, BUILDS[name](it)) for it in group]
            pairs = list(zip(ours, theirs, strict=True))
            _row(label, name, *(_change(a[i] / b[i] for a, b in pairs) for i in range(len(_COSTS))))


def times(builders: Sequence[Builder], rounds: int) -> None:
    *names, reference = BUILDS
    _header(f"CPU time against {reference}", *names)
    ratios = {}
    for builder in builders:
        builds = [make(builder) for make in BUILDS.values()]
        ratios[builder] = clock.against_last(builds, rounds)[:-1]
        _row(builder.program.name, *map(str, ratios[builder]))
    for label, group in _groups(builders).items():
        columns = zip(*(ratios[it] for it in group), strict=True)
        _row(label, *(str(clock.Ratio.geometric_mean(it)) for it in columns))


def compile_times(builders: Sequence[Builder]) -> None:
    _header("CPU time of the optimized build", "sprof", "Instrumented", "Change")
    ratios = []
    for builder in builders:
        steps = builder.with_samples(builder.recorded()), builder.with_counts()
        ours, theirs = clock.compile_seconds(builder, steps)
        ratios.append(ours / theirs)
        _row(builder.program.name, f"{ours:.1f} s", f"{theirs:.1f} s", _change(ratios[-1:]))
    _row("all", "", "", _change(ratios))


def stale(builders: Sequence[Builder]) -> None:
    _header("Program", "sprof", "Share of its gain", "Instrumented", "Share of its gain")
    for builder in (it for it in builders if it.program.fetch_older):
        pairs = (
            (builder.sampled(builder.recorded(is_older=True)), builder.sampled(builder.recorded())),
            (builder.instrumented(is_stale=True), builder.instrumented()),
        )
        cells = []
        plain = _instructions(builder, builder.plain())
        for pair in pairs:
            old, fresh = (_instructions(builder, build) for build in pair)
            cells += [f"{old / 1e6:,.1f} M", _share(plain, old, fresh)]
        _row(builder.program.name, *cells)


def settings(builders: Sequence[Builder], names: Sequence[str]) -> None:
    """The held-out programs stay out of this table, since settings are chosen by it."""
    tuned = [it for it in builders if not it.program.is_held_out]
    _header("Without", *(it.program.name for it in tuned), "Mean", "Code")
    whole = [it.sampled(it.recorded()) for it in tuned]
    for name in names:
        builds = [it.sampled(it.recorded(), f"--improvements=no-{name}") for it in tuned]
        rows = list(zip(tuned, builds, whole, strict=True))
        ratios = [_instructions(it, a) / _instructions(it, b) for it, a, b in rows]
        code = [counts.code_bytes(a.binary) / counts.code_bytes(b.binary) for _, a, b in rows]
        _row(f"`{name}`", *(_change([it]) for it in ratios), _change(ratios), _change(code))


def tests(builders: Sequence[Builder]) -> None:
    _header("Program", "Its own tests, as sprof built it")
    for builder in builders:
        builder.test()
        _row(builder.program.name, "pass")
