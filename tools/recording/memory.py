"""The recorder's memory in a long recording of calling contexts, which have no natural bound."""

import re
import subprocess
import time
from pathlib import Path

from tools.quality import workloads
from tools.real.programs import Subject
from tools.recording import builds
from tools.toolchain import Command, ToolError

MINUTES = 10
# From the middle of the recording to its end.
MAX_GROWTH = 1.1


def measure(subject: Subject, sprofile: Path, scratch: Path) -> bool:
    binary = builds.to_be_recorded(subject, "cs")
    command = workloads.command(subject, binary, workloads.TRAINING_SEED)
    stop = scratch / "stop"
    stop.unlink(missing_ok=True)
    loop = ("sh", "-ec", 'until test -e "$0"; do "$@"; sleep 5; done', str(stop), *command)
    recorder: Command = [sprofile, "record", "--kind=cs", "-o", scratch / "memory.prof", *loop]
    megabytes = []
    with subprocess.Popen(recorder, stdout=subprocess.DEVNULL) as process:
        try:
            for minute in range(1, MINUTES + 1):
                time.sleep(60)
                megabytes.append(_peak_megabytes(process.pid))
                print(f"minute {minute:2}: at most {megabytes[-1]:.1f} MB", flush=True)
        finally:
            stop.touch()
    return process.returncode == 0 and megabytes[-1] <= MAX_GROWTH * megabytes[MINUTES // 2 - 1]


def _peak_megabytes(process: int) -> float:
    if not (peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())):
        raise ToolError("the recorder has ended")
    return int(peak[1]) / 1024
