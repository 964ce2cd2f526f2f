"""Records a program that checks all of its own I/O, and kills the recorder again and again."""

import itertools
import random
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.real.programs import KIND_FLAGS
from tools.recording.recorder import PROGRAMS, samples_in
from tools.toolchain import ToolError, llvm, run

# For each way of stopping, half of them without and half with a seccomp filter.
SAMPLES = {"alarm": 100_000, "tick": 2000}
KILLS = {"alarm": 1000, "tick": 1000}
SECONDS_A_RECORDING = 20
# A recorder traces once as it starts, only to see whether it may.
START_SECONDS = 0.03


def measure(sprofile: Path, scratch: Path) -> bool:
    for name in ("witness", "sandbox"):
        run(
            [llvm("clang"), *KIND_FLAGS["line"], "-w", PROGRAMS / f"{name}.c", "-o", scratch / name]
        )
    print(f"{'':16} {'samples':>8} {'kills':>6} {'while traced':>13}  the program saw")
    cases = itertools.product(SAMPLES, ("free", "confined"))
    with ThreadPoolExecutor() as pool:
        rows = [pool.submit(_row, way, mode, sprofile, scratch) for way, mode in cases]
    return all(row.result() for row in rows)


def _row(way: str, mode: str, sprofile: Path, scratch: Path) -> bool:
    pipe = subprocess.PIPE
    command = [str(scratch / "witness"), mode]
    # The witness catches every signal that it can. Without `close_fds`, `posix_spawn` starts it,
    # and leaves it one to spare for alarms, as the recorder would.
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, close_fds=False) as witness:
        if not (witness.stdout and witness.stdout.readline()):
            raise ToolError("the witness did not start")
        sandbox = [scratch / "sandbox", "perf"] if way == "tick" else []
        options = [
            "record",
            "-o",
            scratch / f"{way}-{mode}.prof",
            "--slowdown=10",
            f"-p{witness.pid}",
        ]
        recorder = [str(word) for word in (*sandbox, sprofile, *options)]
        samples = kills = while_traced = 0
        while witness.poll() is None and kills < KILLS[way] / 2:
            while_traced += _start_and_kill(recorder, witness.pid)
            kills += 1
        while witness.poll() is None and samples < SAMPLES[way] / 2:
            samples += samples_in(run([*recorder, f"--duration={SECONDS_A_RECORDING}"]).stderr)
        is_unharmed = witness.communicate()[0] == "went on\n" and witness.returncode == 0
    verdict = "no difference" if is_unharmed else f"a difference (status {witness.returncode})"
    print(
        f"{f'{way}, {mode}':16} {samples:8,} {kills:6,} {while_traced:13,}  {verdict}", flush=True
    )
    return is_unharmed


def _start_and_kill(recorder: Sequence[str], process: int) -> bool:
    """Aims at a moment when the process is traced, and returns whether it found one."""
    with subprocess.Popen(recorder, stderr=subprocess.DEVNULL) as doomed:
        time.sleep(START_SECONDS * random.uniform(1, 2))
        deadline, is_traced = time.monotonic() + 0.5, False
        while not is_traced and time.monotonic() < deadline:
            time.sleep(random.uniform(0, 0.0005))
            is_traced = "\nTracerPid:\t0\n" not in Path(f"/proc/{process}/status").read_text()
        doomed.kill()
    return is_traced
