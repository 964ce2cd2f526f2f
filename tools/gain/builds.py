"""Builds a program in each of the ways that are compared. Finished builds are kept.

All builds of a program take turns in one folder, as a user's do, and are then copied out of it.
They thus see the same paths, and Cargo compiles build scripts and macros only once.
"""

import fcntl
import hashlib
import shlex
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tools import store
from tools.gain import inputs
from tools.gain.programs import CARGO, Program
from tools.toolchain import Command, ToolError, llvm, run

PROFILE = "default.prof"


@dataclass(frozen=True)
class Build:
    program: Program
    folder: Path
    """For profiles, reports, logs and counts."""
    tree: Path

    @property
    def binary(self) -> Path:
        return self.tree / self.program.binary

    @property
    def variables(self) -> dict[str, str]:
        return {"BIN": str(self.tree), "INPUTS": str(inputs.folder())}

    def run(self, script: str, **variables: str) -> None:
        run(["sh", "-ec", f"PATH=$BIN:$PATH; {script}"], self.tree, self.variables | variables)

    def job(self, name: str) -> Path:
        """A shell script that runs the job from anywhere, under the command in `$RUN`."""
        lines = [f"export {key}={shlex.quote(value)}" for key, value in self.variables.items()]
        lines = ["set -e", *lines, 'cd "$BIN"', self.program.jobs[name], ""]
        (script := self.folder / f"{name}.sh").write_text("\n".join(lines))
        return script

    def compile(self, command: Command, env: Mapping[str, str]) -> None:
        run([*self.stopwatch("compile"), *command], self.tree, env)
        if self.program.build == CARGO:
            found = self.tree.glob(f"target/**/release/{self.program.binary}")
            shutil.copy(max(found, key=lambda path: path.stat().st_mtime), self.binary)

    def stopwatch(self, name: str) -> list[str]:
        """A prefix for commands, whose CPU time `seconds` then adds up."""
        (log := self.folder / f"{name}.seconds").unlink(missing_ok=True)
        return [sys.executable, "-IS", str(Path(__file__).with_name("stopwatch.py")), str(log)]

    def seconds(self, name: str) -> float:
        return sum(map(float, (self.folder / f"{name}.seconds").read_text().split()))


Step = Callable[[Build], None]


def frozen_sprofile(plugin: Path) -> Path:
    """Copy the plugin and its `sprofile`, so that they can be rebuilt during a long run."""
    files = {"libsprof.so": plugin, "sprofile": plugin.with_name("sprofile")}
    if not files["sprofile"].is_file():
        raise ToolError(f"there is no sprofile beside {plugin}")

    def fill(folder: Path) -> None:
        for name, file in files.items():
            shutil.copy(file, folder / name)

    name = digest(*map(Path.read_bytes, files.values()))
    return store.kept(f"gain/tools/{name}", fill) / "sprofile"


@dataclass(frozen=True)
class Builder:
    program: Program
    sprofile: Path
    """From `frozen_sprofile`, so its path tells its contents."""
    improvements: tuple[str, ...] = ()
    """Adjustments to the settings of every build in improved mode."""

    def plain(self) -> Build:
        return self._kept("plain", lambda build: self._compile(build, "", ""))

    def instrumented(self, *, is_stale: bool = False) -> Build:
        return self._kept(f"instrumented{_age(is_stale)}", self.with_counts(is_stale=is_stale))

    def sprof(self, *improvements: str, is_stale: bool = False) -> Build:
        """What `optimize` ships, unless there are adjustments. The link `sprof` leads to it."""
        words = ",".join((*self.improvements, *improvements))
        options = [f"--improvements={words}"] if words else []
        build = self._sampled(self.recorded(is_older=is_stale), *options)
        (link := build.folder.with_name("sprof")).unlink(missing_ok=True)
        link.symlink_to(build.folder.name)
        return build

    def llvms_pass(self) -> Build:
        return self._sampled(self.recorded(), "--mode=exact")

    def with_counts(self, *, is_stale: bool = False) -> Step:
        """The last step of instrumented PGO."""

        def train(build: Build) -> None:
            raw = build.folder / "raw"
            self._compile(build, f"-fprofile-generate={raw}", f"-Cprofile-generate={raw}")
            shutil.rmtree(raw, ignore_errors=True)
            build.run(self.program.train)
            run([llvm("llvm-profdata"), "merge", raw, "-o", build.folder / PROFILE])

        profile = self._kept(f"counting{_age(is_stale)}", train, is_older=is_stale).folder / PROFILE
        flags = f"-fprofile-use={profile}", f"-Cprofile-use={profile}"
        return lambda build: self._compile(build, *flags)

    def with_samples(self, profile: Path, *options: str) -> Step:
        """The last step of `sprofile optimize`. `options` are those of `sprofile build`."""
        script = [] if self.program.build == CARGO else ["--", "sh", "-ec", self.program.build]
        return lambda build: self._sprofile(build, "build", "--profile", profile, *options, *script)

    def recorded(self, *, is_older: bool = False) -> Path:
        """The profile from `sprofile optimize`. It outlives changes to the plugin."""
        script = [] if self.program.build == CARGO else ["--build", f"set -e; {self.program.build}"]

        def optimize(build: Build) -> None:
            profile = build.folder / PROFILE
            self._sprofile(build, "optimize", "-o", profile, *script, "--train", self.program.train)
            if not is_older:
                # The command ends with the very build that `sprof` would otherwise have to make.
                store.kept(self._key(self._sampled_name(profile)), lambda to: _copy(build, to))

        def fill(folder: Path) -> None:
            self._in_workshop(folder, optimize, is_older)

        return store.kept(self._key(f"recorded{_age(is_older)}"), fill) / PROFILE

    def forget_recording(self) -> None:
        shutil.rmtree(store.FOLDER / self._key("recorded"), ignore_errors=True)

    def test(self, script: str) -> None:
        """Raises unless the tests pass. They work on a copy, since some of them compile."""
        with TemporaryDirectory() as folder:
            build = _copy(self.sprof(), Path(folder))
            if self.program.fetch_tests:
                self.program.fetch_tests(build.tree / "suite")
            tools = {"SPROFILE": str(self.sprofile), "PROFILE": str(self.recorded())}
            build.run(script, **_compilers(""), **tools)

    def make(self, folder: Path, step: Step) -> Build:
        """Build from nothing, in a folder that the caller owns."""
        build = Build(self.program, folder, folder / "tree")
        shutil.copytree(self._source(False), build.tree, symlinks=True)
        step(build)
        return build

    def _sampled(self, profile: Path, *options: str) -> Build:
        name = self._sampled_name(profile, *options)
        return self._kept(name, self.with_samples(profile, *options))

    def _sampled_name(self, profile: Path, *options: str) -> str:
        parts = bytes(self.sprofile), profile.read_bytes(), *map(str.encode, options)
        return f"sampled-{digest(*parts)}"

    def _sprofile(self, build: Build, command: str, *options: str | Path) -> None:
        """Only the plugin writes reports, so they prove that LLVM's own pass did not run."""
        reports = build.folder / "reports"
        words = ["cargo", command] if self.program.build == CARGO else [command]
        words += [f"--report={reports}", *self.program.options]
        plugin = {"SPROF_PLUGIN": str(self.sprofile.with_name("libsprof.so"))}
        variables = _compilers("") | plugin | {"INPUTS": str(inputs.folder())}
        build.compile([self.sprofile, *words, *options], variables)
        if not any(reports.glob("*.json")):
            raise ToolError(f"the plugin did not run in the build of {self.program.name}")

    def _compile(self, build: Build, clang_flag: str, rustc_flag: str) -> None:
        if self.program.build == CARGO:
            version = run(["rustc", "--print=host-tuple"]).stdout.strip()
            command = ["cargo", "build", "--release", f"--target={version}"]
            build.compile(command, _compilers("") | {"RUSTFLAGS": rustc_flag})
        else:
            build.compile(["sh", "-ec", self.program.build], _compilers(clang_flag))

    def _key(self, name: str) -> str:
        return f"gain/{self.program.name}/{name}"

    def _kept(self, name: str, step: Step, *, is_older: bool = False) -> Build:
        def build_and_copy(build: Build) -> None:
            step(build)
            _copy(build, build.folder)

        folder = store.kept(
            self._key(name), lambda it: self._in_workshop(it, build_and_copy, is_older)
        )
        return Build(self.program, folder, folder / "tree")

    def _in_workshop(self, folder: Path, step: Step, is_older: bool) -> None:
        """The step finds fresh sources, and of earlier builds only Cargo's `target`."""
        source, tree = self._source(is_older), folder.with_name(f"workshop{_age(is_older)}")
        tree.mkdir(exist_ok=True)
        with tree.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            run(["rm", "-rf", *(it for it in tree.iterdir() if it.name != "target")])
            shutil.copytree(source, tree, symlinks=True, dirs_exist_ok=True)
            # Cargo would skip a build that it has made before, and leave no new program.
            for file in tree.glob("src/**/*.rs"):
                file.touch()
            step(Build(self.program, folder, tree))

    def _source(self, is_older: bool) -> Path:
        fetch = (is_older and self.program.fetch_older) or self.program.fetch
        name = self._key(f"source{_age(is_older)}")
        return store.kept(name, lambda folder: fetch(folder / "tree")) / "tree"


def _copy(build: Build, folder: Path) -> Build:
    copy = Build(build.program, folder, folder / "tree")
    shutil.copytree(build.tree, copy.tree, symlinks=True, ignore=shutil.ignore_patterns("target"))
    # Valgrind gives up on the DWARF 5 that clang writes.
    run([llvm("llvm-strip"), "--strip-debug", copy.binary])
    return copy


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def _age(is_older: bool) -> str:
    return "-older" if is_older else ""


def _compilers(flag: str) -> dict[str, str]:
    return {"CC": f"{llvm('clang')} {flag}".strip(), "CXX": f"{llvm('clang++')} {flag}".strip()}
