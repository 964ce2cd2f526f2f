"""Optimize Lua with one command, and check that the default mode gives LLVM's own objects."""

import os
import platform
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import toolchain
from tools.quality import workloads
from tools.real.build import Build, differing
from tools.real.programs import EXAMPLES, LUA, Subject
from tools.takeover import require_takeover

PROGRAM = Path("interpreter")
REFUSALS = ("this system forbids tracing", "cannot set up the recorder")
"""How `sprofile record` says that the system, and not the program, is at fault."""


def write_makefile(folder: Path, sources: list[str]) -> None:
    """An ordinary one, which knows nothing of sprof."""
    objects = " ".join(Path(source).with_suffix(".o").name for source in sources)
    (folder / "Makefile").write_text(
        f"CFLAGS = -O2 {shlex.join(LUA.flags)}\nVPATH = lua\n"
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
    environment = os.environ | {"CC": toolchain.llvm("clang"), "CXX": toolchain.llvm("clang++")}
    done = subprocess.run([sprofile, *arguments], cwd=folder, env=environment, check=False)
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
    (folder / "workload.lua").symlink_to(EXAMPLES / "workload.lua")
    # The measurement has another seed, so that it is not the very run that the profile describes.
    train, measure = (
        f"./{PROGRAM} workload.lua {seed}"
        for seed in (workloads.TRAINING_SEED, workloads.TRIAL_SEED)
    )
    options = ["--build", make, "--train", train, "--measure", measure, "--report", reports]
    show(sprofile, folder, "optimize", *options)


def main() -> bool:
    plugin = toolchain.argument_parser(__doc__).parse_args().plugin
    require_takeover(plugin)
    subject = Subject(LUA, "line", EXAMPLES / "lua.line.prof")
    folder = toolchain.TARGET / "demo"
    sources = subject.stage(folder)
    write_makefile(folder, sources)
    optimize(subject, plugin.with_name("sprofile"), folder)

    print("\nBuilding Lua with the plugin in exact mode, and with LLVM's own pass", flush=True)
    built_in = Build(subject, folder)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        expected = built_in.compile(sources, pool)
        different = differing(expected, Build(subject, folder, plugin).compile(sources, pool))
    print(f"{len(sources) - len(different)} of {len(sources)} objects are identical.")
    if different:
        print(f"These differ: {' '.join(different)}")

    programs = folder / PROGRAM, built_in.link(expected)
    commands = (workloads.command(subject, it, workloads.TRIAL_SEED) for it in programs)
    if len(answers := {toolchain.run(command).stdout for command in commands}) != 1:
        raise toolchain.ToolError(f"the builds compute different results: {sorted(answers)}")
    return not different


if __name__ == "__main__":
    toolchain.exit_with(main)
