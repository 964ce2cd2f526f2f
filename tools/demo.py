"""Optimize Lua with one command, and check that it still computes what a plain build does."""

import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

from tools import toolchain
from tools.corpus.profiled import TRAINING_SEED, TRIAL_SEED, Subject, find_subjects
from tools.corpus.programs import compilers
from tools.takeover import require_takeover

PROGRAM = Path("interpreter")
REFUSALS = ("this system forbids tracing", "cannot set up the recorder")
"""How `sprofile record` says that the system, and not the program, is at fault."""


def write_makefile(subject: Subject, folder: Path, sources: list[str]) -> None:
    """An ordinary one, which knows nothing of sprof."""
    objects = " ".join(Path(source).with_suffix(".o").name for source in sources)
    (folder / "Makefile").write_text(
        f"CFLAGS = -O2 {shlex.join(subject.program.flags)}\nVPATH = lua\n"
        f"{PROGRAM}: {objects}\n\t$(CC) $^ -lm -o $@\n"
    )


def obstacle_to_recording(sprofile: Path, folder: Path) -> str | None:
    if platform.machine() != "x86_64":
        return "recording needs an x86-64 processor"
    trial: list[str | Path] = [sprofile, "record", "-o", folder / "trial.prof", "--", "true"]
    lines = subprocess.run(trial, capture_output=True, text=True, check=False).stderr.splitlines()
    refusal = next((line for line in lines if any(it in line for it in REFUSALS)), None)
    return refusal and refusal.removeprefix("error: ")


def show(sprofile: Path, folder: Path, *arguments: str) -> None:
    print(f"\n$ sprofile {shlex.join(arguments)}", flush=True)
    done = subprocess.run([sprofile, *arguments], cwd=folder, env=os.environ | compilers())
    if done.returncode != 0:
        sys.exit(done.returncode)


def optimize(subject: Subject, sprofile: Path, folder: Path) -> None:
    make = f"make -s -j{os.cpu_count()}"
    reports = str(folder / "reports")
    if obstacle := obstacle_to_recording(sprofile, folder):
        print(f"Using the bundled {subject.profile.name}, because {obstacle}")
        options = ["--profile", subject.staged_profile, "--report", reports]
        show(sprofile, folder, "build", *options, "--", *make.split())
        show(sprofile, folder, "report", reports, "--html", f"{reports}/report.html")
        return
    (folder / "workload.lua").symlink_to(subject.profile.with_name("workload.lua"))
    # The measurement has another seed, so that it is not the very run that the profile describes.
    train, measure = (f"./{PROGRAM} workload.lua {seed}" for seed in (TRAINING_SEED, TRIAL_SEED))
    options = ["--build", make, "--train", train, "--measure", measure, "--report", reports]
    show(sprofile, folder, "optimize", *options)


def main() -> bool:
    plugin, folder = toolchain.TARGET / "release/libsprof.so", toolchain.TARGET / "demo"
    require_takeover(plugin)
    subject = find_subjects()["lua.line"]
    write_makefile(subject, folder, sources := subject.stage(folder))
    optimize(subject, plugin.with_name("sprofile"), folder)
    toolchain.run([*subject.clang, "-O0", *sources, "-lm", "-o", "plain"], folder)
    commands = (subject.command(folder / it, TRIAL_SEED) for it in (PROGRAM, "plain"))
    if len(answers := {toolchain.run(command).stdout for command in commands}) != 1:
        raise toolchain.ToolError(f"the builds compute different results: {sorted(answers)}")
    return True


if __name__ == "__main__":
    toolchain.exit_with(main)
