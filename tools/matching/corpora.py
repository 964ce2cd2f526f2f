"""The real programs, their releases, and how each is built and exercised."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tools import debian
from tools.matching import builds
from tools.real.crates import CrateFolder
from tools.store import kept
from tools.toolchain import llvm, run

DRIVERS = Path(__file__).with_name("drivers")


@dataclass(frozen=True)
class Release:
    name: str
    fill: Callable[[Path], None]
    workload: tuple[str, ...] = (f"./{builds.PROGRAM}",)

    def build(self) -> Path:
        return kept(self.name, self.fill)


@dataclass(frozen=True)
class Corpus:
    """The profile of one release, applied to the source of the same or a later one."""

    name: str
    profiled: Release
    compiled: Release

    @property
    def is_fresh(self) -> bool:
        return self.profiled == self.compiled


def _mini_redis(version: str, *, is_legacy: bool = False) -> Release:
    """The library with the dependencies that its own lock file names."""

    def fill(build: Path) -> None:
        crate = CrateFolder("mini-redis", version, ".").fetch()
        shutil.copytree(crate / "src", build / "src", ignore=shutil.ignore_patterns("bin"))
        shutil.copy(crate / "Cargo.lock", build)
        shutil.copy(DRIVERS / "mini_redis.rs", build / "driver.rs")
        # The driver takes the place of the crate's commands, and of what only they need.
        unused = r"(?m)^\[(\[bin\]|dependencies\.(structopt|tracing-subscriber))\]\n(\w.*\n)*"
        manifest = re.sub(unused, "", (crate / "Cargo.toml").read_text())
        manifest += f'[[bin]]\nname = "{builds.PROGRAM}"\npath = "driver.rs"\n[workspace]\n'
        (build / "Cargo.toml").write_text(manifest)
        mangling = "legacy" if is_legacy else "v0"
        builds.with_cargo(build, ["-Zunstable-options", f"-Csymbol-mangling-version={mangling}"])

    return Release(f"mini-redis-{version}{'-legacy' if is_legacy else ''}", fill)


def _redis(build: Path) -> None:
    tree = build / "redis"
    debian.unpack("redis", "7.0.15", "bookworm", tree)
    run(["sh", "mkreleasehdr.sh"], tree / "src")
    shutil.copy(DRIVERS / "redis.sh", build)
    server = re.findall(r"(?m)^REDIS_SERVER_OBJ=(.*)", (tree / "src/Makefile").read_text())[0]
    sources = [f"redis/src/{Path(name).stem}.c" for name in server.split()]
    sources.append("redis/deps/hdr_histogram/hdr_histogram.c")
    # The workload reaches neither Lua nor hiredis, so they are built in the quickest way.
    idle = [*tree.glob("deps/lua/src/*.c"), *tree.glob("deps/hiredis/*.c")]
    idle = [path for path in idle if path.stem not in ("lua", "luac", "print", "ssl", "test")]
    run([llvm("clang"), "-w", "-fPIC", "-DENABLE_CJSON_GLOBAL", "-r", *idle, "-o", "idle.o"], build)
    includes = [f"-Iredis/deps/{folder}" for folder in ("hiredis", "lua/src", "hdr_histogram")]
    flags = ["-std=c11", "-DREDIS_STATIC=", '-DHDR_MALLOC_INCLUDE="hdr_redis_malloc.h"', *includes]
    builds.with_clang(build, sources, flags, ["idle.o"])


def _asio(build: Path) -> None:
    headers, manual = (
        debian.package_files(package, "1:1.22.1-1", "bookworm")
        for package in ("libasio-dev", "libasio-doc")
    )
    examples = manual / "usr/share/doc/libasio-dev/examples"
    shutil.copy(examples / "cpp17/coroutines_ts/chat_server.cpp", build)
    shutil.copy(DRIVERS / "chat.cpp", build)
    # Asio 1.22 does not know that this clang has the standard's coroutines.
    coroutines = ["-DASIO_HAS_CO_AWAIT", "-DASIO_HAS_STD_COROUTINE", "-include", "utility"]
    flags = ["-std=c++20", f"-I{headers}/usr/include", *coroutines]
    builds.with_clang(build, ["chat.cpp"], flags, [])


def _fmt(version: str, suite: str, *, is_run: bool) -> Release:
    def fill(build: Path) -> None:
        debian.unpack("fmtlib", version, suite, build / "fmt")
        shutil.copy(DRIVERS / "table.cpp", build)
        sources = ["table.cpp", "fmt/src/format.cc"]
        builds.with_clang(build, sources, ["-std=c++17", "-Ifmt/include"], [] if is_run else None)

    return Release(f"fmt-{version}", fill)


ASIO = Release("asio-1.22.1", _asio)
FMT = _fmt("9.1.0", "bookworm", is_run=True)
MINI_REDIS = _mini_redis("0.4.0")
MINI_REDIS_LEGACY = _mini_redis("0.4.0", is_legacy=True)
REDIS = Release("redis-7.0.15", _redis, ("sh", "redis.sh"))
CORPORA = (
    Corpus("mini-redis", MINI_REDIS, MINI_REDIS),
    Corpus("mini-redis-later", MINI_REDIS, _mini_redis("0.4.1")),
    Corpus("legacy", MINI_REDIS_LEGACY, MINI_REDIS_LEGACY),
    Corpus("legacy-later", MINI_REDIS_LEGACY, _mini_redis("0.4.1", is_legacy=True)),
    Corpus("redis", REDIS, REDIS),
    Corpus("asio", ASIO, ASIO),
    Corpus("fmt", FMT, FMT),
    Corpus("fmt-later", FMT, _fmt("10.1.1", "trixie", is_run=False)),
)
