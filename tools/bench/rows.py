"""The measurements. Each returns the lines of its report."""

import filecmp
import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from tools import takeover
from tools.bench import flow
from tools.bench.measure import Cost, Series, alternate, instructions
from tools.bench.shapes import GROWTH_LIMIT, Goal
from tools.bench.workloads import Shape, Workload, real_workload
from tools.real.programs import Subject
from tools.toolchain import EXACT, ToolError, clang_plugin_flags, llvm, quoted, run

NO_OUTPUT = ("-disable-output", "-disable-verify")
SHORT_RUN_REPEATS = 5
"""How many times more runs a measurement gets when it takes only milliseconds."""
TINY_SOURCE = "int pick(int a, int b) {\n  return a > b ? a : b;\n}\n"
TINY_PROFILE = "pick:200:100\n 1: 100\n"


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def _comparison(what: str, built_in: Series, ours: Series, unit: str, goal: float) -> str:
    ratio = built_in.over(ours)
    digits = 3 if unit == "s" else 1
    return (
        f"{what}: built-in {built_in.median:.{digits}f} {unit}, "
        f"plugin {ours.median:.{digits}f} {unit}, ratio {ratio:.2f}; "
        f"goal {goal:g} {_verdict(ratio.median >= goal)}"
    )


@dataclass(frozen=True)
class Bench:
    plugin: Path
    runs: int
    scale: float

    def against_built_in(self, goal: Goal) -> list[str]:
        shape = goal.shape.scaled(self.scale)
        workload = shape.workload()
        built_in, ours = self._pass_costs(workload, self.runs)
        scan, idle = alternate([["wc", "-l", p] for p in (workload.profile, os.devnull)], self.runs)
        megabytes = workload.profile.stat().st_size / 2**20
        return [
            f"size {shape.size}, profile of {megabytes:.1f} MB",
            _comparison("CPU time", built_in.seconds, ours.seconds, "s", goal.time),
            _comparison("memory", built_in.megabytes, ours.megabytes, "MB", goal.memory),
            f"floor: {scan.less(idle).seconds:.3f} s to scan the profile",
        ]

    def improved_inference(self, goal: Goal) -> list[str]:
        """The outputs differ by design, so the plugin's flow is checked on its own."""
        shape = goal.shape.scaled(self.scale)
        workload = shape.workload()
        *others, _ = self._pass_commands(workload)
        improved = workload.with_pass(self.plugin, "-sprof-mode=improved")
        done = run([*improved, "-S"], env=takeover.LOGGING)
        if not takeover.loader_runs(done.stderr):
            raise ToolError(f"the plugin's loader did not run in {quoted(improved)}")
        if flaw := flow.flaw(done.stdout):
            raise ToolError(f"{flaw}, after {quoted(improved)}")
        idle, built_in, ours = alternate([*others, [*improved, *NO_OUTPUT]], self.runs)
        built_in, ours = built_in.less(idle), ours.less(idle)
        return [
            f"size {shape.size}; the flow is conserved, and connected to the entry",
            _comparison("CPU time", built_in.seconds, ours.seconds, "s", goal.time),
        ]

    def growth(self, goal: Goal) -> list[str]:
        shapes = [goal.shape.scaled(self.scale / 10), goal.shape.scaled(self.scale)]
        commands = []
        for workload in map(Shape.workload, shapes):
            commands += [workload.without_pass(), workload.with_pass(self.plugin)]
        costs = alternate([[*c, *NO_OUTPUT] for c in commands], self.runs * SHORT_RUN_REPEATS)
        small, large = costs[1].less(costs[0]), costs[3].less(costs[2])

        def line(what: str, before: Series, after: Series, unit: str, exempt: bool) -> str:
            factor = after.over(before)
            limit = f"limit {GROWTH_LIMIT} {_verdict(factor.median <= GROWTH_LIMIT)}"
            return (
                f"{what}: {before.median:.3f} to {after.median:.3f} {unit}, factor {factor:.1f}; "
                + ("no limit" if exempt else limit)
            )

        return [
            f"the plugin, from size {shapes[0].size} to {shapes[1].size}",
            line("CPU time", small.seconds, large.seconds, "s", goal.quadratic_time),
            line("memory", small.megabytes, large.megabytes, "MB", exempt=False),
        ]

    def instruction_counts(self, subject: Subject) -> list[str]:
        workload, _, source = real_workload(subject)
        self._require_equal_output(workload.with_pass(None), workload.with_pass(self.plugin))
        idle, built_in, ours = map(instructions, self._pass_commands(workload))
        built_in, ours = built_in - idle, ours - idle
        return [
            f"{source}: built-in {built_in / 1e6:.1f} M instructions, plugin {ours / 1e6:.1f} M, "
            f"ratio {built_in / ours:.2f}; goal 1 {_verdict(ours < built_in)}"
        ]

    def tiny_compile(self, profile: Path | None) -> list[str]:
        """Compile three lines, with a profile of just them unless another is given."""
        with tempfile.TemporaryDirectory() as folder:
            source, own_profile = Path(folder, "tiny.c"), Path(folder, "tiny.prof")
            source.write_text(TINY_SOURCE)
            own_profile.write_text(TINY_PROFILE)
            commands = self._compile_commands(source, profile or own_profile)
            self._require_equal_output(*commands)
            runs = self.runs * SHORT_RUN_REPEATS * 2
            built_in, ours = alternate([[*c, "-o", os.devnull] for c in commands], runs)
        return [_comparison("whole compile", built_in.seconds, ours.seconds, "s", goal=1)]

    def share_of_real_compile(self, subject: Subject) -> list[str]:
        workload, build, source = real_workload(subject)
        commands = [b.compile_command(source) for b in (build, replace(build, plugin=self.plugin))]
        passes = self._pass_costs(workload, self.runs * SHORT_RUN_REPEATS)
        return [source, *self._shares(passes, commands, build.folder)]

    def share_of_generated_compile(self, shape: Shape) -> list[str]:
        workload = replace(
            shape.scaled(self.scale).workload(), flags=("-sample-profile-use-profi",)
        )
        passes = self._pass_costs(workload, self.runs)
        return self._shares(passes, self._compile_commands(workload.module, workload.profile))

    def _shares(
        self, passes: tuple[Cost, Cost], compiles: list[list[str]], cwd: Path | None = None
    ) -> list[str]:
        wholes = alternate([[*c, "-o", os.devnull] for c in compiles], self.runs, cwd)
        return [
            f"{name}: the pass takes {part.seconds.median:.3f} s of {whole.seconds.median:.3f} s, "
            f"{part.seconds.share_of(whole.seconds):.1%}"
            for name, part, whole in zip(("built-in", "plugin"), passes, wholes, strict=True)
        ]

    def _compile_commands(self, source: Path, profile: Path) -> list[list[str]]:
        clang = [llvm("clang"), "-O2", "-gline-tables-only", "-c", str(source)]
        clang.append(f"-fprofile-sample-use={profile}")
        return [clang, [*clang, *clang_plugin_flags(self.plugin), "-mllvm", EXACT]]

    def _pass_commands(self, workload: Workload) -> list[list[str]]:
        passes = [workload.with_pass(plugin) for plugin in (None, self.plugin)]
        return [[*command, *NO_OUTPUT] for command in (workload.without_pass(), *passes)]

    def _pass_costs(self, workload: Workload, runs: int) -> tuple[Cost, Cost]:
        """Return the costs of both passes. Loading the plugin counts as part of its pass."""
        self._require_equal_output(workload.with_pass(None), workload.with_pass(self.plugin))
        idle, built_in, ours = alternate(self._pass_commands(workload), runs)
        return built_in.less(idle), ours.less(idle)

    def _require_equal_output(self, built_in: list[str], ours: list[str]) -> None:
        """Also warms the file cache for the runs that are timed."""
        with tempfile.TemporaryDirectory() as folder:
            expected, actual = Path(folder, "built-in"), Path(folder, "plugin")
            run([*built_in, "-S", "-o", expected])
            log = run([*ours, "-S", "-o", actual], env=takeover.LOGGING).stderr
            if not takeover.loader_runs(log):
                raise ToolError(f"the plugin's loader did not run in {quoted(ours)}")
            if not filecmp.cmp(expected, actual, shallow=False):
                raise ToolError(f"the plugin changes the output of {quoted(ours)}")
