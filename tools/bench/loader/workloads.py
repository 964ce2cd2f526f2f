"""Inputs for the loader, generated or taken from a real compile."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from tools.bench.loader import shapes, synthetic
from tools.corpus.profiled import Build, Subject
from tools.store import kept
from tools.toolchain import EXACT, llvm, run

INFERENCE = "-sample-profile-use-profi"
"""Clang turns this on."""


@dataclass(frozen=True)
class Workload:
    """Bitcode as the loader receives it, with a profile and flags."""

    module: Path
    profile: Path
    flags: tuple[str, ...] = ()

    def commands(self, plugin: Path, mode: str = EXACT) -> list[list[str]]:
        """Return the runs of `opt` with no pass, with LLVM's, and with the plugin's."""
        opt = [llvm("opt"), str(self.module)]
        load = [*opt, "-passes=sample-profile", f"-sample-profile-file={self.profile}", *self.flags]
        return [[*opt, "-passes=no-op-module"], load, [*load, f"-load-pass-plugin={plugin}", mode]]


@dataclass(frozen=True)
class Shape:
    generate: Callable[[Random, int], shapes.Input]
    size: int
    kind: str = "line"
    encoding: tuple[str, ...] = ()
    """The options for `llvm-profdata`, unless the profile stays text."""
    flags: tuple[str, ...] = ()

    def workload(self, scale: float) -> Workload:
        size = max(1, round(self.size * scale))

        def write(folder: Path) -> None:
            functions, profile = self.generate(Random(1), size)
            passes = "no-op-module" if self.kind == "line" else "pseudo-probe"
            ir = "\n".join(synthetic.module_lines(functions))
            run([llvm("opt"), f"-passes={passes}", "-o", "module.bc"], folder, stdin=ir)
            with (folder / "profile").open("w") as text:
                text.writelines(f"{line}\n" for it in profile for line in it.lines(self.kind))

        name = f"loader/{self.generate.__name__}-{self.kind}-{size}"
        folder = profiles = kept(name, write, Path(shapes.__file__), Path(synthetic.__file__))
        if self.encoding:
            merge = llvm("llvm-profdata"), "merge", "--sample", f"{folder}/profile", *self.encoding
            profiles = kept(name, lambda it: run([*merge, "-o", "profile"], it), merge)
        return Workload(folder / "module.bc", profiles / "profile", self.flags)


def real_workload(subject: Subject) -> tuple[Workload, Build, str]:
    """Return a program's largest source file as a workload, its build, and its path there."""

    def capture(folder: Path) -> None:
        build = Build(subject, folder / "source")
        source = max(subject.stage(build.folder), key=lambda it: (build.folder / it).stat().st_size)
        dump = ["-mllvm", "-print-before=sample-profile", "-mllvm", f"-ir-dump-directory={folder}"]
        run([*build.compile_command(source), *dump, "-emit-llvm", "-o", os.devnull], build.folder)
        run([llvm("llvm-as"), min(folder.glob("*-before.ll")), "-o", "module.bc"], folder)
        (folder / "largest").write_text(source)

    folder = kept(f"loader/{subject.name}", capture, subject, subject.driver, subject.profile)
    build = Build(subject, folder / "source")
    workload = Workload(folder / "module.bc", build.folder / subject.staged_profile, (INFERENCE,))
    return workload, build, (folder / "largest").read_text()
