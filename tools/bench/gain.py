"""Compare real programs as sprof and other kinds of build optimize them.

  jobs     the instructions of every job, and the code size. Fails if a job of sprof's build takes
           over 3% more instructions than the baseline's
  time     the CPU time of the trained jobs
  compile  the CPU time of the last build
  tests    the programs' own tests, on sprof's build

target/kept/PROGRAM/KIND has the latest build of each kind, with a script for each job that was run:

    RUN='valgrind --tool=callgrind' sh target/kept/lua/sprof/trained.sh
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from tools import measure, store
from tools.corpus import inputs, sources
from tools.corpus.builds import KINDS, Build, Builder, Step, frozen_sprofile
from tools.corpus.programs import PROGRAMS, TRAINED, compilers
from tools.toolchain import ToolError, header, positive, row, run

LIMIT = 1.03
CODE = "*code*"
NAMES = dict.fromkeys(name for it in PROGRAMS.values() if it.group for name in (it.group, it.name))

Shares = dict[str, float]
"""One build over the baseline: the instructions of each job, and the size of the `CODE`."""


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    programs = f"groups or programs (default: core wider): {', '.join(NAMES)}"
    add("programs", nargs="*", default=["core", "wider"], metavar="PROGRAM", help=programs)
    add("--part", nargs="+", choices=PARTS, default=["jobs"], help="default: jobs")
    add("--builds", nargs="+", choices=KINDS, default=["sprof"], help="default: sprof")
    add("--baseline", choices=KINDS, default="plain", help="default: plain")
    add("--improvements", default="", metavar="LIST", help="for sprof, as in `sprofile build`")
    add("--lto", action="store_true", help="give every build ThinLTO")
    add("--recording", type=int, default=1, metavar="N", help="a new number records afresh")
    add("--later", action="store_true", help="build a later release, with the earlier's profile")
    gain = "fail `jobs` if sprof's trained jobs average more than this share (default: 100)"
    add("--trained-under", type=float, default=100, metavar="PERCENT", help=gain)
    add("--untrained", action="store_true", help="add the untrained jobs to `time`")
    add("--rounds", type=positive, default=10, help="of `time`, each 1.5 s or more (default: 10)")


def main(args: Namespace) -> bool:
    if unknown := set(args.programs) - set(NAMES):
        raise ToolError(f"no program or group is called {min(unknown)}; --help lists them")
    chosen = (it for it in PROGRAMS.values() if {it.name, it.group} & set(args.programs))
    sprofile = frozen_sprofile(args.plugin)
    builders = [Builder(it, sprofile, args.improvements, args.recording, args.lto) for it in chosen]
    if args.later:
        builders = [
            replace(b, program=b.program.later_release(), earlier=b.program) for b in builders
        ]
    verdicts = [PARTS[part](builders, args) for part in args.part]
    return all(verdicts)


def _groups(builders: Sequence[Builder]) -> dict[str, list[Builder]]:
    """The sets of programs that get a mean, each named with its size."""
    names = dict.fromkeys(it.program.group for it in builders)
    groups = {name: [it for it in builders if it.program.group == name] for name in names}
    groups |= {"all": list(builders)} if len(groups) > 1 else {}
    return {f"{name} ({len(group)})": group for name, group in groups.items()}


def _counted(build: Build, job: str) -> tuple[int, str]:
    """Return the instructions, and a digest of the output. An unchanged program is not rerun."""

    def count(folder: Path) -> tuple[int, str]:
        output = folder / "output"
        instructions = measure.instructions(build.job(job, str(output)), build.program.spins_in)
        if not output.stat().st_size:
            raise ToolError(f"the job {job} of {build.tree} printed nothing")
        printed = store.digest(output)
        output.unlink()
        return instructions, printed

    made_of = build.binary, build.program.jobs[job], str(inputs.folder())
    instructions, printed = store.kept_value(f"{build.program.name}/counts/{job}", count, *made_of)
    return instructions, printed


def _shares(build: Build, baseline: Build) -> Shares:
    shares = {}
    for job in build.program.jobs:
        (ours, printed), (theirs, expected) = _counted(build, job), _counted(baseline, job)
        if printed != expected:
            raise ToolError(f"the job {job} prints otherwise in {build.tree} than {baseline.tree}")
        shares[job] = ours / theirs
    return shares | {CODE: measure.code_bytes(build.binary) / measure.code_bytes(baseline.binary)}


def _summary(results: dict[str, Shares]) -> tuple[float, float, str]:
    """Return the mean of the trained jobs, the worst job, and the cells that show them."""
    trained, code = (geometric_mean(it[key] for it in results.values()) for key in (TRAINED, CODE))
    worst, name = max(
        (share, f"{program} {job}")
        for program, shares in results.items()
        for job, share in shares.items()
        if job != CODE
    )
    return trained, worst, f"{trained:.1%} | {worst:.1%} ({name}) | {code:.1%}"


def jobs(builders: Sequence[Builder], args: Namespace) -> bool:
    def compare(builder: Builder) -> tuple[Build, dict[str, Shares]]:
        baseline = builder.of_kind(args.baseline)
        return baseline, {kind: _shares(builder.of_kind(kind), baseline) for kind in args.builds}

    header("Program", "Job", args.baseline, *args.builds)
    results: dict[str, dict[str, Shares]] = {}
    for baseline, shares in args.pool.map(compare, builders):
        results[name := baseline.program.name] = shares
        sizes = {job: f"{_counted(baseline, job)[0] / 1e6:,.1f} M" for job in baseline.program.jobs}
        sizes[CODE] = f"{measure.code_bytes(baseline.binary) / 1e3:,.0f} kB"
        for job, size in sizes.items():
            row(name, job, size, *(f"{it[job]:.1%}" for it in shares.values()))
    header("Programs", "Build", "Mean of trained jobs", "Worst job", "Mean code")
    for label, group in _groups(builders).items():
        for kind in args.builds:
            names = [it.program.name for it in group]
            row(label, kind, _summary({name: results[name][kind] for name in names})[2])
    if "sprof" not in args.builds:
        return True
    trained, worst, _ = _summary({name: shares["sprof"] for name, shares in results.items()})
    if worst > LIMIT:
        print(f"FAILED: sprof's worst job is over {LIMIT:.0%}")
    # Without this check, a plugin that ignored the profile would pass.
    if trained > args.trained_under / 100:
        print(f"FAILED: the mean of sprof's trained jobs is over {args.trained_under:g}%")
    return worst <= LIMIT and bool(trained <= args.trained_under / 100)


def _paired(build: Build, baseline: Build, job: str, rounds: int) -> measure.Ratio:
    """Both run as fresh copies, so that a build can be its own control."""
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        copies = build.copy_to(Path(first)), baseline.copy_to(Path(second))
        return measure.paired(copies[0].job(job), copies[1].job(job), rounds)


def times(builders: Sequence[Builder], args: Namespace) -> bool:
    if args.rounds < measure.FEWEST_ROUNDS:
        raise ToolError(f"an interval needs at least {measure.FEWEST_ROUNDS} rounds")
    header(f"CPU time against {args.baseline}", *args.builds)
    ratios = {}
    for builder in builders:
        baseline, *builds = map(builder.of_kind, [args.baseline, *args.builds])
        for job in builder.program.jobs if args.untrained else [TRAINED]:
            cells = [_paired(it, baseline, job, args.rounds) for it in builds]
            ratios[builder.program, job] = cells
            row(f"{builder.program.name} {job}", *cells)
    for label, group in _groups(builders).items():
        columns = zip(*(ratios[it.program, TRAINED] for it in group), strict=True)
        row(f"{label}, {TRAINED}", *map(measure.Ratio.geometric_mean, columns))
    return True


def compile_times(builders: Sequence[Builder], args: Namespace) -> bool:
    def seconds(builder: Builder, step: Step) -> float:
        with TemporaryDirectory() as folder:
            build = Build(builder.program, Path(folder, "tree"))
            return measure.usage(partial(build.compile, step))[0]

    header("Program", "Build", "CPU time", args.baseline, "Change")
    for kind in args.builds:
        ratios = []
        for builder in builders:
            steps = KINDS[kind](builder), KINDS[args.baseline](builder)
            ours, theirs = measure.on_one_core([partial(seconds, builder, it) for it in steps])
            ratios.append(ours / theirs)
            cells = f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs - 1:+.1%}"
            row(builder.program.name, kind, *cells)
        row("all", kind, "", "", f"{geometric_mean(ratios) - 1:+.1%}")
    return True


def tests(builders: Sequence[Builder], _: Namespace) -> bool:
    header("Program", "Its own tests, as sprof built it")
    for builder in (it for it in builders if it.program.tests):
        # Some tests compile, so they work on a copy.
        with TemporaryDirectory() as folder:
            build = builder.of_kind("sprof").copy_to(Path(folder))
            if source := builder.program.test_source:
                sources.fetch(source, build.tree / "suite")
            tools = {"SPROFILE": builder.sprofile, "PROFILE": str(builder.recorded())}
            run(["sh", build.script("tests", builder.program.tests)], env=compilers() | tools)
        row(builder.program.name, "pass")
    return True


PARTS = {"jobs": jobs, "time": times, "compile": compile_times, "tests": tests}
