"""Whether a recorded program behaves as it does otherwise, even if the recorder is killed."""

import getpass
import os
import random
import socket
import subprocess
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE

from tools.bench.record import recorder
from tools.bench.record.recorder import PROFILE, SCRATCH, Recording
from tools.corpus.builds import Builder, frozen_sprofile
from tools.corpus.profiled import Subject
from tools.corpus.programs import PROGRAMS
from tools.toolchain import Command, ToolError, header, row, run

# Both without and with a seccomp filter in the program.
SAMPLES, KILLS = 50_000, 500
LOGINS, BYTES = 20, 4 << 20


def witness(_: list[Subject], args: Namespace) -> Iterator[bool]:
    header("Program", "Samples", "Kills", "Of those, while traced", "The program saw")
    with ThreadPoolExecutor() as pool:
        yield from pool.map(lambda mode: _is_unharmed(mode, args), ("free", "confined"))


def _is_unharmed(mode: str, args: Namespace) -> bool:
    command: Command = [recorder.compiled(recorder.TEST_PROGRAMS / "witness.c"), mode]
    # The witness catches every signal that it can. Without `close_fds`, `posix_spawn` starts it,
    # and leaves it one to spare for alarms, as the recorder would.
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, close_fds=False) as program:
        if not (program.stdout and program.stdout.readline()):
            raise ToolError("the witness did not start")
        attach = recorder.attach(args, program.pid, SCRATCH / f"{mode}.prof", "--slowdown=10")
        samples, kills = 0.0, list[bool]()
        while program.poll() is None and len(kills) < KILLS:
            kills.append(_start_and_kill(attach, program.pid))
        while program.poll() is None and samples < SAMPLES:
            samples += Recording().read(run([*attach, "--duration=20"]).stderr).samples
        is_unharmed = program.communicate()[0] == "went on\n" and program.returncode == 0
    verdict = "no difference" if is_unharmed else f"a difference (status {program.returncode})"
    row(mode, f"{samples:,.0f}", len(kills), sum(kills), verdict)
    return is_unharmed


def _start_and_kill(attach: Command, process: int) -> bool:
    """Aims at a moment when the process is traced, and returns whether it found one."""
    with subprocess.Popen(attach, stderr=DEVNULL) as doomed:
        # A recorder traces once as it starts, only to see whether it may.
        time.sleep(random.uniform(0.03, 0.06))
        deadline, is_traced = time.monotonic() + 0.5, False
        while not is_traced and time.monotonic() < deadline:
            time.sleep(random.uniform(0, 0.0005))
            is_traced = "\nTracerPid:\t0\n" not in Path(f"/proc/{process}/status").read_text()
        doomed.kill()
    return is_traced


def sshd(_: list[Subject], args: Namespace) -> Iterator[bool]:
    """The first process of each login runs under a seccomp allow-list."""
    build = Builder(PROGRAMS["openssh"], frozen_sprofile(args.plugin)).for_profiling("--kind=line")
    header("Way", f"Logins served, of {LOGINS}", "Samples", "Some in the confined process")
    with _serving(build.tree) as (server, login):
        row("not recorded", served := _served(login), "", "")
        yield served == LOGINS
        with recorder.recording(recorder.attach(args, server, PROFILE)) as recording:
            served = _served(login)
        was_seen = "\ncrypto_kem_sntrup761_enc:" in f"\n{PROFILE.read_text()}"
        row("recorded", served, f"{recording.samples:,.0f}", "yes" if was_seen else "no")
        yield served == LOGINS
        # Its sockets block, so this recorder leaves it alone and may write no profile.
        with recorder.running(recorder.attach(args, server, PROFILE, way="tick"), DEVNULL):
            row("without `perf_event_open`", served := _served(login), "", "")
        yield served == LOGINS


@contextmanager
def _serving(programs: Path) -> Iterator[tuple[int, Command]]:
    """Gives the server, which listens on loopback for a new key, and the command that logs in."""
    with tempfile.TemporaryDirectory() as folder:
        key, log = Path(folder, "key"), Path(folder, "log")
        run([programs / "ssh-keygen", "-t", "ed25519", "-N", "", "-f", key])
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        # The confined process does its part of this key exchange, which takes many milliseconds.
        common = f"-p{port}", "-oKexAlgorithms=sntrup761x25519-sha512@openssh.com"
        access = f"-oAuthorizedKeysFile={key}.pub", "-oAuthenticationMethods=publickey"
        options = "-oListenAddress=127.0.0.1", "-oStrictModes=no", "-oPidFile=none", *access
        files = f"-f{os.devnull}", f"-h{key}", f"-E{log}"
        with recorder.running([programs / "sshd", "-D", *common, *options, *files]) as server:
            recorder.await_start(server, lambda: log.exists() and "listening" in log.read_text())
            trust = "-oStrictHostKeyChecking=no", f"-oUserKnownHostsFile={folder}/hosts"
            identity = f"-F{os.devnull}", f"-i{key}", "-oIdentitiesOnly=yes", "-oBatchMode=yes"
            address = f"{getpass.getuser()}@127.0.0.1"
            yield server.pid, [programs / "ssh", *common, *trust, *identity, address]


def _served(login: Command) -> int:
    """How many logins send their data there and back unchanged."""
    served = 0
    for data in (random.Random(seed).randbytes(BYTES) for seed in range(LOGINS)):
        done = subprocess.run([*login, "cat"], input=data, capture_output=True, check=False)
        served += done.returncode == 0 and done.stdout == data
    return served
