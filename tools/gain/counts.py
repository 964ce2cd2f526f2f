"""What a build executes in a job, as valgrind counts it."""

import json
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from tools.gain.builds import Build, digest
from tools.store import kept
from tools.toolchain import ToolError, llvm, run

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
    output: str
    """A digest of what the job printed."""


Count = Callable[[Build, str], Counts]


def full(build: Build, job: str) -> Counts:
    """The profiles of the run stay in the build's `callgrind` folder."""
    return _saved(build, job, "callgrind", _CALLGRIND)


def quick(build: Build, job: str) -> Counts:
    """Without branches and misses. Cachegrind counts a few more instructions than callgrind."""
    return _saved(build, job, "cachegrind", "--cache-sim=no")


def checked(build: Build, plain: Build, job: str, count: Count = quick) -> Counts:
    if count(build, job).output != count(plain, job).output:
        raise ToolError(f"{build.job(job)} prints another result than {plain.job(job)}")
    return count(build, job)


def _saved(build: Build, job: str, tool: str, options: str) -> Counts:
    """A new plugin often gives the same program, which then is not counted again."""
    build.job(job)
    parts = build.binary.read_bytes(), build.program.jobs[job].encode(), options.encode()
    name = f"gain/{build.program.name}/counts/{job}-{digest(*parts)}"

    def fill(folder: Path) -> None:
        (folder / "counts.json").write_text(json.dumps(asdict(_count(build, job, tool, options))))

    return Counts(**json.loads((kept(name, fill) / "counts.json").read_text()))


def _count(build: Build, job: str, tool: str, options: str) -> Counts:
    folder = build.folder / tool / job
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    valgrind = f"valgrind -q --tool={tool} {options} --{tool}-out-file={folder}/%p"
    with NamedTemporaryFile() as file:
        run(["sh", "-c", 'sh "$0" >"$1"', build.job(job), file.name], env={"RUN": valgrind})
        output = file.read()
    profiles = [file.read_text().splitlines() for file in folder.iterdir()]
    totals = sum(map(_totals, profiles), Counter())
    if tool == "cachegrind" and (function := build.program.spins_in):
        totals["Ir"] -= sum(_instructions_in(function, lines) for lines in profiles)
    if not output or not totals["Ir"]:
        raise ToolError(f"{build.job(job)} printed nothing, or ran nothing under $RUN")
    return Counts(totals["Ir"], totals["taken"], totals["I1mr"], digest(output))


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


def _instructions_in(function: str, lines: Iterable[str]) -> int:
    count, is_inside = 0, False
    for line in lines:
        if line.startswith("fn="):
            is_inside = line == f"fn={function}"
        elif is_inside and line[:1].isdigit():
            count += int(line.split()[1])
    return count


def code_bytes(binary: Path) -> int:
    rows = map(str.split, run([llvm("llvm-size"), "-A", binary]).stdout.splitlines())
    return sum(int(row[1]) for row in rows if row and row[0].startswith(".text"))
