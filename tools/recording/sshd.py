"""Whether OpenSSH's server, whose first process for each login runs under a seccomp allow-list,
serves the same while it is recorded. It listens on loopback only, for a key made for this run."""

import getpass
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools import debian
from tools.quality import cache
from tools.real.programs import KIND_FLAGS
from tools.recording.recorder import PROGRAMS, samples_in
from tools.toolchain import ToolError, llvm, run

VERSION = "9.2p1"
LOGINS = 20
BYTES = 4 << 20
# The confined process does its part of this key exchange, which takes many milliseconds.
KEY_EXCHANGE = "sntrup761x25519-sha512@openssh.com"


def measure(sprofile: Path, scratch: Path) -> bool:
    programs, sandbox, profile = _build(), scratch / "sandbox", scratch / "sshd.prof"
    run([llvm("clang"), PROGRAMS / "sandbox.c", "-o", sandbox])
    print(f"{'':14} {'logins served':14} {'samples':8} in the confined process's key exchange")
    with _serving(programs) as (server, client):
        served = [_served(client)]
        print(f"{'not recorded':14} {served[-1]} of {LOGINS}", flush=True)
        for way, prefix in (("alarm", []), ("tick", [str(sandbox), "perf"])):
            command = [*prefix, str(sprofile), "record", "-o", str(profile), f"--pid={server}"]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
                served.append(_served(client))
                recorder.terminate()
                samples = samples_in(recorder.communicate()[1])
            saw = "yes" if "\ncrypto_kem_sntrup761_enc:" in f"\n{profile.read_text()}" else "no"
            print(f"{way:14} {f'{served[-1]} of {LOGINS}':14} {samples:<8,} {saw}", flush=True)
    return min(served) == LOGINS


def _build() -> Path:
    def fill(folder: Path) -> None:
        tree, names = folder / "tree", ("sshd", "ssh", "ssh-keygen")
        debian.unpack("openssh", VERSION, "bookworm", tree)
        # As root, the confined process moves into an empty folder that only root may write to.
        (empty := cache.FOLDER / "empty").mkdir(exist_ok=True)
        options = ("--with-sandbox=seccomp_filter", "--without-openssl", "--without-zlib")
        identity = ("--with-privsep-user=nobody", f"--with-privsep-path={empty}")
        compiler = (f"CC={llvm('clang')}", f"CFLAGS={' '.join(KIND_FLAGS['line'])}")
        run(["./configure", *options, "--without-hardening", *identity, *compiler], tree)
        run(["make", f"-j{len(os.sched_getaffinity(0))}", *names], tree)
        for name in names:
            shutil.copy(tree / name, folder)
        shutil.rmtree(tree)

    return cache.folder("recording-sshd", VERSION, fill)


@contextmanager
def _serving(programs: Path) -> Iterator[tuple[int, list[str]]]:
    """Gives the server's process, and the command that logs in."""
    with tempfile.TemporaryDirectory() as folder:
        key, log = Path(folder, "key"), Path(folder, "log")
        run([programs / "ssh-keygen", "-t", "ed25519", "-N", "", "-f", key])
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        common = ("-p", str(port), f"-oKexAlgorithms={KEY_EXCHANGE}")
        access = (f"-oAuthorizedKeysFile={key}.pub", "-oAuthenticationMethods=publickey")
        options = ("-oListenAddress=127.0.0.1", "-oStrictModes=no", "-oPidFile=none", *access)
        files = ("-f", os.devnull, "-h", str(key), "-E", str(log))
        with subprocess.Popen([programs / "sshd", "-D", *common, *options, *files]) as server:
            try:
                while not (log.exists() and "listening" in log.read_text()):
                    if server.poll() is not None:
                        raise ToolError(f"sshd did not start\n{log.read_text()}")
                    time.sleep(0.05)
                trust = ("-oStrictHostKeyChecking=no", f"-oUserKnownHostsFile={folder}/hosts")
                login = (
                    "-F",
                    os.devnull,
                    "-i",
                    str(key),
                    "-oIdentitiesOnly=yes",
                    "-oBatchMode=yes",
                )
                address = f"{getpass.getuser()}@127.0.0.1"
                yield server.pid, [str(programs / "ssh"), *common, *trust, *login, address]
            finally:
                server.terminate()


def _served(client: list[str]) -> int:
    """How many logins send their data there and back unchanged."""

    def is_served(seed: int) -> bool:
        data = random.Random(seed).randbytes(BYTES)
        done = subprocess.run([*client, "cat"], input=data, capture_output=True, check=False)
        return done.returncode == 0 and done.stdout == data

    return sum(map(is_served, range(LOGINS)))
