"""Run one case through both passes, and keep it if they disagree."""

import math
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from tools import takeover
from tools.differential import case, coverage
from tools.outcome import Outcome, difference
from tools.toolchain import EXACT, Skipped, ToolError, llvm, quoted

TIMED_OUT = -1000
"""A status that, like a signal's, is negative."""
RERUNS = 12
"""How often the built-in pass has to repeat itself before a difference counts."""
OUTPUT = "output.ll"


class Verdict(Enum):
    IDENTICAL = "identical"
    IMPROVED = "changed by the improved mode"
    BUILT_IN_CRASHES = "the built-in pass crashes"
    BUILT_IN_HANGS = "the built-in pass hangs"
    BUILT_IN_VARIES = "the built-in pass varies from run to run"
    FAILED = "failed"


EXCUSED_PERCENT = {
    Verdict.BUILT_IN_CRASHES: 3,
    Verdict.BUILT_IN_HANGS: 0.5,
    Verdict.BUILT_IN_VARIES: 0.5,
}
"""How many of a run's cases may go uncompared. About 1% crash, and hardly any do the others."""
CASES_FOR_AN_IMPROVEMENT = 100


def doubts(verdicts: Counter[Verdict], improved: bool) -> list[str]:
    """Say why a run, though none of its cases failed, shows too little."""
    cases = verdicts.total()
    found = [
        f"Too many cases were not compared: {verdict.value} in {verdicts[verdict]}, over {limit}."
        for verdict, percent in EXCUSED_PERCENT.items()
        if verdicts[verdict] > (limit := math.ceil(cases * percent / 100))
    ]
    if improved and cases >= CASES_FOR_AN_IMPROVEMENT and not verdicts[Verdict.IMPROVED]:
        found.append("The improved mode changed no case, so it cannot have been on.")
    if not found and verdicts.keys() <= EXCUSED_PERCENT.keys():
        raise Skipped("the built-in pass gave no result to compare with")
    return found


@dataclass(frozen=True)
class Result:
    seed: int
    verdict: Verdict
    problem: str | None
    behaviours: frozenset[str]


@dataclass(frozen=True)
class Judge:
    plugin: Path
    saved_cases: Path
    keep_all: bool
    improved: bool
    """Whether to run the improved mode, whose output may differ but must pass the verifier."""

    def __call__(self, seed: int) -> Result:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            try:
                built_in_command = [llvm("opt"), *case.write_case(seed, folder)]
            except ToolError as error:
                raise ToolError(f"cannot generate case {seed}: {error}") from None
            plugin_command = [*built_in_command, f"-load-pass-plugin={self.plugin}"]
            plugin_command += ["-sprof-mode=improved" if self.improved else EXACT]
            built_in = _execute(built_in_command, folder)
            plugin = _execute(plugin_command, folder)
            if _broken_by_another_pass(built_in, plugin_command, folder):
                built_in_command.append("-disable-verify")
                plugin_command.append("-disable-verify")
                built_in = _execute(built_in_command, folder)
                plugin = _execute(plugin_command, folder)
            _require_valid_input(seed, built_in)
            verdict, problem = _compare(built_in, plugin, built_in_command, folder, self.improved)
            if problem or self.keep_all:
                _record(folder / "built-in", built_in_command, built_in)
                _record(folder / "plugin", plugin_command, plugin)
                shutil.rmtree(self.saved_cases / str(seed), ignore_errors=True)
                shutil.copytree(folder, self.saved_cases / str(seed))
        return Result(seed, verdict, problem, coverage.behaviours(built_in))


def _execute(command: list[str], folder: Path) -> Outcome:
    remarks = folder / case.REMARKS
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | takeover.LOGGING | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
            capture_output=True,
            timeout=case.TIME_LIMIT,
            check=False,
        )
        files = {OUTPUT: done.stdout}
        if remarks.exists():
            files[case.REMARKS] = remarks.read_bytes()
        return Outcome(done.returncode, done.stderr.decode(errors="replace"), files)
    except subprocess.TimeoutExpired:
        return Outcome(TIMED_OUT, f"no result after {case.TIME_LIMIT} s", {})
    finally:
        remarks.unlink(missing_ok=True)


def _broken_by_another_pass(built_in: Outcome, plugin_command: list[str], folder: Path) -> bool:
    """Some passes of LLVM 19 turn the loader's valid output into invalid IR, whoever loaded."""
    if "Broken module found" not in built_in.messages:
        return False
    messages = _execute([*plugin_command, "-verify-each"], folder).messages
    culprit = re.search(r'found after pass "(.*?)"', messages)
    return culprit is not None and not culprit[1].startswith("sprof::")


def _require_valid_input(seed: int, built_in: Outcome) -> None:
    """A case that `opt` refuses, or strips of its debug information, is identical for free."""
    refused = built_in.status > 0 and "significantly mismatches" not in built_in.messages
    if refused or "ignoring invalid debug info" in built_in.messages:
        raise ToolError(f"case {seed} is not valid input:\n{built_in.messages[-2000:]}")


def _compare(
    built_in: Outcome, plugin: Outcome, built_in_command: list[str], folder: Path, improved: bool
) -> tuple[Verdict, str | None]:
    if plugin.status < 0:
        too = " too" if built_in.status < 0 else ""
        return Verdict.FAILED, f"the plugin crashes or hangs{too}\n{_before_stack_dump(plugin)}"
    if plugin.status and built_in.status < 0:
        return Verdict.FAILED, f"the plugin refuses valid input\n{plugin.messages[-1500:]}"
    if built_in.status < 0:
        hangs = built_in.status == TIMED_OUT
        return Verdict.BUILT_IN_HANGS if hangs else Verdict.BUILT_IN_CRASHES, None

    summary = b'!"ProfileSummary"'
    loaded = summary in plugin.files[OUTPUT] and summary not in (folder / case.MODULE).read_bytes()
    if loaded and not takeover.loader_runs(plugin.messages):
        return Verdict.FAILED, "the profile was loaded, but not by the plugin"

    unlogged = Outcome(plugin.status, takeover.without_log(plugin.messages), plugin.files)
    if (problem := difference(built_in, unlogged)) is None:
        return Verdict.IDENTICAL, None
    if improved:
        if plugin.status and not built_in.status:
            return Verdict.FAILED, problem
        return Verdict.IMPROVED, None
    if any(_execute(built_in_command, folder) != built_in for _ in range(RERUNS)):
        return Verdict.BUILT_IN_VARIES, None
    return Verdict.FAILED, problem


def _before_stack_dump(outcome: Outcome) -> str:
    return outcome.messages.partition("PLEASE submit a bug report")[0][-1500:]


def _record(folder: Path, command: list[str], outcome: Outcome) -> None:
    """Store an outcome beside a script that produces it again."""
    folder.mkdir()
    (folder / "messages.txt").write_text(outcome.messages)
    for name, content in outcome.files.items():
        (folder / name).write_bytes(content)
    script = folder / "run"
    script.write_text(f'#!/bin/sh\ncd "$(dirname "$0")/.." || exit\nexec {quoted(command)} "$@"\n')
    script.chmod(0o755)
