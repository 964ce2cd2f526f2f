"""What a build executes on its trial, as callgrind counts it."""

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
    "valgrind -q --tool=callgrind --collect-jumps=yes --dump-instr=yes --dump-line=no"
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
    saved = build.folder / "counts.json"
    if not saved.exists():
        saved.write_text(json.dumps(asdict(_count(build))))
    return Counts(**json.loads(saved.read_text()))


def _count(build: Build) -> Counts:
    folder = build.folder / "callgrind"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    # Valgrind gives up on the DWARF 5 that clang writes.
    run([llvm("llvm-strip"), "--strip-debug", build.binary])
    output = build.run(build.program.trial, RUN=f"{_CALLGRIND} --callgrind-out-file={folder}/%p")
    totals = sum((_totals(file.read_text().splitlines()) for file in folder.iterdir()), Counter())
    digest = hashlib.sha256(output.encode()).hexdigest()
    return Counts(totals["Ir"], totals["taken"], totals["I1mr"], code_bytes(build.binary), digest)


def _totals(lines: Iterable[str]) -> Counter[str]:
    totals, events = Counter[str](), []
    for line in lines:
        if line.startswith("events:"):
            events = line.split()[1:]
        elif line.startswith("totals:"):
            totals.update(dict(zip(events, map(int, line.split()[1:]), strict=False)))
        elif line.startswith(("jump=", "jcnd=", "calls=")):
            # A conditional jump has "taken/executed".
            totals["taken"] += int(line.partition("=")[2].split()[0].partition("/")[0])
    return totals


def code_bytes(binary: Path) -> int:
    rows = map(str.split, run([llvm("llvm-size"), "-A", binary]).stdout.splitlines())
    return sum(int(row[1]) for row in rows if row and row[0].startswith(".text"))
