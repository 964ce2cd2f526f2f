"""The builds of a real program that are recorded. Each is made once, and then kept."""

import shutil
from pathlib import Path

from tools.quality import cache
from tools.real.programs import KIND_FLAGS, Subject
from tools.toolchain import llvm, run


def to_be_recorded(subject: Subject, kind: str) -> Path:
    program, flags = subject.program, KIND_FLAGS[kind]

    def fill(folder: Path) -> None:
        stage = folder / "stage"
        sources = subject.stage(stage)
        command = [llvm(program.compiler), *flags, *program.flags, *sources, "-lm", "-fuse-ld=lld"]
        run([*command, "-o", folder / "a.out"], stage)
        shutil.rmtree(stage)

    driver = cache.file_digest(subject.profile.with_name(program.driver))
    return cache.folder(f"recording-{program.name}", (program, flags, driver), fill) / "a.out"
