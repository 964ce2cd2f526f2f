"""Fetches third-party source, in pinned versions."""

import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from tools import debian
from tools.store import kept
from tools.toolchain import ToolError, run


def fetch(source: str, tree: Path) -> None:
    """Copy to `tree` what a line such as `debian cmark 0.30.2 bookworm` names."""
    match source.split():
        case ["debian", package, version, suite]:
            debian.unpack(package, version, suite, tree)
        case ["debian-binary", package, version, suite]:
            shutil.copytree(debian.package_files(package, version, suite), tree, symlinks=True)
        case ["crate", name, version, *folder]:
            shutil.copytree(_crate(name, version).joinpath(*folder), tree)
        case ["pypi", name, version, *folder]:
            shutil.copytree(_sdist(name, version).joinpath(*folder), tree)
        case _:
            raise ToolError(f"`{source}` is no source; tools/corpus/programs.toml has the forms")


def _crate(name: str, version: str) -> Path:
    def download(folder: Path) -> None:
        # A crate without a library can be no dependency, but to ask about it unpacks it too.
        run(["cargo", "info", f"{name}@{version}"], Path(tempfile.gettempdir()))
        home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        shutil.copytree(next(home.glob(f"registry/src/*/{name}-{version}")), folder / "tree")

    return kept(f"sources/crate-{name}-{version}", download) / "tree"


def _sdist(name: str, version: str) -> Path:
    def download(folder: Path) -> None:
        options = "--no-deps", f"--no-binary={name}"
        run([sys.executable, "-m", "pip", "download", *options, f"{name}=={version}"], folder)
        with tarfile.open(folder / f"{name}-{version}.tar.gz") as tar:
            tar.extractall(folder, filter="data")

    return kept(f"sources/pypi-{name}-{version}", download) / f"{name}-{version}"
