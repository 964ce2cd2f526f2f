"""Runs opt, clang or lld, and fails unless sprof ran in place of LLVM's passes.

usage: prove_takeover.py success|error|idle SECONDS PREFIX COMMAND...

Both write the same IR, so the evidence is elsewhere: sprof's log shows that ours ran,
and the pass manager's trace that LLVM's did not. They are kept in PREFIX.log and
PREFIX.trace. The rest of the host's standard error is printed, then its output.

A refusal is asked for with `error` because lit's `not` would also accept a crash or
a failed proof. `idle` is for pipelines in which neither implementation may run.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

TRACE_LINE = re.compile(
    rb"^ *(?:(?:Running|Skipping) pass|(?:Running|Invalidating) analysis"
    rb"|Clearing all analysis results for):.*\n",
    re.MULTILINE,
)
BUILTIN_RAN = re.compile(rb"Running pass: (SampleProfileLoader|PseudoProbeUpdate)Pass")
SPROF_RAN = re.compile(rb"^sprof: (annotating|updating probes) ", re.MULTILINE)


def find_fault(outcome: str, status: int, log: bytes, trace: bytes) -> str | None:
    expected_status = 1 if outcome == "error" else 0
    if BUILTIN_RAN.search(trace):
        return "LLVM's built-in pass ran"
    if status != expected_status:
        return f"the host's exit status is {status}, not {expected_status}"
    if outcome == "idle":
        return "sprof ran" if SPROF_RAN.search(log) else None
    return None if SPROF_RAN.search(log) else "sprof did not run"


def main() -> str | None:
    outcome, seconds, prefix, *command = sys.argv[1:]
    log = Path(f"{prefix}.log")
    log.write_bytes(b"")
    try:
        host = subprocess.run(
            command,
            env=os.environ | {"SPROF_LOG": "info", "SPROF_LOG_FILE": str(log)},
            capture_output=True,
            timeout=int(seconds),
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"prove_takeover: the host did not end within {seconds} seconds"
    trace = b"".join(TRACE_LINE.findall(host.stderr))
    Path(f"{prefix}.trace").write_bytes(trace)

    sys.stderr.buffer.write(TRACE_LINE.sub(b"", host.stderr))
    sys.stderr.buffer.flush()
    sys.stdout.buffer.write(host.stdout)
    fault = find_fault(outcome, host.returncode, log.read_bytes(), trace)
    return fault and f"prove_takeover: {fault}"


if __name__ == "__main__":
    sys.exit(main())
