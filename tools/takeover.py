"""Proof that the plugin did the work.

LLVM runs its own pass when a plugin fails to take over, so every comparison of outputs would
pass for a plugin that does nothing.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from tools.toolchain import Command, ToolError, llvm, quoted, run

LOGGING = {"SPROF_LOG": "info"}
"""The environment in which the plugin logs each loader run and each parse of a profile."""

BUILT_IN_SYMBOLS = re.compile(
    r"SampleProfileLoaderPass::run|PseudoProbeUpdatePass::run|SampleProfileReader"
    r"|SampleContextTracker|SampleProfileMatcher|applyFlowInference"
    r"|sampleprof::FunctionSamples|SampleProfileSummaryBuilder"
)
PASSES = (
    ("sample-profile", "SampleProfileLoaderPass", "sprof::SampleProfilePass"),
    ("pseudo-probe-update", "PseudoProbeUpdatePass", "sprof::ProbeUpdatePass"),
)


def loader_runs(stderr: str) -> int:
    return stderr.count("sprof: annotating ")


def profile_reads(stderr: str) -> int:
    return stderr.count("sprof: reading ")


def without_log(stderr: str) -> str:
    return re.sub(r"^sprof: .*\n", "", stderr, flags=re.MULTILINE)


def run_loader(
    command: Command, cwd: Path | None = None, log: str = "info"
) -> subprocess.CompletedProcess[str]:
    """Run a command that has to succeed, and in which the plugin's loader has to run."""
    done = run(command, cwd, {"SPROF_LOG": log})
    if not loader_runs(done.stderr):
        raise ToolError(f"the plugin's loader did not run in {quoted(command)}")
    return done


def require_takeover(plugin: Path) -> None:
    """Refuse a plugin that imports LLVM's sample-profile code or lets its passes run."""
    if not plugin.is_file():
        raise ToolError(f"no plugin at {plugin}; build it with `cargo build --release`")
    if symbol := BUILT_IN_SYMBOLS.search(run([llvm("llvm-nm"), "-DCu", plugin]).stdout):
        raise ToolError(f"the plugin imports LLVM's own {symbol[0]}")
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "small.prof")
        profile.write_text("main:1:1\n 1: 1\n")
        opt = [llvm("opt"), f"-load-pass-plugin={plugin}", f"-sample-profile-file={profile}"]
        opt += ["-debug-pass-manager", "-disable-output", os.devnull]
        for name, theirs, ours in PASSES:
            trace = run([*opt, f"-passes={name}"]).stderr
            if f"Running pass: {theirs} " in trace:
                raise ToolError(f"-passes={name} still runs LLVM's own {theirs}")
            if f"Running pass: {ours} " not in trace:
                raise ToolError(f"-passes={name} does not run {ours}")
