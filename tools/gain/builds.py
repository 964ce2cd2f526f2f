"""Builds a program in each of the ways that are compared. Finished builds are kept."""

import hashlib
import resource
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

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

    @property
    def compile_seconds(self) -> float:
        return float((self.folder / "seconds").read_text())

    def run(self, script: str, prefix: Command = (), **variables: str) -> str:
        """Run one of the program's workloads, and return what it printed."""
        variables |= {"BIN": str(self.binary.parent), "INPUTS": str(inputs.folder())}
        return run([*prefix, "sh", "-ec", f"PATH=$BIN:$PATH; {script}"], self.tree, variables).stdout

    def compile(self, command: Command, env: Mapping[str, str]) -> None:
        def seconds() -> float:
            usage = resource.getrusage(resource.RUSAGE_CHILDREN)
            return usage.ru_utime + usage.ru_stime

        start = seconds()
        run(command, self.tree, env)
        (self.folder / "seconds").write_text(str(seconds() - start))


@dataclass(frozen=True)
class Builder:
    program: Program
    sprofile: Path

    def plain(self) -> Build:
        return self._kept("plain", lambda build: self._compile(build, "", ""))

    def instrumented(self, *, is_stale: bool = False) -> Build:
        def train(build: Build) -> None:
            raw = build.folder / "raw"
            self._compile(build, f"-fprofile-generate={raw}", f"-Cprofile-generate={raw}")
            shutil.rmtree(raw, ignore_errors=True)
            build.run(self.program.train)
            run([llvm("llvm-profdata"), "merge", raw, "-o", build.folder / PROFILE])

        def use(build: Build) -> None:
            profile = self._kept(f"counting{age}", train, is_older=is_stale).folder / PROFILE
            self._compile(build, f"-fprofile-use={profile}", f"-Cprofile-use={profile}")

        age = "-older" if is_stale else ""
        return self._kept(f"instrumented{age}", use)

    def recorded(self, *, is_older: bool = False) -> Path:
        """The profile from the first two steps of `sprofile optimize`."""

        def record(build: Build) -> None:
            output: Command = ["-o", build.folder / PROFILE]
            if self.program.build == CARGO:
                step = ["cargo", "record", *output, "--train", self.program.train]
                run([self.sprofile, *step], build.tree, {"INPUTS": str(inputs.folder())})
                return
            step = ["build", "--", "sh", "-ec", self.program.build]
            build.compile([self.sprofile, *step], _compilers(""))
            recorder = [self.sprofile, "record", "--format=extbinary", *output, "--"]
            build.run(self.program.train, recorder)

        name = f"recorded{'-older' if is_older else ''}"
        return self._kept(name, record, is_older=is_older).folder / PROFILE

    def sampled(self, profile: Path, *options: str) -> Build:
        """The last step of `sprofile optimize`. `options` are those of `sprofile build`."""

        def build_with_profile(build: Build) -> None:
            step: Command = ["build", "--profile", profile, *options]
            is_cargo = self.program.build == CARGO
            step = ["cargo", *step] if is_cargo else [*step, "--", "sh", "-c", self.program.build]
            build.compile([self.sprofile, *step], _compilers(""))

        digest = self._digest(profile.read_bytes(), *map(str.encode, options))
        return self._kept(f"sampled-{digest}", build_with_profile)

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

    def _kept(self, name: str, fill: Callable[[Build], None], *, is_older: bool = False) -> Build:
        def copy_and_fill(folder: Path) -> None:
            build = Build(self.program, folder)
            shutil.copytree(self._source(is_older), build.tree, symlinks=True)
            fill(build)

        return Build(self.program, kept(f"gain/{self.program.name}/{name}", copy_and_fill))

    def _source(self, is_older: bool) -> Path:
        fetch = (is_older and self.program.fetch_older) or self.program.fetch
        name = f"gain/{self.program.name}/source{'-older' if is_older else ''}"
        return kept(name, lambda folder: fetch(folder / "tree")) / "tree"


def _compilers(flag: str) -> dict[str, str]:
    return {"CC": f"{llvm('clang')} {flag}".strip(), "CXX": f"{llvm('clang++')} {flag}".strip()}
