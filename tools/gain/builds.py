"""Builds a program in each of the ways that are compared. Finished builds are kept."""

import hashlib
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.gain import inputs
from tools.gain.programs import CARGO, Program
from tools.store import kept
from tools.toolchain import Command, llvm, run

PROFILE = "default.prof"


@dataclass(frozen=True)
class Build:
    program: Program
    folder: Path

    @property
    def tree(self) -> Path:
        return self.folder / "tree"

    @property
    def binary(self) -> Path:
        if self.program.build != CARGO:
            return self.tree / self.program.binary
        found = self.tree.glob(f"target/**/release/{self.program.binary}")
        return max(found, key=lambda path: path.stat().st_mtime)

    def run(self, script: str, prefix: Command = (), **variables: str) -> str:
        """Run one of the program's workloads, and return what it printed."""
        variables |= {"BIN": str(self.binary.parent), "INPUTS": str(inputs.folder())}
        command = [*prefix, "sh", "-ec", f"PATH=$BIN:$PATH; {script}"]
        return run(command, self.tree, variables).stdout

    def compile(self, command: Command, env: Mapping[str, str]) -> None:
        run([*self.stopwatch("compile"), *command], self.tree, env)

    def stopwatch(self, name: str) -> list[str]:
        """A prefix for commands, whose CPU time `seconds` then adds up."""
        (log := self.folder / f"{name}.seconds").unlink(missing_ok=True)
        return [sys.executable, "-IS", str(Path(__file__).with_name("stopwatch.py")), str(log)]

    def seconds(self, name: str) -> float:
        return sum(map(float, (self.folder / f"{name}.seconds").read_text().split()))


Step = Callable[[Build], None]


@dataclass(frozen=True)
class Builder:
    program: Program
    sprofile: Path

    def plain(self) -> Build:
        return self._kept("plain", lambda build: self._compile(build, "", ""))

    def instrumented(self, *, is_stale: bool = False) -> Build:
        return self._kept(f"instrumented{_age(is_stale)}", self.with_counts(is_stale=is_stale))

    def sampled(self, profile: Path, *options: str) -> Build:
        digest = self._digest(profile.read_bytes(), *map(str.encode, options))
        return self._kept(f"sampled-{digest}", self.with_samples(profile, *options))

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
        step: Command = ["build", "--profile", profile, *self.program.options, *options]
        is_cargo = self.program.build == CARGO
        step = ["cargo", *step] if is_cargo else [*step, "--", "sh", "-ec", self.program.build]
        return lambda build: build.compile([self.sprofile, *step], _compilers(""))

    def recorded(self, *, is_older: bool = False) -> Path:
        """The profile from the first two steps of `sprofile optimize`."""

        def record(build: Build) -> None:
            output: Command = ["-o", build.folder / PROFILE]
            if self.program.build == CARGO:
                step = ["cargo", "record", *output, "--train", self.program.train]
                run([self.sprofile, *step], build.tree, {"INPUTS": str(inputs.folder())})
                return
            step = ["build", *self.program.options, "--", "sh", "-ec", self.program.build]
            build.compile([self.sprofile, *step], _compilers(""))
            recorder = [self.sprofile, "record", "--format=extbinary", *output, "--"]
            build.run(self.program.train, recorder)

        return self._kept(f"recorded{_age(is_older)}", record, is_older=is_older).folder / PROFILE

    def test(self) -> None:
        """Raises unless the tests pass. They work on a copy, since some of them compile."""
        profile = self.recorded()
        with TemporaryDirectory() as folder:
            build = Build(self.program, Path(folder))
            shutil.copytree(self.sampled(profile).tree, build.tree, symlinks=True)
            if self.program.fetch_tests:
                self.program.fetch_tests(build.tree / "suite")
            variables = _compilers("") | {"SPROFILE": str(self.sprofile), "PROFILE": str(profile)}
            build.run(self.program.tests, (), **variables)

    def make(self, folder: Path, step: Step, *, is_older: bool = False) -> Build:
        build = Build(self.program, folder)
        shutil.copytree(self._source(is_older), build.tree, symlinks=True)
        step(build)
        return build

    def _digest(self, *parts: bytes) -> str:
        tools = (self.sprofile, self.sprofile.with_name("libsprof.so"))
        return hashlib.sha256(b"\0".join([*map(Path.read_bytes, tools), *parts])).hexdigest()[:12]

    def _compile(self, build: Build, clang_flag: str, rustc_flag: str) -> None:
        if self.program.build == CARGO:
            version = run(["rustc", "--print=host-tuple"]).stdout.strip()
            command = ["cargo", "build", "--release", f"--target={version}"]
            build.compile(command, {"RUSTFLAGS": rustc_flag})
        else:
            build.compile(["sh", "-ec", self.program.build], _compilers(clang_flag))

    def _kept(self, name: str, step: Step, *, is_older: bool = False) -> Build:
        fill = partial(self.make, step=step, is_older=is_older)
        return Build(self.program, kept(f"gain/{self.program.name}/{name}", fill))

    def _source(self, is_older: bool) -> Path:
        fetch = (is_older and self.program.fetch_older) or self.program.fetch
        name = f"gain/{self.program.name}/source{_age(is_older)}"
        return kept(name, lambda folder: fetch(folder / "tree")) / "tree"


def _age(is_older: bool) -> str:
    return "-older" if is_older else ""


def _compilers(flag: str) -> dict[str, str]:
    return {"CC": f"{llvm('clang')} {flag}".strip(), "CXX": f"{llvm('clang++')} {flag}".strip()}
