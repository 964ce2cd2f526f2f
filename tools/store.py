"""The one cache: folders in target/kept that are filled once, since a build can take minutes."""

import fcntl
import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tools.toolchain import TARGET, llvm_bindir

FOLDER = TARGET / "kept"


def digest(*inputs: object) -> str:
    """A `Path` counts by the contents of its file, and anything else by its `repr`."""
    parts = (it.read_bytes() if isinstance(it, Path) else repr(it).encode() for it in inputs)
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def kept(name: str, fill: Callable[[Path], object], *inputs: object) -> Path:
    """Return a folder that `fill` is given empty, unless it has finished it before.

    A folder with `inputs` is kept for those and for the LLVM under test. It is filled in place,
    because debug information records its path.
    """
    folder = FOLDER / (f"{name}-{digest(str(llvm_bindir()), *inputs)}" if inputs else name)
    with locked(folder):
        if not (finished := folder / ".finished").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            finished.touch()
    return folder


def kept_value(name: str, compute: Callable[[Path], object], *inputs: object) -> Any:
    """The same for a value that JSON can hold. `compute` may put files into the folder."""
    folder = kept(name, lambda it: (it / "value.json").write_text(json.dumps(compute(it))), *inputs)
    return json.loads((folder / "value.json").read_text())
