"""Builds a program of the corpus in each of the ways that are compared, and keeps the builds.

All builds of a program take turns in one folder, as a user's do, and are then copied out of it.
They thus see the same paths, and Cargo compiles build scripts and macros only once.
"""

import shlex
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tools import measure, store
from tools.corpus import inputs
from tools.corpus.programs import Program, compilers
from tools.toolchain import Command, ToolError, llvm, run

_PROFILE, _REPORTS = "recorded.prof", "sprof-reports"
# One `$CC` both compiles and links, so it has flags that each of the two does not use.
_QUIET = "-Qunused-arguments"
_BOLT_OPTIONS = (
    *("-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-jump-tables=move", "-icf=all"),
    *("-split-functions", "-split-strategy=cdsplit", "-split-all-cold"),
)


@dataclass(frozen=True)
class Step:
    """The command that builds a program. Each `Path` in it is an input, known by its contents."""

    command: Command
    env: Mapping[str, str]
    keeps_debug_info: bool = False
    rewriter: Command = ()
    """A command that then takes the program, and writes a new one to the path after `-o`."""


@dataclass(frozen=True)
class Build:
    program: Program
    tree: Path

    @property
    def binary(self) -> Path:
        return self.tree / self.program.binary

    def script(self, name: str, text: str) -> Path:
        """Write a script beside the tree that runs `text` in it, from any folder."""
        exports = [f"export {key}={shlex.quote(value)}" for key, value in variables().items()]
        lines = ["set -e", f"cd {shlex.quote(str(self.tree))}", *exports, 'PATH="$PWD:$PATH"', text]
        (script := self.tree.with_name(f"{name}.sh")).write_text("\n".join(lines) + "\n")
        return script

    def job(self, name: str, output: str = "/dev/null") -> measure.Launch:
        command: Command = ["sh", "-c", 'sh "$0" >"$1"', self.script(name, self.program.jobs[name])]
        return lambda prefix: run([*command, output], env={"RUN": " ".join(prefix)})

    def compile(self, step: Step, prefix: Sequence[str] = ()) -> None:
        """Build from the program's source, and leave out earlier builds but for Cargo's folder."""
        self.tree.mkdir(exist_ok=True)
        run(["rm", "-rf", *(it for it in self.tree.iterdir() if it.name != "target")])
        shutil.copytree(self.program.tree(), self.tree, symlinks=True, dirs_exist_ok=True)
        # Cargo would skip a build that it has made before, and leave no new program.
        for file in self.tree.glob("src/**/*.rs"):
            file.touch()
        done = run([*prefix, *step.command], self.tree, variables() | dict(step.env))
        (self.tree / "build.log").write_text(done.stdout + done.stderr)
        # Only the plugin writes reports, so they prove that LLVM's own pass did not run.
        if f"--report={_REPORTS}" in step.command and not any(self.tree.glob(f"{_REPORTS}/*.json")):
            raise ToolError(f"the plugin did not run in the build of {self.program.name}")
        if self.program.is_rust:
            found = self.tree.glob(f"target/**/release/{self.program.binary}")
            shutil.copy(max(found, key=lambda path: path.stat().st_mtime), self.binary)
        if not step.keeps_debug_info:
            measure.strip_debug(self.binary, self.binary)
        if step.rewriter:
            self.rewrite(step.rewriter, prefix)

    def rewrite(self, rewriter: Command, prefix: Sequence[str] = ()) -> None:
        run([*prefix, *rewriter, self.binary, "-o", new := self.tree / "rewritten"])
        new.replace(self.binary)

    def copy_to(self, folder: Path) -> "Build":
        without_cargos = shutil.ignore_patterns("target")
        shutil.copytree(self.tree, folder / "tree", symlinks=True, ignore=without_cargos)
        return replace(self, tree=folder / "tree")


def variables() -> dict[str, str]:
    shared = {"INPUTS": str(inputs.folder()), "PYTHON": sys.executable, "PYTHONHASHSEED": "1"}
    return shared | {"CARGO_TARGET_DIR": "target"}


def with_flags(program: Program, clang: str = "", rustc: str = "") -> Step:
    if not program.is_rust:
        return Step(["sh", "-ec", program.build], compilers(clang))
    # With a target named, the flags do not reach build scripts and procedural macros.
    host = run(["rustc", "--print=host-tuple"]).stdout.strip()
    command = ["cargo", "build", "--release", f"--target={host}"]
    return Step(command, compilers() | {"RUSTFLAGS": rustc})


def frozen_sprofile(plugin: Path) -> str:
    """Copy the plugin and its `sprofile`, so that they can be rebuilt during a long run."""
    files = {"libsprof.so": plugin, "sprofile": plugin.with_name("sprofile")}

    def fill(folder: Path) -> None:
        for name, file in files.items():
            shutil.copy(file, folder / name)

    return str(store.kept("sprof", fill, *files.values()) / "sprofile")


@dataclass(frozen=True)
class Builder:
    program: Program
    sprofile: str
    """From `frozen_sprofile`, so its path tells its contents."""
    improvements: str = ""
    """Adjustments to the settings of sprof's build."""
    recording: int = 1
    """Each number stands for another recording of the same training."""
    lto: bool = False
    """Whether every optimized build has LTO: ThinLTO, unless the project has its own."""
    earlier: Program | None = None
    """The release whose profile sprof gets, if not the program's own."""

    def of_kind(self, kind: str) -> Build:
        """The link of that name, beside the program's other builds, then leads to it."""
        build = self.build(KINDS[kind](self))
        (link := store.FOLDER / self.program.name / kind).unlink(missing_ok=True)
        link.symlink_to(build.tree.parent.name)
        return build

    def build(self, step: Step) -> Build:
        def rewrite(folder: Path) -> None:
            self.build(replace(step, rewriter=())).copy_to(folder).rewrite(step.rewriter)

        return self._kept(step, rewrite if step.rewriter else partial(self._make, step))

    def for_profiling(self, *options: str) -> Build:
        return self.build(replace(self._sprofile("build", *options), keeps_debug_info=True))

    def with_profile(self, profile: Path, *options: str) -> Step:
        return self._optimizing("build", "--profile", profile, *options)

    def optimized(self, *adjustments: str) -> Step:
        """The last step of `sprofile optimize`."""
        settings = ",".join(filter(None, (self.improvements, *adjustments)))
        options = [f"--improvements={settings}"] if settings else []
        recorded = replace(self, program=self.earlier or self.program).recorded()
        return self.with_profile(recorded, *options)

    def flagged(self, clang: str = "", rustc: str = "") -> Step:
        if not self.lto or self.program.has_own_lto():
            return with_flags(self.program, clang, rustc)
        step = with_flags(self.program, f"{clang} -flto=thin -fuse-ld=lld {_QUIET}", rustc)
        return replace(step, env={**step.env, "CARGO_PROFILE_RELEASE_LTO": "thin"})

    def instrumented(self) -> Step:
        """The last step of instrumented PGO."""
        step = with_flags(self.program, "-fprofile-generate", "-Cprofile-generate=.")
        counting = self.build(step)

        def train(folder: Path) -> None:
            script = counting.script("train", self.program.train)
            run(["sh", script], env={"LLVM_PROFILE_FILE": f"{folder}/raw/%m.profraw"})
            run([llvm("llvm-profdata"), "merge", folder / "raw", "-o", folder / _PROFILE])

        name = f"{self.program.name}/counted"
        profile = store.kept(name, train, counting.binary, self.program.train) / _PROFILE
        # The relocations, which only BOLT needs, change no code.
        clang = f"-fprofile-use={profile} -Wl,--emit-relocs {_QUIET}"
        return self.flagged(clang, f"-Cprofile-use={profile} -Clink-arg=-Wl,--emit-relocs")

    def bolted(self) -> Step:
        """Instrumented PGO and then BOLT, as the releases of clang and rustc are built."""
        step, bolt = self.instrumented(), llvm("llvm-bolt")

        def train(folder: Path) -> None:
            counting = self.build(step).copy_to(folder)
            files = f"-instrumentation-file={folder}/raw", "-instrumentation-file-append-pid"
            counting.rewrite([bolt, "-instrument", *files])
            run(["sh", counting.script("train", self.program.train)])
            run([llvm("merge-fdata"), *sorted(folder.glob("raw.*")), "-o", folder / _PROFILE])

        name = f"{self.program.name}/bolted"
        profile = store.kept(name, train, self.build(step).binary, self.program.train) / _PROFILE
        return replace(step, rewriter=[bolt, "-data", profile, *_BOLT_OPTIONS])

    def recorded(self) -> Path:
        """The profile from `sprofile optimize`. It outlives changes to sprof."""
        program = self.program
        options = "-o", _PROFILE, "--train", program.train

        def optimize(folder: Path) -> None:
            build = self._make(self._optimizing("optimize", *options), folder)
            # The command ends with the very build that `optimized` would otherwise have to make.
            self._kept(self.with_profile(build.tree / _PROFILE), build.copy_to)

        training = str(program.tree()), program.build, program.train, self.recording, self.lto
        return store.kept(f"{program.name}/recorded", optimize, *training) / "tree" / _PROFILE

    def _optimizing(self, command: str, *options: str | Path) -> Step:
        return self._sprofile(command, f"--report={_REPORTS}", *["--lto"] * self.lto, *options)

    def _sprofile(self, command: str, *options: str | Path) -> Step:
        words = [command, *self.program.options, *options]
        if self.program.is_rust:
            words.insert(0, "cargo")
        elif command == "optimize":
            words += ["--build", f"set -e; {self.program.build}"]
        else:
            words += ["--", "sh", "-ec", self.program.build]
        return Step([self.sprofile, *words], compilers())

    def _kept(self, step: Step, fill: Callable[[Path], object]) -> Build:
        made_of = str(self.program.tree()), step.env, *step.command, *step.rewriter
        folder = store.kept(f"{self.program.name}/build", fill, *made_of)
        return Build(self.program, folder / "tree")

    def _make(self, step: Step, folder: Path) -> Build:
        workshop = Build(self.program, store.FOLDER / self.program.name / "workshop")
        with store.locked(workshop.tree):
            workshop.compile(step)
            return workshop.copy_to(folder)


KINDS: dict[str, Callable[[Builder], Step]] = {
    "plain": Builder.flagged,
    "sprof": Builder.optimized,
    "no-layout": lambda it: it.optimized("no-apply-layout"),
    "llvm": lambda it: it.with_profile(it.recorded(), "--mode=exact"),
    "instrumented": Builder.instrumented,
    "bolt": Builder.bolted,
}
"""The kinds of build that `scripts/bench gain` compares. Each gives its last step."""
