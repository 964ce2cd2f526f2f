"""Build Lua without and with a sample profile, time both, check the objects, and report."""

import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import toolchain
from tools.real.build import Build, differing
from tools.real.programs import EXAMPLES, LUA, Subject
from tools.takeover import require_takeover

RUNS = 7
SEED = "2"
"""The profile was taken with seed 1, so this is not the very run that it describes."""


def time_workload(binaries: dict[str, Path]) -> None:
    seconds: dict[str, list[float]] = {name: [] for name in binaries}
    answers = set()
    for _ in range(RUNS):
        for name, binary in binaries.items():
            start = time.perf_counter()
            answers.add(toolchain.run([binary, EXAMPLES / "workload.lua", SEED]).stdout)
            seconds[name].append(time.perf_counter() - start)
    if len(answers) != 1:
        raise toolchain.ToolError(f"the builds compute different results: {sorted(answers)}")
    print(f"\nRun time of workload.lua, median and range of {RUNS} alternating runs:")
    for name, runs in seconds.items():
        print(f"  {name:20} {statistics.median(runs):.3f} s ({min(runs):.3f} to {max(runs):.3f})")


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
        print(f"Building Lua with {subject.profile.name} and the plugin", flush=True)
        objects = ours.compile(sources, pool)
        print(f"Building Lua with {subject.profile.name} and LLVM's own pass", flush=True)
        different = differing(Build(subject, folder).compile(sources, pool), objects)

    time_workload({"without a profile": baseline, "with the profile": ours.link(objects)})
    identical = len(objects) - len(different)
    print(f"\n{identical} of {len(objects)} objects are identical to the built-in pass's.")
    if different:
        print(f"These differ: {' '.join(different)}")
    print(f"\n{ours.report('--html', folder / 'report.html')}", end="")
    return not different


if __name__ == "__main__":
    toolchain.exit_with(main)
