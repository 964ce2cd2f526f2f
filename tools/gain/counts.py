"""What a build executes on its trial, as valgrind counts it."""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from tools.gain.builds import Build
from tools.toolchain import llvm, run

# The cache of a current x86 core, whatever the machine has.
_CALLGRIND = (
    "--collect-jumps=yes --dump-instr=yes --dump-line=no"
    " --cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64"
)


@dataclass(frozen=True)
class Counts:
    instructions: int
    taken_branches: int
    """Jumps and calls. Each call is also a return."""
    cache_misses: int
    code_bytes: int
    output: str
    """A digest of what the trial printed."""


def of(build: Build) -> Counts:
    """The profiles of the run stay in the build's `callgrind` folder."""
    return _saved(build, "callgrind", _CALLGRIND)


def quick(build: Build) -> Counts:
    """Without branches and misses. Cachegrind counts a few more instructions than callgrind."""
    return _saved(build, "cachegrind", "--cache-sim=no")


def _saved(build: Build, tool: str, options: str) -> Counts:
    saved = build.folder / f"{tool}.json"
    if not saved.exists():
        saved.write_text(json.dumps(asdict(_count(build, tool, options))))
    return Counts(**json.loads(saved.read_text()))


def _count(build: Build, tool: str, options: str) -> Counts:
    folder = build.folder / tool
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    # Valgrind gives up on the DWARF 5 that clang writes.
    run([llvm("llvm-strip"), "--strip-debug", build.binary])
    valgrind = f"valgrind -q --tool={tool} {options} --{tool}-out-file={folder}/%p"
    output = build.run(build.program.trial, RUN=valgrind)
    totals = sum((_totals(file.read_text().splitlines()) for file in folder.iterdir()), Counter())
    digest = hashlib.sha256(output.encode()).hexdigest()
    return Counts(totals["Ir"], totals["taken"], totals["I1mr"], code_bytes(build.binary), digest)


def _totals(lines: Iterable[str]) -> Counter[str]:
    totals, events = Counter[str](), []
    for line in lines:
        if line.startswith("events:"):
            events = line.split()[1:]
        elif line.startswith(("summary:", "totals:")):
            # Callgrind writes both, and the later one is exact.
            for event, count in zip(events, line.split()[1:], strict=False):
                totals[event] = int(count)
        elif line.startswith(("jump=", "jcnd=", "calls=")):
            # A conditional jump has "taken/executed".
            totals["taken"] += int(line.partition("=")[2].split()[0].partition("/")[0])
    return totals


def code_bytes(binary: Path) -> int:
    rows = map(str.split, run([llvm("llvm-size"), "-A", binary]).stdout.splitlines())
    return sum(int(row[1]) for row in rows if row and row[0].startswith(".text"))
