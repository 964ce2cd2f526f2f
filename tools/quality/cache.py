"""Results that are kept between runs, under a digest of all that they depend on."""

import functools
import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tools.toolchain import TARGET, llvm, run

FOLDER = TARGET / "quality"


@functools.cache
def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def _llvm_version() -> str:
    return run([llvm("clang"), "--version"]).stdout


def folder(label: str, inputs: object, fill: Callable[[Path], object]) -> Path:
    """Return the folder that `fill` makes of `inputs`. Only a finished one gets its name."""
    digest = hashlib.sha256(repr((inputs, _llvm_version())).encode()).hexdigest()
    result = FOLDER / f"{label}-{digest[:16]}"
    if not result.is_dir():
        FOLDER.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix="unfinished-", dir=FOLDER))
        try:
            fill(scratch)
            if not result.is_dir():
                scratch.rename(result)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return result


def value(label: str, inputs: object, compute: Callable[[Path], object]) -> Any:
    """The same for a JSON value. `compute` gets a folder for its temporary files."""

    def fill(result: Path) -> None:
        with tempfile.TemporaryDirectory(dir=result) as scratch:
            (result / "value.json").write_text(json.dumps(compute(Path(scratch))))

    return json.loads((folder(label, inputs, fill) / "value.json").read_text())
