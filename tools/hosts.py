"""Print the llvm-config of a version of LLVM, and fetch that version if the machine lacks it.

What is fetched goes into target/kept. The system's packages stay as they are.
"""

import argparse
import os
import re
import shutil
from pathlib import Path

from tools import debian, toolchain
from tools.store import kept
from tools.toolchain import ROOT, ToolError, run

VERSIONS = [int(it) for it in re.findall(r"(?m)^llvm(\d+) = ", (ROOT / "Cargo.toml").read_text())]
NEWEST_IN_CONDA = 22
"""conda-forge has no headers of later versions, which therefore come from Debian unstable."""


def conda_environment(name: str, *packages: str) -> Path:
    def fill(folder: Path) -> None:
        if not shutil.which("micromamba"):
            raise ToolError(f"install micromamba, which gets {packages[0]} from conda-forge")
        # micromamba refuses a folder that it did not make.
        folder.rmdir()
        channel = ["--override-channels", "--channel=conda-forge"]
        run(["micromamba", "create", "--yes", "--prefix", folder, *channel, *packages])

    return kept(name, fill)


def from_conda(version: int) -> Path:
    packages = [f"{name}={version}" for name in ("llvmdev", "clangxx", "lld")]
    prefix = conda_environment(f"conda-llvm-{version}", *packages, "lit", "zlib", "zstd")
    return prefix / "bin/llvm-config"


def from_debian_unstable(version: int) -> Path:
    prefix = f"usr/lib/llvm-{version}"

    def fill(root: Path) -> None:
        names = ("clang-{}", "lld-{}", "liblld-{}-dev", "llvm-{}-dev", "llvm-{}-tools", "patchelf")
        debian.unpack_with_dependencies([name.format(version) for name in names], "sid", root)
        _run_in_place(root, root / prefix)
        lit = root / prefix / "bin/lit"
        lit.write_text(lit.read_text().replace(f"/{prefix}/", f"{root / prefix}/"))

    return kept(f"debian-llvm-{version}", fill) / prefix / "bin/llvm-config"


def _run_in_place(root: Path, prefix: Path) -> None:
    """Make the tools use the glibc under `root`. What they compile is still for the system's."""
    for name in "lib", "lib64":
        (root / name).symlink_to(f"usr/{name}")
    libraries = root / "usr/lib/x86_64-linux-gnu"
    loader = libraries / "ld-linux-x86-64.so.2"
    patchelf: list[str | Path] = [loader, "--library-path", libraries, root / "usr/bin/patchelf"]
    # Unlike a RUNPATH, an RPATH also serves the libraries of libraries, and the plugin.
    search_path = ["--force-rpath", "--set-rpath", f"{libraries}:{prefix}/lib"]
    for tool in _elf_files(prefix / "bin", "*"):
        run([*patchelf, "--set-interpreter", loader, *search_path, tool])
    # A library's own RUNPATH would hide the tool's RPATH.
    for library in _elf_files(prefix / "lib", "*.so*") + _elf_files(libraries, "libLLVM*"):
        run([*patchelf, "--remove-rpath", library])


def _elf_files(folder: Path, pattern: str) -> list[Path]:
    def is_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    files = {path.resolve() for path in folder.glob(pattern) if path.is_file()}
    return sorted(filter(is_elf, files))


def installed(version: int) -> Path | None:
    """Return the one of LLVM_CONFIG or on the path, if it has that version and its headers."""
    for name in os.environ.get("LLVM_CONFIG", ""), f"llvm-config-{version}", "llvm-config":
        if shutil.which(name):
            answers = run([name, "--version", "--includedir", "--bindir"]).stdout
            found, headers, tools = answers.splitlines()
            if found.startswith(f"{version}.") and Path(headers, "llvm-c").is_dir():
                return Path(tools, "llvm-config")
    return None


def llvm_config(version: int) -> Path:
    fetch = from_conda if version <= NEWEST_IN_CONDA else from_debian_unstable
    return installed(version) or fetch(version)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", type=int, choices=VERSIONS)
    parser.add_argument("--conda", action="store_true", help="take conda-forge's in any case")
    args = parser.parse_args()
    print((from_conda if args.conda else llvm_config)(args.version))
    return True


if __name__ == "__main__":
    toolchain.exit_with(main)
