"""What a packaged binary may need of the system: no more than manylinux_2_28 promises."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tools.toolchain import run

GLIBC = "2.28"
NEWEST = {"GLIBC": GLIBC, "GLIBCXX": "3.4.24", "CXXABI": "1.3.11", "GCC": "7.0.0"}
LIBRARIES = re.compile(r"(lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+)|ld-linux-x86-64)\.so\.\d")
_ELF_HEADER = re.compile(rb"\x7fELF\x02\x01\x01.\x00{8}\x03\x00\x3e\x00", re.DOTALL)
"""How a shared library or a position-independent program for x86-64 starts."""


def faults(binary: Path) -> list[str]:
    """Say what would keep `binary`, or a library that it carries inside, from an old system."""
    content = binary.read_bytes()
    starts = [header.start() for header in _ELF_HEADER.finditer(content)]
    if 0 not in starts:
        return [f"{binary.name} is no binary for x86-64"]
    found = []
    for start in starts:
        with tempfile.NamedTemporaryFile() as part:
            Path(part.name).write_bytes(content[start:])
            tables = ["--dynamic", "--version-info", "--dyn-syms"]
            listing = run(["readelf", "--wide", *tables, part.name], env={"LC_ALL": "C"}).stdout
        name = f"the library at byte {start} of {binary.name}" if start else binary.name
        found += [f"{name} {fault}" for fault in _faults_in(listing)]
    return found


def _faults_in(listing: str) -> Iterator[str]:
    for library in re.findall(r"\(NEEDED\).*\[(.*)\]", listing):
        if not LIBRARIES.fullmatch(library):
            yield f"needs {library}"
    for folders in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", listing):
        yield f"looks for libraries in {folders}"
    for version in re.findall(r"Name: (\S+) +Flags", listing):
        if not _is_old(version):
            yield f"needs {version}"
    # A function that the old libraries lack stays undefined in a shared library, without a version.
    for symbol in re.findall(r"GLOBAL +DEFAULT +UND ([^@\s]+)$", listing, re.MULTILINE):
        if not re.match(r"LLVM|_Z.*4llvm", symbol):
            yield f"needs {symbol}, which is neither LLVM's nor in the old libraries"


def _is_old(version: str) -> bool:
    def numbers(text: str) -> list[int]:
        return [int(part) for part in text.split(".")]

    known = re.fullmatch(rf"({'|'.join(NEWEST)})_([\d.]+)", version)
    return known is not None and numbers(known[2]) <= numbers(NEWEST[known[1]])
