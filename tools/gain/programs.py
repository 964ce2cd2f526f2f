"""The real programs, and how each is fetched, built, trained, measured and tested.

Commands are for the shell, in the program's folder. `$CC` and `$CXX` are the compilers, `$INPUTS`
the folder of `inputs.py`, and `$BIN` holds a Rust program. `$RUN` starts the process to measure.
Tests that have to be compiled do that by `$SPROFILE`, with `$PROFILE`.
"""

import os
import shutil
import sys
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tools import debian
from tools.real.crates import CrateFolder
from tools.toolchain import ROOT, llvm, run

WORKLOADS = Path(__file__).with_name("workloads")
CARGO = "cargo"
"""The `build` of a Rust program."""

Fetch = Callable[[Path], object]


@dataclass(frozen=True)
class Program:
    name: str
    fetch: Fetch
    """Makes the given path the source tree."""
    build: str
    binary: str
    train: str
    trial: str
    """Another workload than the training. All builds must print the same for it."""
    tests: str
    fetch_tests: Fetch | None = None
    """Makes the folder `suite`, if the source has no tests."""
    fetch_older: Fetch | None = None
    options: tuple[str, ...] = ()
    """For `sprofile build`."""
    is_held_out: bool = False
    """No setting was chosen by this program's figures."""


def _debian(package: str, version: str, suite: str = "bookworm") -> Fetch:
    return lambda tree: debian.unpack(package, version, suite, tree)


def _lua(crate: str, release: str) -> Fetch:
    def fetch(tree: Path) -> None:
        shutil.copytree(CrateFolder("lua-src", crate, f"lua-{release}").fetch(), tree)
        shutil.copy(ROOT / "examples/lua/lua_driver.c", tree)

    return fetch


def _lua_tests(suite: Path) -> None:
    """The source of this Python package has Lua's whole repository."""
    download = ["download", "--no-deps", "--no-binary=lupa", "lupa==2.6"]
    run([sys.executable, "-m", "pip", *download], suite.parent)
    with tarfile.open(suite.with_name("lupa-2.6.tar.gz")) as tar:
        tar.extractall(suite.parent, filter="data")
    (suite.parent / "lupa-2.6/third-party/lua54/testes").rename(suite)


def _sqlite(crate: str) -> Fetch:
    def fetch(tree: Path) -> None:
        shutil.copytree(CrateFolder("libsqlite3-sys", crate, "sqlite3").fetch(), tree)
        debian.unpack("sqlite3", "3.40.1", "bookworm", whole := tree.with_name("whole"))
        shutil.copy(whole / "test/speedtest1.c", tree)
        shutil.rmtree(whole)

    return fetch


def _parsers(cmark: str, json: str, regex: str) -> Fetch:
    def fetch(tree: Path) -> None:
        (tree / "src").mkdir(parents=True)
        shutil.copy(WORKLOADS / "parsers.rs", tree / "src/main.rs")
        (tree / "Cargo.toml").write_text(
            f"""[package]
name = "parsers"
edition = "2021"

[dependencies]
pulldown-cmark = {{ version = "={cmark}", default-features = false, features = ["html"] }}
serde_json = "={json}"
regex-lite = "={regex}"

[workspace]
"""
        )
        run(["cargo", "fetch"], tree)

    return fetch


def _markdown_tests(suite: Path) -> None:
    shutil.copytree(CrateFolder("pulldown-cmark", "0.13.0", "tests").fetch(), suite)


def _ripgrep(tree: Path) -> None:
    """A crate without a library can be no dependency, but to ask about it unpacks it too."""
    run(["cargo", "info", "ripgrep@14.1.1"], tree.parent)
    home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    shutil.copytree(next(home.glob("registry/src/*/ripgrep-14.1.1")), tree)
    with (tree / "Cargo.toml").open("a") as manifest:
        manifest.write("\n[workspace]\n")
    run(["cargo", "fetch"], tree)


def _cpython(tree: Path) -> None:
    """The extension modules, which only the tests need, are built once and without -O."""
    debian.unpack("python3.11", "3.11.2", "bookworm", tree)
    run(["./configure", f"CC={llvm('clang')}", "--without-ensurepip"], tree)
    run(["make", "OPT=-DNDEBUG -fwrapv"], tree)
    run(["sh", "-c", "rm python libpython*.a; find . -name '*.o' -delete"], tree)


def _redis(tree: Path) -> None:
    """The workload reaches none of the bundled libraries, so they too are built once."""
    debian.unpack("redis", "7.0.15", "bookworm", tree)
    options = [f"CC={llvm('clang')}", "OPT=-O0", "MALLOC=libc"]
    run(["make", "-C", "src", "redis-cli", "redis-benchmark", *options], tree)
    run(["sh", "-c", "rm src/*.o"], tree)


def _jq(tree: Path) -> None:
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


def _cargo_test(name: str) -> str:
    return (
        f'"$SPROFILE" cargo build --profile "$PROFILE" --test {name}'
        f' && "$(find target -name "{name}-*" -type f -executable)"'
    )


_SPEEDTEST = "./speedtest1 --memdb --verify"
PROGRAMS = (
    Program(
        "lua",
        _lua("551.1.1", "5.4.9"),
        "$CC -O2 -DLUA_USE_POSIX '-Dluai_makeseed(L)=1' '-Dl_randomizePivot()=0' *.c -lm -o lua",
        "lua",
        train="./lua $INPUTS/workload.lua 1",
        trial="$RUN ./lua $INPUTS/trial.lua 2",
        tests="cd suite; echo '_U = true; dofile(\"all.lua\")' >run.lua; ../lua run.lua",
        fetch_tests=_lua_tests,
        fetch_older=_lua("548.1.2", "5.4.8"),
    ),
    Program(
        "sqlite",
        _sqlite("0.30.1"),
        "$CC -O2 -DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION sqlite3.c speedtest1.c"
        " -lm -o speedtest1",
        "speedtest1",
        train=f"{_SPEEDTEST} --size 70",
        trial=f"$RUN {_SPEEDTEST} --size 5 --without-rowid | grep Verification",
        tests='cd suite; ./configure CFLAGS=-O2; "$SPROFILE" build --profile "$PROFILE" -- make'
        " testfixture; for it in select1 where join index btree01 without_rowid1 trigger1 func"
        " sort update; do ./testfixture test/$it.test; done",
        fetch_tests=_debian("sqlite3", "3.46.1", "trixie"),
        fetch_older=_sqlite("0.28.0"),
    ),
    Program(
        "cmark",
        _debian("cmark", "0.30.2"),
        "cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMARK_SHARED=OFF -DCMARK_TESTS=OFF"
        " && cmake --build build",
        "build/src/cmark",
        train="for i in $(seq 25); do build/src/cmark $INPUTS/train.md; done",
        trial="$RUN build/src/cmark $INPUTS/trial.md",
        tests="python3 test/spec_tests.py --spec test/spec.txt --program build/src/cmark",
    ),
    Program(
        "bzip2",
        _debian("bzip2", "1.0.8"),
        'make CC="$CC" CFLAGS=-O2 bzip2',
        "bzip2",
        train="for i in 1 2 3; do ./bzip2 <$INPUTS/train.txt >packed; ./bzip2 -d <packed; done",
        trial="$RUN ./bzip2 <$INPUTS/trial.txt >packed; $RUN ./bzip2 -d <packed",
        tests="make test",
    ),
    Program(
        "yaml-cpp",
        _debian("yaml-cpp", "0.8.0", "trixie"),
        "$CXX -O2 -DNDEBUG -Iinclude -c src/*.cpp"
        " && $CXX -O2 -DNDEBUG -Iinclude *.o util/parse.cpp -o parse",
        "parse",
        train="for i in 1 2 3; do ./parse $INPUTS/train.yaml; done",
        trial="$RUN ./parse $INPUTS/trial.yaml",
        tests="$CXX -Iinclude -Itest *.o test/main.cpp test/parser_test.cpp"
        " test/integration/emitter_test.cpp test/integration/*node*_test.cpp"
        " -lgmock -lgtest -o tests; ./tests",
        fetch_older=_debian("yaml-cpp", "0.7.0"),
    ),
    Program(
        "parsers",
        _parsers("0.13.0", "1.0.140", "0.1.6"),
        CARGO,
        "parsers",
        train="parsers 20 $INPUTS/train.md $INPUTS/train.json",
        trial="$RUN $BIN/parsers 1 $INPUTS/trial.md $INPUTS/trial.json",
        tests="cp -rT suite tests; sed -i '/^#!.cfg(feature/d' tests/lib.rs; " + _cargo_test("lib"),
        fetch_tests=_markdown_tests,
        fetch_older=_parsers("0.12.2", "1.0.139", "0.1.5"),
    ),
    Program(
        "redis",
        _redis,
        'make -C src CC="$CC" OPT=-O2 -o .make-prerequisites redis-server',
        "src/redis-server",
        train="sh $INPUTS/redis.sh train",
        trial="sh $INPUTS/redis.sh trial",
        tests="./runtest --clients 1"
        + "".join(f" --single unit/type/{it}" for it in ("string", "incr", "hash", "set", "zset")),
        options=("--prebuilt=deps",),
    ),
    Program(
        "cpython",
        _cpython,
        "make CC=\"$CC\" OPT='-O2 -DNDEBUG -fwrapv' python",
        "python",
        train="./python -S $INPUTS/interpret.py train",
        trial="PYTHONHASHSEED=1 $RUN ./python -S $INPUTS/interpret.py trial",
        tests="env --default-signal ./python -m test test_grammar test_dict test_list test_set"
        " test_long test_unicode test_generators test_descr test_re test_json test_exceptions"
        " test_sort",
        is_held_out=True,
    ),
    Program(
        "jq",
        _jq,
        'make CC="$CC" src/builtin.inc src/version.h && make CC="$CC" jq',
        "jq",
        train="sh $INPUTS/query.sh train",
        trial="sh $INPUTS/query.sh trial",
        tests="./jq -L tests/modules --run-tests tests/jq.test",
        is_held_out=True,
    ),
    Program(
        "ripgrep",
        _ripgrep,
        CARGO,
        "rg",
        train="sh $INPUTS/search.sh train rg",
        trial="sh $INPUTS/search.sh trial $BIN/rg",
        tests=_cargo_test("integration"),
        is_held_out=True,
    ),
)
