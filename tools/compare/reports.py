"""Check what `sprofile report` says about real builds of Lua, which stay in target/reports."""

import json
import re
from argparse import Namespace
from dataclasses import replace
from typing import Any

from tools.corpus.profiled import Build, differing, find_subjects
from tools.toolchain import EXACT, TARGET, run


def _stage(name: str, label: str, args: Namespace) -> tuple[Build, list[str]]:
    subject, folder = find_subjects()[name], TARGET / "reports" / label
    options = EXACT, f"-sprof-report={folder}/reports"
    return Build(subject, folder, args.plugin, plugin_options=options), subject.stage(folder)


def _summary(build: Build, args: Namespace) -> Any:
    report = json.loads(run([args.sprofile, "report", "reports", "--json"], build.folder).stdout)
    losses = report["losses"]
    report["fixable"] = sum(loss["percent"] for loss in losses if not loss["normal"])
    report["top_cause"] = losses[0]["cause"] if losses else "nothing"
    line = "{applied_percent:.1f}% applied, {fixable:.1f}% fixable, most of all lost to {top_cause}"
    print(f"{build.folder.name}: {line.format_map(report)}", flush=True)
    return report


def _claims_if_fresh(build: Build, summary: Any) -> dict[str, bool]:
    profile = (build.folder / build.subject.staged_profile).read_text()
    counted = sum(map(int, re.findall(r"(?m)^ +[\d.]+: (\d+)(?: |$)", profile)))
    name = build.folder.name
    return {
        f"{name} has the {counted} samples of the profile's text": summary["samples"] == counted,
        f"{name} has most samples applied": summary["applied_percent"] > 75,
        f"{name} has next to nothing to fix": summary["fixable"] < 1,
    }


def main(args: Namespace) -> bool:
    build, sources = _stage("lua.line", "line", args)
    objects, fresh = build.compile(sources, args.pool), _summary(build, args)
    claims = _claims_if_fresh(build, fresh)
    unreported = replace(build, plugin=None).compile(sources, args.pool)
    claims["reporting leaves the objects alone"] = not differing(unreported, objects)

    build, _ = _stage("lua.line", "other-path", args)
    build.compile([f"./{source}" for source in sources], args.pool)
    moved = _summary(build, args)
    loss = fresh["applied_percent"] - moved["applied_percent"]
    claims["another path costs 10 points"] = loss >= 10
    claims["another path is the top cause"] = moved["top_cause"] == "source-path"

    build = replace(_stage("lua.cs", "cs-thinlto", args)[0], lto="thin")
    build.link(build.compile(sources, args.pool), threads=2)
    claims |= _claims_if_fresh(build, _summary(build, args))
    print(*(f"not true: {claim}\n" for claim, holds in claims.items() if not holds), sep="", end="")
    return all(claims.values())
