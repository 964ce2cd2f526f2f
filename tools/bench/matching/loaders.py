"""Collect what a profile holds, and what the loader claims to have done with it."""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tools import takeover
from tools.toolchain import llvm

MODES = {
    "exact": ("-sprof-mode=exact",),
    "salvage": ("-sprof-mode=exact", "-salvage-stale-profile", "-salvage-unused-profile"),
    "improved": ("-sprof-mode=improved",),
}
_LOCATED = re.compile(r"( +)\d+(?:\.\d+)?: (?:(\d+)(?: .*)?|(.+):\d+)")


class Place(NamedTuple):
    """A function, and the one that held its code in the profiled program."""

    function: str
    outermost: str


@dataclass(frozen=True)
class Claim:
    """What one module did with one set of a function's samples."""

    body: int
    place: Place
    present_name: str
    records: list[tuple[int, str]]
    """Each count, with a fate such as `applied` or `lost renamed`."""


def samples(text: str) -> Counter[Place]:
    """Sum the counts of a line-based text profile, without sprof's reader."""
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


def command(plugin: Path, profile: Path, mode: str) -> list[str]:
    opt = [llvm("opt"), f"-load-pass-plugin={plugin}", f"-sample-profile-file={profile}"]
    return [*opt, "-passes=sprof-sample-profile", "-disable-output", *MODES[mode]]


def _fate(written: str | dict[str, str]) -> str:
    return written if isinstance(written, str) else " ".join(*written.items())


def _claims(report: Path) -> Iterator[Claim]:
    for function in json.loads(report.read_text())["functions"]:
        name = function["name"]
        for body in function["bodies"]:
            place = Place(name, body.get("within", name))
            records = [(record[2], _fate(record[4])) for record in body["records"]]
            yield Claim(body["id"], place, function.get("present_name", name), records)


def load(loader: list[str], module: Path) -> list[Claim]:
    with tempfile.TemporaryDirectory() as folder:
        takeover.run_loader([*loader, f"-sprof-report={folder}", module])
        (report,) = Path(folder).glob("*.json")
        return list(_claims(report))
