"""Check what `sprofile report` says about real builds of Lua, which stay in target/reports."""

import json
import re
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from tools import toolchain
from tools.real.build import Build, differing
from tools.real.programs import EXAMPLES, LUA, Subject

RECORD = re.compile(r"^ +[\d.]+: (\d+)(?: |$)", re.MULTILINE)


@dataclass(frozen=True)
class Figures:
    samples: int
    applied_percent: float
    fixable_percent: float
    top_cause: str


def reporting_build(plugin: Path, kind: str, label: str) -> tuple[Build, list[str]]:
    packed = ".gz" if kind == "cs" else ""
    subject = Subject(LUA, kind, EXAMPLES / f"lua.{kind}.prof{packed}")
    folder = toolchain.TARGET / "reports" / label
    return Build(subject, folder, plugin, reports=folder / "reports"), subject.stage(folder)


def figures(build: Build) -> Figures:
    report = json.loads(build.report("--json"))
    losses = report["losses"]
    fixable = sum(loss["percent"] for loss in losses if not loss["normal"])
    top_cause = losses[0]["cause"] if losses else "nothing"
    found = Figures(report["samples"], report["applied_percent"], fixable, top_cause)
    print(
        f"{build.folder.name}: {found.applied_percent:.1f}% applied, {fixable:.1f}% fixable,"
        f" most of all lost to {found.top_cause}",
        flush=True,
    )
    return found


def check_fresh(build: Build, found: Figures) -> dict[str, bool]:
    profile = (build.folder / build.subject.staged_profile).read_text()
    counted = sum(map(int, RECORD.findall(profile)))
    name = build.folder.name
    return {
        f"{name} has the {counted} samples of the profile's text": found.samples == counted,
        f"{name} has most samples applied": found.applied_percent > 75,
        f"{name} has next to nothing to fix": found.fixable_percent < 1,
    }


def check_lines(plugin: Path, pool: Executor) -> dict[str, bool]:
    build, sources = reporting_build(plugin, "line", "line")
    objects = build.compile(sources, pool)
    fresh = figures(build)
    unreported = replace(build, plugin=None, reports=None).compile(sources, pool)

    moved_build, _ = reporting_build(plugin, "line", "other-path")
    moved_build.compile([f"./{source}" for source in sources], pool)
    moved = figures(moved_build)
    return check_fresh(build, fresh) | {
        "reporting leaves the objects alone": not differing(unreported, objects),
        "another path costs 10 points": moved.applied_percent <= fresh.applied_percent - 10,
        "another path is the top cause": moved.top_cause == "source-path",
    }


def check_contexts(plugin: Path, pool: Executor) -> dict[str, bool]:
    build, sources = reporting_build(plugin, "cs", "cs-thinlto")
    build = replace(build, lto="thin")
    build.link(build.compile(sources, pool), threads=2)
    return check_fresh(build, figures(build))


def main() -> bool:
    parser = toolchain.argument_parser(__doc__)
    toolchain.add_jobs_option(parser)
    args = parser.parse_args()
    with ThreadPoolExecutor(args.jobs) as pool:
        checks = check_lines(args.plugin, pool) | check_contexts(args.plugin, pool)
    for claim, holds in checks.items():
        if not holds:
            print(f"not true: {claim}")
    return all(checks.values())


if __name__ == "__main__":
    toolchain.exit_with(main)
