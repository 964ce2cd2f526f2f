"""What improved mode's loader adds to the compile of a build's largest module."""

import re
import tempfile
from pathlib import Path

from tools.matching import builds, loaders
from tools.quality.cache import file_digest
from tools.store import kept
from tools.toolchain import Command, llvm, run


def _instructions(command: Command) -> int:
    """Count with cachegrind, which keeps no call graph and so is quicker than callgrind."""
    with tempfile.TemporaryDirectory() as folder:
        cachegrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no"]
        report = run([*cachegrind, *command], Path(folder)).stderr
    return int(re.findall(r"I +refs: +([\d,]+)", report)[-1].replace(",", ""))


def _back_end_instructions(module: Path, profile: Path) -> int:
    """The front end is left out, so a share of the whole compile is smaller than one of this."""

    def count(folder: Path) -> None:
        clang = [llvm("clang"), "-O2", "-w", "-fintegrated-cc1", f"-fprofile-sample-use={profile}"]
        (folder / "count").write_text(str(_instructions([*clang, "-c", module])))

    name = f"instructions/{file_digest(module)[:12]}-{file_digest(profile)[:12]}"
    return int((kept(name, count) / "count").read_text())


def print_cost(build: Path, plugin: Path, profile: Path) -> None:
    module = max(builds.modules(build), key=lambda it: it.stat().st_size)
    exact, improved = (
        _instructions([*loaders.command(plugin, profile, mode), module])
        for mode in ("exact", "improved")
    )
    whole = _back_end_instructions(module, profile)
    print(
        f"{module.stem}: the loader's run takes {exact / 1e6:.0f} M instructions in exact mode and"
        f" {improved / 1e6:.0f} M in improved mode, which adds {(improved - exact) / whole:.2%}"
        f" to the {whole / 1e6:.0f} M of optimization and code generation"
    )
