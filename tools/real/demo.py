"""Record a profile of Lua, optimize with it, check the objects, and report."""

import os
import platform
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import toolchain
from tools.quality import workloads
from tools.real.build import Build, differing
from tools.real.programs import EXAMPLES, LUA, Subject
from tools.recording.recorder import record
from tools.takeover import require_takeover

REFUSALS = ("this system forbids tracing", "cannot set up the recorder")
"""How `sprofile record` says that the system, and not the program, is at fault."""


def record_profile(subject: Subject, binary: Path, sprofile: Path, profile: Path) -> str | None:
    """Replace `profile` with a recorded one, or return why this machine cannot record."""
    if platform.machine() != "x86_64":
        return "recording needs an x86-64 processor"
    command = workloads.command(subject, binary, workloads.TRAINING_SEED)
    try:
        print(record(sprofile, profile, command).messages, end="")
    except toolchain.ToolError as error:
        lines = str(error).splitlines()
        if refusal := next((line for line in lines if any(r in line for r in REFUSALS)), None):
            return refusal.removeprefix("error: ")
        raise
    return None


def check_answers(subject: Subject, *binaries: Path) -> None:
    """Use another seed than for the profile, so that this is not the very run it describes."""
    commands = (workloads.command(subject, binary, workloads.TRIAL_SEED) for binary in binaries)
    answers = {toolchain.run(command).stdout for command in commands}
    if len(answers) != 1:
        raise toolchain.ToolError(f"the builds compute different results: {sorted(answers)}")


def main() -> bool:
    plugin = toolchain.argument_parser(__doc__).parse_args().plugin
    require_takeover(plugin)
    subject = Subject(LUA, "line", EXAMPLES / "lua.line.prof")
    folder = toolchain.TARGET / "demo"
    sources = subject.stage(folder)
    plain = Build(subject, folder, use_profile=False)
    ours = Build(subject, folder, plugin, reports=folder / "reports")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        print("Building Lua without a profile", flush=True)
        baseline = plain.link(plain.compile(sources, pool))
        print("Recording workload.lua with `sprofile record`", flush=True)
        sprofile, profile = plugin.with_name("sprofile"), folder / subject.staged_profile
        if obstacle := record_profile(subject, baseline, sprofile, profile):
            bundled = subject.profile.relative_to(toolchain.ROOT)
            print(f"Using the bundled {bundled} instead, because {obstacle}")
        print("Building Lua with the profile and the plugin", flush=True)
        objects = ours.compile(sources, pool)
        print("Building Lua with the profile and LLVM's own pass", flush=True)
        different = differing(Build(subject, folder).compile(sources, pool), objects)

    check_answers(subject, baseline, ours.link(objects))
    identical = len(objects) - len(different)
    print(f"\n{identical} of {len(objects)} objects are identical to the built-in pass's.")
    if different:
        print(f"These differ: {' '.join(different)}")
    print(f"\n{ours.report('--html', folder / 'report.html')}", end="")
    return not different


if __name__ == "__main__":
    toolchain.exit_with(main)
