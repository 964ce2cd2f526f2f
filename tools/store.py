"""Folders that are filled once and then kept, since building a program takes minutes."""

import fcntl
import shutil
from collections.abc import Callable
from pathlib import Path

from tools.toolchain import TARGET

FOLDER = TARGET / "kept"


def kept(name: str, fill: Callable[[Path], object]) -> Path:
    """Return the folder `name`, which `fill` is given empty unless it has finished before.

    The folder is filled in place, because debug information records its path.
    """
    folder = FOLDER / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    finished = folder / ".finished"
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            finished.touch()
    return folder
