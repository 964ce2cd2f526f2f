"""Build the commands and the plugins so that they run on old systems too."""

import os
import shutil
import subprocess
from pathlib import Path

from tools import hosts
from tools.package.runtimes import GLIBC
from tools.toolchain import ROOT, TARGET, ToolError

FOLDER = TARGET / "package"
BUILT = FOLDER / "built"
"""Gets the commands, and libsprof-VERSION.so for each version."""
COMMANDS = ("sprofile", "cargo-sprof")

GCC = 9
"""The first whose C++17 library has a stable ABI, which the shim shares with its host."""


def _old_toolchain() -> dict[str, str]:
    """Return the variables that have Cargo compile and link against the old libraries."""
    packages = f"gxx_impl_linux-64={GCC}", f"sysroot_linux-64={GLIBC}"
    prefix = hosts.conda_environment(f"conda-gcc-{GCC}-glibc-{GLIBC}", *packages)
    # With this file, gcc would write the environment's path into all that it links.
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        specs.unlink()
    gcc, gxx = (f"{prefix}/bin/x86_64-conda-linux-gnu-{name}" for name in ("gcc", "g++"))
    return {"CC": gcc, "CXX": gxx, "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER": gcc}


def _cargo_build(options: list[str], variables: dict[str, str]) -> Path:
    # Flags such as -march=native would tie the package to this machine.
    env = {name: value for name, value in os.environ.items() if not name.endswith("FLAGS")}
    env |= _old_toolchain() | variables | {"CARGO_ENCODED_RUSTFLAGS": "-Cstrip=symbols"}
    # All builds share this folder, so that what knows no LLVM is compiled once.
    command = ["cargo", "build", "--release", "--locked", f"--target-dir={FOLDER}", *options]
    if subprocess.run(command, cwd=ROOT, env=env, check=False).returncode:
        raise ToolError("the build failed")
    BUILT.mkdir(exist_ok=True)
    return FOLDER / "release"


def plugin(version: int) -> None:
    options = ["--package=sprof", "--no-default-features", f"--features=llvm{version}"]
    output = _cargo_build(options, {"LLVM_CONFIG": str(hosts.llvm_config(version))})
    shutil.copy(output / "libsprof.so", BUILT / f"libsprof-{version}.so")


def commands() -> None:
    output = _cargo_build(["--package=sprofile"], {})
    for name in COMMANDS:
        shutil.copy(output / name, BUILT)
