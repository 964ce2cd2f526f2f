"""Measure the plugin against LLVM's built-in pass, after checking that their outputs are equal.

The two run alternately, and a run with no pass is subtracted from both. A ratio is the built-in
pass's cost over the plugin's, so higher is better. Figures are medians, with their range.
"""

import os
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from tools import measure, takeover
from tools.bench.loader.shapes import deep_inline, fleet, stale, wide_cfg
from tools.bench.loader.workloads import INFERENCE, Shape, Workload, real_workload
from tools.corpus import profiled
from tools.measure import Cost, Series, alternate
from tools.toolchain import EXACT, ToolError, clang_plugin_flags, llvm, positive, quoted, run

PRIORITIZED = (
    "-sample-profile-prioritized-inline",
    "-sample-profile-inline-limit-min=100000000",
    "-sample-profile-inline-limit-max=100000000",
)
SHAPES = {
    "fleet-text": Shape(fleet, 200_000),
    "fleet-extbinary": Shape(fleet, 200_000, encoding=("--extbinary",)),
    "fleet-md5": Shape(fleet, 200_000, encoding=("--extbinary", "--use-md5")),
    "fleet-compressed": Shape(fleet, 200_000, encoding=("--extbinary", "--compress-all-sections")),
    "fleet-probe": Shape(fleet, 200_000, "probe", ("--extbinary",)),
    "fleet-cs": Shape(fleet, 50_000, "cs", ("--extbinary",)),
    "wide-cfg": Shape(wide_cfg, 50_000),
    "wide-cfg-inference": Shape(wide_cfg, 10_000, flags=(INFERENCE,)),
    "deep-inline": Shape(deep_inline, 10_000, flags=PRIORITIZED),
    "stale": Shape(stale, 10_000, flags=("-salvage-stale-profile",)),
}
NO_OUTPUT = ("-disable-output", "-disable-verify")
SHORT_RUN_REPEATS = 5
"""How many times more runs a measurement gets when it takes only milliseconds."""

Lines = Iterator[str]


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("rows", nargs="*", default=["*"], help="names, or patterns like 'growth/*'")
    parser.add_argument("--list", action="store_true", help="only print the rows' names")
    parser.add_argument("--runs", type=positive, default=5, help="default: 5")
    parser.add_argument("--scale", type=float, default=1, help="factor on the generated sizes")
    profiled.add_options(parser)


def main(args: Namespace) -> bool:
    subjects = profiled.chosen_subjects(args)
    rows: dict[str, Callable[[Namespace], Lines]] = {
        **{name: partial(_large_input, shape) for name, shape in SHAPES.items()},
        "improved/wide-cfg-inference": _improved_inference,
        **{f"growth/{name}": partial(_growth, shape) for name, shape in SHAPES.items()},
        **{f"instructions/{it.name}": partial(_instructions, it) for it in subjects},
        "tiny": _tiny_compile,
        **{f"share/{it.name}": partial(_share_of_real, it) for it in subjects},
        **{f"share/{it}": partial(_share_of_generated, SHAPES[it]) for it in list(SHAPES)[:2]},
    }
    if unknown := [it for it in args.rows if not any(fnmatchcase(name, it) for name in rows)]:
        raise ToolError(f"no row matches {unknown[0]}; --list prints their names")
    for name in (name for name in rows if any(fnmatchcase(name, it) for it in args.rows)):
        print(name, *([] if args.list else rows[name](args)), sep="\n  ", flush=True)
    return True


def _require_equal_output(built_in: list[str], ours: list[str]) -> None:
    """This also warms the file cache for the runs that are timed."""
    expected = run([*built_in, "-S", "-o", "-"]).stdout
    if takeover.run_loader([*ours, "-S", "-o", "-"]).stdout != expected:
        raise ToolError(f"the plugin changes the output of {quoted(ours)}")


def _pass_costs(workload: Workload, plugin: Path, runs: int, mode: str = EXACT) -> list[Cost]:
    """Return the costs of both passes. Loading the plugin counts as part of its pass."""
    commands = workload.commands(plugin, mode)
    if mode == EXACT:
        _require_equal_output(*commands[1:])
    idle, *passes = alternate([[*command, *NO_OUTPUT] for command in commands], runs)
    return [cost.less(idle) for cost in passes]


def _ratio(unit: str, built_in: Series, ours: Series) -> str:
    costs = f"built-in {built_in.median:.3f} {unit}, plugin {ours.median:.3f} {unit}"
    return f"{costs}, ratio {built_in.over(ours):.2f}"


def _large_input(shape: Shape, args: Namespace) -> Lines:
    workload = shape.workload(args.scale)
    built_in, ours = _pass_costs(workload, args.plugin, args.runs)
    scan, idle = alternate([["wc", "-l", it] for it in (workload.profile, os.devnull)], args.runs)
    megabytes = workload.profile.stat().st_size / 2**20
    yield f"a profile of {megabytes:.1f} MB, which `wc -l` scans in {scan.less(idle).seconds:.3f} s"
    yield from map(_ratio, ("s", "MB"), built_in, ours)


def _improved_inference(args: Namespace) -> Lines:
    """The outputs differ by design. Property tests check that this solver's flow is sound."""
    workload, mode = SHAPES["wide-cfg-inference"].workload(args.scale), "-sprof-mode=improved"
    takeover.run_loader([*workload.commands(args.plugin, mode)[-1], *NO_OUTPUT])
    yield _ratio("s", *(it.seconds for it in _pass_costs(workload, args.plugin, args.runs, mode)))


def _growth(shape: Shape, args: Namespace) -> Lines:
    workloads = shape.workload(args.scale / 10), shape.workload(args.scale)
    commands = [[*it, *NO_OUTPUT] for each in workloads for it in each.commands(args.plugin)[::2]]
    costs = alternate(commands, args.runs * SHORT_RUN_REPEATS)
    small, large = costs[1].less(costs[0]), costs[3].less(costs[2])
    for unit, a, b in zip(("s", "MB"), small, large, strict=True):
        yield f"{a.median:.3f} to {b.median:.3f} {unit}, factor {b.over(a):.1f}"


def _instructions(subject: profiled.Subject, args: Namespace) -> Lines:
    workload, _, source = real_workload(subject)
    commands = workload.commands(args.plugin)
    _require_equal_output(*commands[1:])
    idle, *passes = (measure.instructions(measure.launch([*it, *NO_OUTPUT])) for it in commands)
    built_in, ours = ((count - idle) / 1e6 for count in passes)
    yield f"{source}: built-in {built_in:.1f} M, plugin {ours:.1f} M, ratio {built_in / ours:.2f}"


def _compiles(source: Path, profile: Path, plugin: Path) -> list[list[str]]:
    clang = [llvm("clang"), "-O2", "-gline-tables-only", f"-fprofile-sample-use={profile}"]
    clang += ["-c", str(source)]
    return [clang, [*clang, *clang_plugin_flags(plugin), "-mllvm", EXACT]]


def _tiny_compile(args: Namespace) -> Lines:
    with tempfile.TemporaryDirectory() as folder:
        source, profile = Path(folder, "tiny.c"), Path(folder, "tiny.prof")
        source.write_text("int pick(int a, int b) {\n  return a > b ? a : b;\n}\n")
        profile.write_text("pick:200:100\n 1: 100\n")
        _require_equal_output(*(commands := _compiles(source, profile, args.plugin)))
        costs = alternate(commands, args.runs * SHORT_RUN_REPEATS * 2, Path(folder))
    yield _ratio("s", *(cost.seconds for cost in costs))


def _share_of_real(subject: profiled.Subject, args: Namespace) -> Lines:
    workload, build, source = real_workload(subject)
    compiles = [it.compile_command(source) for it in (build, replace(build, plugin=args.plugin))]
    passes = _pass_costs(workload, args.plugin, args.runs * SHORT_RUN_REPEATS)
    return _shares(passes, alternate(compiles, args.runs, build.folder))


def _share_of_generated(shape: Shape, args: Namespace) -> Lines:
    workload = replace(shape, flags=(INFERENCE,)).workload(args.scale)
    compiles = _compiles(workload.module, workload.profile, args.plugin)
    passes = _pass_costs(workload, args.plugin, args.runs)
    return _shares(passes, alternate(compiles, args.runs, workload.module.parent))


def _shares(passes: list[Cost], compiles: list[Cost]) -> Lines:
    for name, part, whole in zip(("built-in", "plugin"), passes, compiles, strict=True):
        seconds = whole.seconds.median
        yield f"{name}: the pass takes {part.seconds.median / seconds:.1%} of {seconds:.3f} s"
