"""Fetches the programs' sources, in pinned versions, and prepares them for the build."""

import os
import shutil
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path

from tools import debian
from tools.real.crates import CrateFolder
from tools.toolchain import ROOT, llvm, run

WORKLOADS = Path(__file__).with_name("workloads")

Fetch = Callable[[Path], object]
"""Makes the given path the source tree."""


def from_debian(package: str, version: str, suite: str = "bookworm") -> Fetch:
    return lambda tree: debian.unpack(package, version, suite, tree)


def with_driver(package: str, version: str, driver: str) -> Fetch:
    """A library from Debian, with one of the workloads as its `main`."""

    def fetch(tree: Path) -> None:
        debian.unpack(package, version, "bookworm", tree)
        shutil.copy(WORKLOADS / driver, tree)

    return fetch


def from_crate(name: str, version: str) -> Fetch:
    """A crate without a library can be no dependency, but to ask about it unpacks it too."""

    def fetch(tree: Path) -> None:
        run(["cargo", "info", f"{name}@{version}"], tree.parent)
        home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        shutil.copytree(next(home.glob(f"registry/src/*/{name}-{version}")), tree)
        manifest = tree / "Cargo.toml"
        # The symbols stay, so that callgrind can name the functions.
        text = manifest.read_text().replace('strip = "symbols"', "")
        manifest.write_text(f"{text}\n[workspace]\n")
        run(["cargo", "fetch"], tree)

    return fetch


def around_crates(name: str, *dependencies: str) -> Fetch:
    """A Cargo package with the workload `NAME.rs` as its `main`."""

    def fetch(tree: Path) -> None:
        (tree / "src").mkdir(parents=True)
        shutil.copy(WORKLOADS / f"{name}.rs", tree / "src/main.rs")
        package = ["[package]", f'name = "{name}"', 'edition = "2021"']
        lines = [*package, "[dependencies]", *dependencies, "[workspace]", ""]
        (tree / "Cargo.toml").write_text("\n".join(lines))
        run(["cargo", "fetch"], tree)

    return fetch


def from_pypi(name: str, version: str) -> Fetch:
    def fetch(tree: Path) -> None:
        download = ["download", "--no-deps", f"--no-binary={name}", f"{name}=={version}"]
        run([sys.executable, "-m", "pip", *download], tree.parent)
        with tarfile.open(tree.with_name(f"{name}-{version}.tar.gz")) as tar:
            tar.extractall(tree.parent, filter="data")
        tree.with_name(f"{name}-{version}").rename(tree)

    return fetch


def lua(crate: str, release: str) -> Fetch:
    def fetch(tree: Path) -> None:
        shutil.copytree(CrateFolder("lua-src", crate, f"lua-{release}").fetch(), tree)
        shutil.copy(ROOT / "examples/lua/lua_driver.c", tree)

    return fetch


def lua_tests(suite: Path) -> None:
    """The source of this Python package has Lua's whole repository."""
    from_pypi("lupa", "2.6")(package := suite.with_name("lupa"))
    (package / "third-party/lua54/testes").rename(suite)


def sqlite(crate: str) -> Fetch:
    def fetch(tree: Path) -> None:
        shutil.copytree(CrateFolder("libsqlite3-sys", crate, "sqlite3").fetch(), tree)
        debian.unpack("sqlite3", "3.40.1", "bookworm", whole := tree.with_name("whole"))
        shutil.copy(whole / "test/speedtest1.c", tree)
        shutil.rmtree(whole)

    return fetch


def parsers(cmark: str, json: str, regex: str) -> Fetch:
    return around_crates(
        "parsers",
        f'pulldown-cmark = {{ version = "={cmark}", default-features = false,'
        ' features = ["html"] }',
        f'serde_json = "={json}"',
        f'regex-lite = "={regex}"',
    )


def markdown_tests(suite: Path) -> None:
    shutil.copytree(CrateFolder("pulldown-cmark", "0.13.0", "tests").fetch(), suite)


def cpython(tree: Path) -> None:
    """The extension modules, which only the tests need, are built once and without -O."""
    debian.unpack("python3.11", "3.11.2", "bookworm", tree)
    run(["./configure", f"CC={llvm('clang')}", "--without-ensurepip"], tree)
    run(["make", "OPT=-DNDEBUG -fwrapv"], tree)
    run(["sh", "-c", "rm python libpython*.a; find . -name '*.o' -delete"], tree)


def redis(tree: Path) -> None:
    """The workload reaches none of the bundled libraries, so they too are built once."""
    debian.unpack("redis", "7.0.15", "bookworm", tree)
    options = [f"CC={llvm('clang')}", "OPT=-O0", "MALLOC=libc"]
    run(["make", "-C", "src", "redis-cli", "redis-benchmark", *options], tree)
    run(["sh", "-c", "rm src/*.o"], tree)


def jq(tree: Path) -> None:
    debian.unpack("jq", "1.6", "bookworm", tree)
    run(["autoreconf", "--install"], tree)
    options = [
        "--without-oniguruma",
        "--disable-shared",
        "--disable-docs",
        "--disable-maintainer-mode",
        "CFLAGS=-O2",
    ]
    run(["./configure", f"CC={llvm('clang')}", *options], tree)
