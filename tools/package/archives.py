"""Write an installation of sprof as the archives that pip, tar and cargo binstall take."""

import base64
import hashlib
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Mapping
from pathlib import Path

from tools.package.runtimes import GLIBC
from tools.toolchain import ROOT, run

_MANIFEST = tomllib.loads((ROOT / "Cargo.toml").read_text())
VERSION: str = _MANIFEST["workspace"]["package"]["version"]
_TAG = f"py3-none-manylinux_{GLIBC.replace('.', '_')}_x86_64"

_METADATA = f"""\
Metadata-Version: 2.4
Name: sprof
Version: {VERSION}
Summary: {_MANIFEST["package"]["description"]}
License-Expression: {_MANIFEST["workspace"]["package"]["license"]}
"""
_WHEEL = f"Wheel-Version: 1.0\nGenerator: sprof\nRoot-Is-Purelib: false\nTag: {_TAG}\n"


def wheel(prefix: Path, folder: Path) -> Path:
    """An installer puts `scripts` into an environment's bin, and `data` into the folder above.

    That restores the layout of `prefix`. A wheel has no links, so libsprof.so becomes a copy.
    """
    data, info = f"sprof-{VERSION}.data", f"sprof-{VERSION}.dist-info"
    members = {}
    for file in sorted(filter(Path.is_file, prefix.rglob("*"))):
        name = file.relative_to(prefix)
        place = f"scripts/{file.name}" if name.parts[0] == "bin" else f"data/{name}"
        members[f"{data}/{place}"] = file.read_bytes()
    members |= {f"{info}/METADATA": _METADATA.encode(), f"{info}/WHEEL": _WHEEL.encode()}
    rows = [f"{name},sha256={_digest(it)},{len(it)}\n" for name, it in members.items()]
    members[f"{info}/RECORD"] = "".join([*rows, f"{info}/RECORD,,\n"]).encode()

    path = folder / f"sprof-{VERSION}-{_TAG}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            entry = zipfile.ZipInfo(member)
            entry.external_attr = (0o100755 if "/scripts/" in member else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()


def tar(prefix: Path, folder: Path) -> Path:
    name = f"sprof-{VERSION}-linux-x86_64"
    return _write_tar(folder / f"{name}.tar.gz", {name: prefix})


def for_binstall(prefix: Path, folder: Path) -> Path:
    """cargo binstall takes only programs, so each plugin becomes a section of sprofile."""
    path = folder / f"sprofile-{VERSION}-x86_64-unknown-linux-gnu.tar.gz"
    sections = [f"--add-section={it.name}={it}" for it in sorted(prefix.glob("lib/libsprof-*.so"))]
    with tempfile.TemporaryDirectory() as scratch:
        sprofile = Path(scratch, "sprofile")
        run(["objcopy", *sections, prefix / "bin/sprofile", sprofile])
        others = {"cargo-sprof": prefix / "bin/cargo-sprof", "doc": prefix / "share/doc/sprof"}
        return _write_tar(path, {"sprofile": sprofile, **others})


def _write_tar(path: Path, members: Mapping[str, Path]) -> Path:
    def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "root", "root"
        return entry

    with tarfile.open(path, "w:gz") as archive:
        for name, source in members.items():
            archive.add(source, name, filter=without_owner)
    return path
