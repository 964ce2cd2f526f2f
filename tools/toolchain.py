"""Where the project, the plugin and LLVM are, and how a tool starts and fails."""

import argparse
import functools
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()

SKIPPED = 77
"""The exit status that `scripts/steps.bash` takes for a skipped check."""

EXACT = "-sprof-mode=exact"
"""Every comparison with LLVM's own pass asks for this."""

Command = Sequence[str | Path]


class ToolError(Exception):
    """A failure that the user can act on, shown without a traceback."""


class Skipped(Exception):
    """Why a check cannot be made on this machine."""


@functools.cache
def llvm_bindir() -> Path:
    llvm_config = os.environ.get("LLVM_CONFIG", "llvm-config-22")
    return Path(run([llvm_config, "--bindir"]).stdout.strip())


@functools.cache
def llvm_version() -> int:
    return int(run([llvm("llvm-config"), "--version"]).stdout.partition(".")[0])


def llvm(tool: str) -> str:
    return str(llvm_bindir() / tool)


def clang_plugin_flags(plugin: Path) -> list[str]:
    """Before version 22, clang accepts a plugin's options only if `-fplugin` has loaded it."""
    early = [f"-fplugin={plugin}"] if llvm_version() < 22 else []
    return [f"-fpass-plugin={plugin}", *early]


def quoted(command: Command) -> str:
    return shlex.join(map(str, command))


def run(
    command: Command,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    stdin: str = "",
) -> subprocess.CompletedProcess[str]:
    """Run a command that has to succeed. `env` adds to the environment."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ToolError(f"no result after {timeout} s from {quoted(command)}") from None
    except FileNotFoundError as error:
        raise ToolError(f"{error.filename} not found; scripts/setup installs the tools") from None
    if done.returncode:
        raise ToolError(f"status {done.returncode} from {quoted(command)}\n{done.stderr[-4000:]}")
    return done


def positive(text: str) -> int:
    """Parse a command-line integer of at least 1."""
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return value


def row(*cells: object) -> None:
    """Print a row of a Markdown table as soon as it is known."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|", flush=True)


def add_jobs_option(parser: argparse.ArgumentParser) -> None:
    cores = len(os.sched_getaffinity(0))
    parser.add_argument("--jobs", type=positive, default=cores, help="default: one for each core")


def exit_with(main: Callable[[], bool]) -> NoReturn:
    """Exit with 0 if `main` reports success, 1 if it reports a difference, 2 if it cannot work."""
    try:
        sys.exit(0 if main() else 1)
    except Skipped as reason:
        print(f"skipped: {reason}")
        sys.exit(SKIPPED)
    except ToolError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
