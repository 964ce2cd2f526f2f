"""The builds of a real program that are compared. Each is made once, and then kept."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from tools import takeover
from tools.quality import cache, workloads
from tools.real.programs import KIND_FLAGS, Subject
from tools.toolchain import ToolError, llvm, run


def _build(subject: Subject, flags: Sequence[str], inputs: Sequence[Path] = ()) -> Path:
    """`flags` may name the `inputs`, which are copied beside the sources."""
    program = subject.program

    def fill(folder: Path) -> None:
        stage = folder / "stage"
        sources = subject.stage(stage)
        for path in inputs:
            shutil.copy(path, stage)
        command = [llvm(program.compiler), *flags, *program.flags, *sources, "-lm", "-fuse-ld=lld"]
        log = run([*command, "-o", folder / "a.out"], stage, takeover.LOGGING).stderr
        has_plugin = any(flag.startswith("-fpass-plugin") for flag in flags)
        if has_plugin and not takeover.loader_runs(log):
            raise ToolError(f"the plugin's loader did not run for {program.name}")
        shutil.rmtree(stage)

    files = [
        cache.file_digest(path) for path in (subject.profile.with_name(program.driver), *inputs)
    ]
    return cache.folder(f"recording-{program.name}", (program, flags, files), fill) / "a.out"


def plain(subject: Subject) -> Path:
    return _build(subject, ["-O2"])


def instrumented_pgo(subject: Subject) -> Path:
    """The program optimized with exact counts of the training run."""
    counting = _build(subject, ["-O2", "-fprofile-generate"])

    def train(folder: Path) -> None:
        command = workloads.command(subject, counting, workloads.TRAINING_SEED)
        run(command, env={"LLVM_PROFILE_FILE": str(folder / "raw")})
        run([llvm("llvm-profdata"), "merge", "raw", "-o", "counts.profdata"], folder)

    script = workloads.script(subject)
    inputs = cache.file_digest(counting), script and cache.file_digest(script)
    counts = cache.folder("recording-counts", inputs, train) / "counts.profdata"
    return _build(subject, ["-O2", f"-fprofile-use={counts.name}"], [counts])


def to_be_recorded(subject: Subject, kind: str) -> Path:
    return _build(subject, KIND_FLAGS[kind])


def sample_pgo(subject: Subject, kind: str, profile: Path, plugin: Path) -> Path:
    flags = [f"-fprofile-sample-use={profile.name}", f"-fpass-plugin=./{plugin.name}"]
    # Older versions of Valgrind give up on DWARF 5.
    flags.append("-Wl,--strip-debug")
    return _build(subject, [*KIND_FLAGS[kind], *flags], [profile, plugin])
