"""Record a release's profile, and count its samples without sprof's reader."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tools.matching.builds import PROGRAM
from tools.matching.corpora import Release
from tools.quality.cache import file_digest
from tools.store import kept
from tools.toolchain import run

_LOCATED = re.compile(r"( +)\d+(?:\.\d+)?: (?:(\d+)(?: .*)?|(.+):\d+)")


class Place(NamedTuple):
    """A function, and the one that held its code in the profiled program."""

    function: str
    outermost: str


def record(release: Release, sprofile: Path) -> Path:
    build = release.build()

    def fill(folder: Path) -> None:
        options = ["--binary", PROGRAM, "--slowdown=4", "-o", str(folder / "line.prof")]
        run([sprofile, "record", *options, "--", *release.workload], build, timeout=600)

    return kept(f"profiles/{release.name}-{file_digest(sprofile)[:12]}", fill) / "line.prof"


def samples(text: str) -> Counter[Place]:
    """Sum the counts of a line-based text profile."""
    counts: Counter[Place] = Counter()
    stack: list[str] = []
    for line in text.splitlines():
        if located := _LOCATED.fullmatch(line):
            indent, count, callee = located.groups()
            del stack[len(indent) :]
            if callee:
                stack.append(callee)
            else:
                counts[Place(stack[-1], stack[0])] += int(count)
        elif line and not line.startswith(" "):
            stack = [line.rsplit(":", 2)[0]]
    return +counts
