"""Inputs for the loader, made once and kept in target/bench."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from tools.real.build import Build
from tools.real.programs import Subject
from tools.toolchain import EXACT, ROOT, TARGET, llvm, run

CACHE = TARGET / "bench"

ENCODINGS = {
    "text": (),
    "extbinary": ("--extbinary",),
    "md5": ("--extbinary", "--use-md5"),
    "compressed": ("--extbinary", "--compress-all-sections"),
}


@dataclass(frozen=True)
class Workload:
    """Bitcode as the loader receives it, with a profile and flags."""

    module: Path
    profile: Path
    flags: tuple[str, ...] = ()

    def without_pass(self) -> list[str]:
        return self._opt("no-op-module")

    def with_pass(self, plugin: Path | None, mode: str = EXACT) -> list[str]:
        load = [f"-load-pass-plugin={plugin}", mode] if plugin else []
        profile = f"-sample-profile-file={self.profile}"
        return [*self._opt("sample-profile"), *load, profile, *self.flags]

    def _opt(self, passes: str) -> list[str]:
        return [llvm("opt"), str(self.module), f"-passes={passes}"]


@dataclass(frozen=True)
class Shape:
    """A workload from `tools.stress`."""

    name: str
    size: int
    flavour: str = "line"
    encoding: str = "text"
    options: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()

    def scaled(self, factor: float) -> "Shape":
        return replace(self, size=max(1, round(self.size * factor)))

    def workload(self) -> Workload:
        key = "-".join([self.name, self.flavour, str(self.size), *self.options])
        sources = b"".join(p.read_bytes() for p in sorted((ROOT / "tools/stress").glob("*.py")))
        folder = _cached(CACHE / f"{key}-{_digest(sources)}", self._generate)
        profile = text = folder / f"{self.name}.prof"
        if options := ENCODINGS[self.encoding]:
            convert = [llvm("llvm-profdata"), "merge", "--sample", *options, str(text)]
            profile = _cached(folder / self.encoding, lambda out: run([*convert, "-o", out]))
        return Workload(folder / "module.bc", profile, self.flags)

    def _generate(self, folder: Path) -> None:
        # In a process of its own, since a child's peak memory starts from its parent's.
        arguments = [f"--size={self.size}", f"--flavour={self.flavour}", *self.options]
        run([sys.executable, "-m", "tools.stress", self.name, folder, *arguments], ROOT)
        passes = "no-op-module" if self.flavour == "line" else "pseudo-probe"
        run([llvm("opt"), f"-passes={passes}", f"{self.name}.ll", "-o", "module.bc"], folder)


def real_workload(subject: Subject) -> tuple[Workload, Build, str]:
    """Return a program's largest source file as a workload, its build, and its path there."""
    folder = CACHE / subject.name
    source = max(subject.stage(folder), key=lambda path: (folder / path).stat().st_size)
    build = Build(subject, folder)

    def capture(module: Path) -> None:
        dump = ["-mllvm", "-print-before=sample-profile", "-mllvm", f"-ir-dump-directory={folder}"]
        run([*build.compile_command(source), *dump, "-emit-llvm", "-o", os.devnull], folder)
        run([llvm("llvm-as"), min(folder.glob("*-before.ll")), "-o", module])

    key = _digest((folder / source).read_bytes() + repr(subject.flags).encode())
    module = _cached(CACHE / f"{subject.name}-{key}.bc", capture)
    # Clang turns flow inference on.
    workload = Workload(module, folder / subject.staged_profile, ("-sample-profile-use-profi",))
    return workload, build, source


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]


def _cached(path: Path, make: Callable[[Path], object]) -> Path:
    """Make `path` unless it exists. An interruption leaves nothing that looks finished."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            make(Path(scratch, path.name))
            Path(scratch, path.name).rename(path)
    return path
