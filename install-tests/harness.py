"""A user's folder and shell, an installed sprof, and the recipes of the manual."""

import contextlib
import functools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from tools.toolchain import ROOT, TARGET, llvm_bindir, run

HERE = Path(__file__).parent
PROGRAM_OUTPUT = "59431\n"
AWKWARD = "a b,c 'd' \"e\" $HOME $(f) `g` #h; \\i"
MAKEFILE = """\
CFLAGS = -O2
all: app
app: main.o steps.o $(MORE)
\t$(CC) $(LDFLAGS) $^ -o $@
clean:
\trm -f app *.o
"""
PROFILING = "sprofile build --"
OPTIMIZING = "sprofile build --profile app.prof --"
TRAINING = "./app 300000"
BUILD_FILES = {"cmake": "CMakeLists.txt", "make": "Makefile", "meson": "meson.build"}

# Settings that would change a build, or send it to the developer's own caches and servers.
FOREIGN_SETTINGS = re.compile(
    r"(S?CCACHE|DISTCC|SPROF|CMAKE|CARGO_BUILD)_.*|CC|CXX|CARGO_TARGET_DIR|RUSTC_WRAPPER|.*FLAGS"
)


def scratch_folder() -> Path:
    """`tools.unittests` removes all of these when the run ends."""
    folder = Path(tempfile.mkdtemp()).resolve()
    folder.chmod(0o755)  # distccd gives up root.
    return folder


@functools.cache
def installation() -> Path:
    """Install the release build, and return the prefix."""
    folder = scratch_folder()
    run(["cmake", "-S", ROOT, "-B", folder / "build", f"-DCARGO_TARGET_DIR={TARGET}"])
    run(["cmake", "--build", folder / "build"])
    run(["cmake", "--install", folder / "build", "--prefix", folder / "prefix"])
    return folder / "prefix"


def recipe(heading: str, page: str = "docs/building.md") -> dict[str, str]:
    """Return the last fenced block of each language under a heading of the manual."""
    manual = (ROOT / page).read_text()
    (section,) = re.findall(rf"^##+ {re.escape(heading)}\n(.*?)^##+ ", manual, re.M | re.S)
    return dict(re.findall(r"^```(\w+)\n(.*?)^```", section, re.M | re.S))


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


class UserTest(unittest.TestCase):
    """Each test has a copy of `program`, and a copy of the installation on its path."""

    def setUp(self) -> None:
        self.home = scratch_folder()
        self.addCleanup(shutil.rmtree, self.home, ignore_errors=True)
        self.log = self.home / "sprof.log"
        self.env = {k: v for k, v in os.environ.items() if not FOREIGN_SETTINGS.fullmatch(k)}
        self.env |= {"SPROF_LOG": "info", "SPROF_LOG_FILE": str(self.log)}
        self.env["XDG_CACHE_HOME"] = str(self.home / "cache")
        self.enter("program")
        self.install("prefix")

    def enter(self, name: str, template: str = "program") -> None:
        self.folder = Path(shutil.copytree(HERE / template, self.home / name))

    def install(self, name: str) -> None:
        self.use(Path(shutil.copytree(installation(), self.home / name)))

    def use(self, prefix: Path) -> None:
        self.prefix = prefix
        self.plugin = prefix / "lib/libsprof.so"
        self.env["PATH"] = f"{prefix}/bin:{os.environ['PATH']}:{llvm_bindir()}"

    def sh(self, script: str, status: int = 0) -> str:
        """Return all that the script printed. The log then holds only its entries."""
        self.log.write_text("")
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        self.assertEqual(done.returncode, status, f"\n{script}\n{done.stdout}")
        return done.stdout

    def start(self, command: str) -> "subprocess.Popen[bytes]":
        """Run a command in a session of its own."""
        return subprocess.Popen(
            f"exec {command}",
            shell=True,
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def interrupt(
        self, command: str, send: Callable[[int, int], None], number: int = signal.SIGINT
    ) -> None:
        """Send a signal once the command has made the file `waiting`."""
        sprofile = self.start(command)
        while not (self.folder / "waiting").exists():
            self.assertIsNone(sprofile.poll())
            time.sleep(0.02)
        send(sprofile.pid, number)
        self.assertEqual(sprofile.wait(timeout=100), -number)
        (self.folder / "waiting").unlink()
        if number == signal.SIGKILL:
            self.await_recovery(sprofile.pid)

    def await_recovery(self, session: int) -> None:
        """End what is left of a killed command's build, and wait until the project is unlocked."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(session, signal.SIGKILL)
        self.sh("flock . true")

    def follow(self, heading: str) -> str:
        blocks = recipe(heading)
        for language in blocks.keys() & BUILD_FILES.keys():
            self.write(BUILD_FILES[language], blocks[language])
        return self.sh(blocks["sh"])

    def require_rustc(self) -> None:
        if "LLVM version: 22." not in self.sh("rustc -vV"):
            self.skipTest("this rustc is not built on LLVM 22")

    def serve(self, command: list[str], port: int, env: dict[str, str]) -> None:
        """Run a server on the loopback interface until the test ends."""
        server = subprocess.Popen(command, env=self.env | env, stderr=subprocess.DEVNULL)
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        for _ in range(600):
            self.assertIsNone(server.poll(), f"{command[0]} ended")
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    return
            time.sleep(0.1)
        self.fail(f"{command[0]} does not listen")

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def change_profile(self) -> None:
        """Take all the samples from `steps`."""
        self.write("app.prof", self.read("app.prof").decode().replace("\nsteps:", "\nother:"))

    def change_plugin(self) -> None:
        with self.plugin.open("ab") as plugin:
            plugin.write(b"\0")

    def assert_ran(self, **phases: int) -> None:
        """Check how often the last script ran our loader, in each phase. `Plain` is no LTO."""
        ran = re.findall(r"^sprof: annotating .*\(phase (\w+)\)$", self.log.read_text(), re.M)
        ran = ["Plain" if phase == "None" else phase for phase in ran]
        self.assertEqual({phase: ran.count(phase) for phase in ran}, phases)

    def assert_works(self, program: str) -> None:
        self.assertEqual(run([self.folder / program]).stdout, PROGRAM_OUTPUT)

    def stamps(self, file: str) -> set[str]:
        """Return what the modules of a file were built for; `plain` is for no stamp."""
        (found,) = json.loads(self.sh(f"sprofile inspect --json {file} || test $? = 1"))
        marked = found["optimized"] + found["for_profiling"]
        return {*found["stamps"], *["plain"] * (marked < max(found["modules"], 1))}

    def assert_optimized(self, files: str, profile: str = "app.prof") -> None:
        self.sh(f"sprofile inspect --profile {profile} {files}")

    def is_hot(self, object_file: str) -> bool:
        """Tell whether a profile moved code into the hot section."""
        return b".text.hot" in self.read(object_file)
