"""Builds a program with a loader, and measures the result on an input that was not profiled."""

import re
import shutil
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from tools.quality import cache, workloads
from tools.quality.loaders import Loader
from tools.real.build import Build
from tools.real.programs import Subject
from tools.toolchain import llvm, run

# Fixed, so that the counts do not depend on the machine.
_SIMULATION = (
    "--branch-sim=yes",
    "--cache-sim=yes",
    "--I1=32768,8,64",
    "--D1=32768,8,64",
    "--LL=8388608,16,64",
)
EVENTS = {
    "instructions": ("Ir",),
    "branches": ("Bc", "Bi"),
    "mispredicted": ("Bcm", "Bim"),
    "I1 misses": ("I1mr",),
    "D1 misses": ("D1mr", "D1mw"),
}


@dataclass(frozen=True)
class _BuildWithOptions(Build):
    options: tuple[str, ...] = ()

    def compile_command(self, source: str) -> list[str]:
        options = (word for option in self.options for word in ("-mllvm", option))
        return [*super().compile_command(source), *options]


def build(subject: Subject, loader: Loader | None, pool: Executor) -> Path:
    """Build without LTO. With no loader, the profile is not used."""

    def fill(folder: Path) -> None:
        stage = folder / "stage"
        sources = subject.stage(stage)
        recipe = (
            _BuildWithOptions(subject, stage, loader.plugin, options=loader.options)
            if loader
            else Build(subject, stage, use_profile=False)
        )
        # Debug information names the folder, which would make equal programs look different.
        binary = recipe.link(recipe.compile(sources, pool))
        run([llvm("llvm-strip"), "-g", "-R", ".note.gnu.build-id", binary, "-o", folder / "a.out"])
        shutil.rmtree(stage)

    program = subject.program
    driver = cache.file_digest(subject.profile.with_name(program.driver))
    guide = loader and (cache.file_digest(subject.profile), loader.identity)
    label = f"binary-{subject.name}-{loader.name}" if loader else f"binary-{program.name}"
    return cache.folder(label, (program, subject.flags, driver, guide), fill) / "a.out"


def trial(subject: Subject, binary: Path) -> list[str]:
    return workloads.command(subject, binary, workloads.TRIAL_SEED)


def code_size(binary: Path) -> int:
    sections = run([llvm("llvm-size"), "-A", binary]).stdout
    return sum(map(int, re.findall(r"^\.text\S*\s+(\d+)", sections, re.MULTILINE)))


def events(subject: Subject, binary: Path, simulate: bool) -> dict[str, int]:
    """Count under valgrind. Without simulation there are only instructions."""

    def compute(scratch: Path) -> dict[str, int]:
        # The length of the command line shifts the stack, and so the cache misses.
        shutil.copy(binary, scratch)
        # cachegrind counts the same instructions several times as fast.
        tool = "callgrind" if simulate else "cachegrind"
        options = [f"--{tool}-out-file=counts", *(_SIMULATION if simulate else ["--cache-sim=no"])]
        program = ["./a.out", *trial(subject, binary)[1:]]
        run(["valgrind", f"--tool={tool}", *options, *program], scratch)
        text = (scratch / "counts").read_text(errors="replace")
        names, values = (
            re.findall(rf"^{row}: (.*)", text, re.M)[0] for row in ("events", "summary")
        )
        return dict(zip(names.split(), map(int, values.split()), strict=False))

    script = workloads.script(subject)
    inputs = cache.file_digest(binary), script and cache.file_digest(script), simulate
    counts = cache.value(f"events-{subject.program.name}", inputs, compute)
    return {
        title: sum(counts[name] for name in names)
        for title, names in EVENTS.items()
        if names[0] in counts
    }
