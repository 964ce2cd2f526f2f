"""Run the loader on the modules of a build, and collect what it claims to have done."""

import json
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tools import takeover
from tools.matching.profiles import Place
from tools.toolchain import ToolError, llvm, run

MODES = {
    "exact": ("-sprof-mode=exact",),
    "salvage": ("-sprof-mode=exact", "-salvage-stale-profile", "-salvage-unused-profile"),
    "improved": ("-sprof-mode=improved",),
}


@dataclass(frozen=True)
class Claim:
    """What one module did with one set of a function's samples."""

    module: str
    body: int
    place: Place
    present_name: str
    records: list[tuple[int, str]]
    """Each count, with a fate such as `applied` or `lost renamed`."""


@dataclass(frozen=True)
class Run:
    claims: list[Claim]
    repaired: list[str]
    """The symbols for which the log shows a repair."""


def command(plugin: Path, profile: Path, mode: str) -> list[str]:
    opt = [llvm("opt"), f"-load-pass-plugin={plugin}", f"-sample-profile-file={profile}"]
    return [*opt, "-passes=sprof-sample-profile", "-disable-output", *MODES[mode]]


def _fate(written: str | dict[str, str]) -> str:
    return written if isinstance(written, str) else " ".join(*written.items())


def _claims(module: str, report: Path) -> Iterator[Claim]:
    for function in json.loads(report.read_text())["functions"]:
        name = function["name"]
        for body in function["bodies"]:
            place = Place(name, body.get("within", name))
            records = [(record[2], _fate(record[4])) for record in body["records"]]
            yield Claim(module, body["id"], place, function.get("present_name", name), records)


def load(loader: list[str], module: Path) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        log = run([*loader, f"-sprof-report={folder}", module], env={"SPROF_LOG": "debug"}).stderr
        reports = list(Path(folder).glob("*.json"))
        if not takeover.loader_runs(log) or len(reports) != 1:
            raise ToolError(f"the plugin's loader did not report on {module}\n{log[-2000:]}")
        claims = list(_claims(module.stem, reports[0]))
    return Run(claims, re.findall(r"(?m)^sprof: repair (\S+): ", log))
