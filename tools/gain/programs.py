"""The real programs, and how each is built, trained, measured and tested.

Commands are for the shell, in the program's folder. `$CC` and `$CXX` are the compilers, `$INPUTS`
the folder of `inputs.py`, and `$BIN` holds a Rust program. `$RUN` starts the process to measure.
Tests that have to be compiled do that by `$SPROFILE`, with `$PROFILE`.
"""

import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass

from tools.gain import sources

CARGO = "cargo"
"""The `build` of a Rust program."""
TRAINED = "trained"
"""The job that uses the same features as the training, on another input."""


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    fetch: sources.Fetch
    build: str
    binary: str
    train: str
    jobs: Mapping[str, str]
    """All but `TRAINED` use features that the training never does. Each prints its results."""
    tests: str | None = None
    fetch_tests: sources.Fetch | None = None
    """Makes the folder `suite`, if the source has no tests."""
    fetch_older: sources.Fetch | None = None
    options: tuple[str, ...] = ()
    """For `sprofile optimize` and `sprofile build`."""
    spins_in: str | None = None
    """A function that waits for another thread in a loop. Cachegrind's counts leave it out."""


def _cargo_test(name: str) -> str:
    return (
        f'"$SPROFILE" cargo build --profile "$PROFILE" --test {name}'
        f' && "$(find target -name "{name}-*" -type f -executable)"'
    )


_SPEEDTEST = "./speedtest1 --memdb --verify"
CORE = (
    Program(
        "lua",
        sources.lua("551.1.1", "5.4.9"),
        "$CC -O2 -DLUA_USE_POSIX '-Dluai_makeseed(L)=1' '-Dl_randomizePivot()=0' *.c -lm -o lua",
        "lua",
        train="./lua $INPUTS/workload.lua 1",
        jobs={
            TRAINED: "$RUN ./lua $INPUTS/trial.lua 2",
            "compile": "$RUN ./lua $INPUTS/untrained.lua 1",
            "pack": "$RUN ./lua $INPUTS/untrained.lua 2",
            "coroutines": "$RUN ./lua $INPUTS/untrained.lua 3",
        },
        tests="cd suite; echo '_U = true; dofile(\"all.lua\")' >run.lua; ../lua run.lua",
        fetch_tests=sources.lua_tests,
        fetch_older=sources.lua("548.1.2", "5.4.8"),
    ),
    Program(
        "sqlite",
        sources.sqlite("0.30.1"),
        "$CC -O2 -DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION sqlite3.c speedtest1.c"
        " -lm -o speedtest1",
        "speedtest1",
        train=f"{_SPEEDTEST} --size 70",
        jobs={
            TRAINED: f"$RUN {_SPEEDTEST} --size 5 --without-rowid | grep Verification",
            "recursive": f"$RUN {_SPEEDTEST} --size 3 --testset cte | grep Verification",
            "floats": f"$RUN {_SPEEDTEST} --size 10 --testset fp | grep Verification",
            "wide-rows": f"$RUN {_SPEEDTEST} --size 3 --testset orm | grep Verification",
        },
        tests='cd suite; ./configure CFLAGS=-O2; "$SPROFILE" build --profile "$PROFILE" -- make'
        " testfixture; for it in select1 where join index btree01 without_rowid1 trigger1 func"
        " sort update; do ./testfixture test/$it.test; done",
        fetch_tests=sources.from_debian("sqlite3", "3.46.1", "trixie"),
        fetch_older=sources.sqlite("0.28.0"),
    ),
    Program(
        "cmark",
        sources.from_debian("cmark", "0.30.2"),
        "cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMARK_SHARED=OFF -DCMARK_TESTS=OFF"
        " && cmake --build build",
        "build/src/cmark",
        train="for i in $(seq 25); do build/src/cmark $INPUTS/train.md; done",
        jobs={
            TRAINED: "$RUN build/src/cmark $INPUTS/trial.md",
            "latex": "$RUN build/src/cmark --to latex --smart $INPUTS/short.md",
            "rewrap": "$RUN build/src/cmark --to commonmark --width 60 $INPUTS/short.md",
            "xml": "$RUN build/src/cmark --to xml --validate-utf8 $INPUTS/unicode.txt",
        },
        tests="python3 test/spec_tests.py --spec test/spec.txt --program build/src/cmark",
    ),
    Program(
        "bzip2",
        sources.from_debian("bzip2", "1.0.8"),
        'make CC="$CC" CFLAGS=-O2 bzip2',
        "bzip2",
        train="for i in 1 2 3; do ./bzip2 <$INPUTS/train.txt >packed; ./bzip2 -d <packed; done",
        jobs={
            TRAINED: "$RUN ./bzip2 <$INPUTS/trial.txt >packed; $RUN ./bzip2 -d <packed",
            "small-memory": "./bzip2 <$INPUTS/trial.txt >packed; $RUN ./bzip2 -ds <packed",
            "repetitive": "$RUN ./bzip2 <$INPUTS/repetitive.txt",
        },
        tests="make test",
    ),
    Program(
        "yaml-cpp",
        sources.from_debian("yaml-cpp", "0.8.0", "trixie"),
        "$CXX -O2 -DNDEBUG -Iinclude -c src/*.cpp"
        " && $CXX -O2 -DNDEBUG -Iinclude *.o util/parse.cpp -o parse",
        "parse",
        train="for i in 1 2 3; do ./parse $INPUTS/train.yaml; done",
        jobs={
            TRAINED: "$RUN ./parse $INPUTS/trial.yaml",
            "anchors": "$RUN ./parse $INPUTS/anchors.yaml",
            "utf-16": "$RUN ./parse $INPUTS/utf-16.yaml",
        },
        tests="$CXX -Iinclude -Itest *.o test/main.cpp test/parser_test.cpp"
        " test/integration/emitter_test.cpp test/integration/*node*_test.cpp"
        " -lgmock -lgtest -o tests; ./tests",
        fetch_older=sources.from_debian("yaml-cpp", "0.7.0"),
    ),
    Program(
        "parsers",
        sources.parsers("0.13.0", "1.0.140", "0.1.6"),
        CARGO,
        "parsers",
        train="parsers 20 $INPUTS/train.md $INPUTS/train.json",
        jobs={
            TRAINED: "$RUN $BIN/parsers 1 $INPUTS/trial.md $INPUTS/trial.json",
            "tables": "echo 0 >empty.json; $RUN $BIN/parsers 1 $INPUTS/tables.md empty.json",
            "escapes": ": >empty.md; $RUN $BIN/parsers 4 empty.md $INPUTS/escapes.json",
            "floats": ": >empty.md; $RUN $BIN/parsers 2 empty.md $INPUTS/floats.json",
        },
        tests="cp -rT suite tests; sed -i '/^#!.cfg(feature/d' tests/lib.rs; " + _cargo_test("lib"),
        fetch_tests=sources.markdown_tests,
        fetch_older=sources.parsers("0.12.2", "1.0.139", "0.1.5"),
    ),
    Program(
        "redis",
        sources.redis,
        'make -C src CC="$CC" OPT=-O2 -o .make-prerequisites redis-server',
        "src/redis-server",
        train="sh $INPUTS/redis.sh train",
        jobs={
            TRAINED: "sh $INPUTS/redis.sh trial",
            "bitmaps": "sh $INPUTS/redis.sh bitmaps",
            "places": "sh $INPUTS/redis.sh places",
            "streams": "sh $INPUTS/redis.sh streams",
        },
        tests="./runtest --clients 1"
        + "".join(f" --single unit/type/{it}" for it in ("string", "incr", "hash", "set", "zset")),
        options=("--prebuilt=deps",),
    ),
    Program(
        "cpython",
        sources.cpython,
        "make CC=\"$CC\" OPT='-O2 -DNDEBUG -fwrapv' python",
        "python",
        train="./python -S $INPUTS/interpret.py train",
        jobs={
            TRAINED: "PYTHONHASHSEED=1 $RUN ./python -S $INPUTS/interpret.py trial",
            "integers": "PYTHONHASHSEED=1 $RUN ./python -S $INPUTS/interpret.py integers",
            "floats": "PYTHONHASHSEED=1 $RUN ./python -S $INPUTS/interpret.py floats",
            "codecs": "PYTHONHASHSEED=1 $RUN ./python -S $INPUTS/interpret.py codecs",
        },
        tests="env --default-signal ./python -m test test_grammar test_dict test_list test_set"
        " test_long test_unicode test_generators test_descr test_re test_json test_exceptions"
        " test_sort",
    ),
    Program(
        "jq",
        sources.jq,
        'make CC="$CC" src/builtin.inc src/version.h && make CC="$CC" jq',
        "jq",
        train="sh $INPUTS/query.sh train",
        jobs={
            TRAINED: "sh $INPUTS/query.sh trial",
            "arithmetic": "sh $INPUTS/query.sh arithmetic",
            "formats": "sh $INPUTS/query.sh formats",
        },
        tests="./jq -L tests/modules --run-tests tests/jq.test",
    ),
    Program(
        "ripgrep",
        sources.from_crate("ripgrep", "14.1.1"),
        CARGO,
        "rg",
        train="sh $INPUTS/search.sh train rg",
        jobs={
            TRAINED: "sh $INPUTS/search.sh trial $BIN/rg",
            "multiline": "sh $INPUTS/search.sh multiline $BIN/rg",
            "utf-16": "sh $INPUTS/search.sh utf-16 $BIN/rg",
            "words": "sh $INPUTS/search.sh words $BIN/rg",
        },
        tests=_cargo_test("integration"),
    ),
)
"""Branchy scalar code: interpreters, parsers and servers."""

_UJSON = f"env PYTHONHASHSEED=1 PYTHONPATH=. $RUN {sys.executable} -S $INPUTS/convert.py"
_OXIPNG = "oxipng --quiet --threads 1 --stdout"
WIDER = (
    Program(
        "stb_image",
        sources.with_driver("libstb", "0.0~git20220908", "decode.c"),
        "$CC -O2 decode.c -lm -o decode",
        "decode",
        train="./decode raw 150 $INPUTS/train.png",
        jobs={
            TRAINED: "$RUN ./decode raw 3 $INPUTS/trial.png",
            "up-filter": "$RUN ./decode raw 10 $INPUTS/up.png",
            "grey-16": "$RUN ./decode raw 10 $INPUTS/grey-16.png",
            "read-jpeg": "./decode jpeg 1 $INPUTS/trial.png >trial.jpg;"
            " $RUN ./decode raw 10 trial.jpg",
            "write-jpeg": "$RUN ./decode jpeg 2 $INPUTS/up.png",
        },
    ),
    Program(
        "hexyl",
        sources.from_crate("hexyl", "0.17.0"),
        CARGO,
        "hexyl",
        train="for i in 1 2 3; do hexyl $INPUTS/train.txt; hexyl $INPUTS/train.png; done",
        jobs={
            TRAINED: "$RUN $BIN/hexyl --length 400000 $INPUTS/trial.txt",
            "include": "$RUN $BIN/hexyl --include --length 300000 <$INPUTS/trial.txt",
            "binary": "$RUN $BIN/hexyl --plain --base binary --group-size 4 --endianness little"
            " --length 500000 $INPUTS/trial.txt",
            "braille": "$RUN $BIN/hexyl --character-table braille --color-scheme gradient"
            " --length 200000 $INPUTS/trial.png",
        },
    ),
    Program(
        "ujson",
        sources.from_pypi("ujson", "5.10.0"),
        "flags='-O2 -fPIC -DNDEBUG -D_GNU_SOURCE -Ipython -Ilib"
        f" -Ideps/double-conversion/double-conversion -I{sysconfig.get_path('include')}';"
        " $CC $flags -c python/*.c lib/*.c;"
        " $CXX $flags -c lib/*.cc deps/double-conversion/double-conversion/*.cc;"
        " $CXX -shared *.o -o ujson.so",
        "ujson.so",
        train=f"{_UJSON} dumps 300 $INPUTS/train.json",
        jobs={
            TRAINED: f"{_UJSON} dumps 12 $INPUTS/trial.json",
            "parse-floats": f"{_UJSON} loads 8 $INPUTS/floats.json",
            "parse-escapes": f"{_UJSON} loads 30 $INPUTS/escapes.json",
        },
    ),
    Program(
        "oxipng",
        sources.from_crate("oxipng", "10.2.1"),
        CARGO,
        "oxipng",
        train=f"for i in 1 2 3 4; do {_OXIPNG} $INPUTS/train.png; done",
        jobs={
            TRAINED: f"$RUN $BIN/{_OXIPNG} $INPUTS/small.png",
            "interlace": f"$RUN $BIN/{_OXIPNG} -o0 --force --interlace on $INPUTS/trial.png",
            "palette": f"$RUN $BIN/{_OXIPNG} --zc 1 $INPUTS/few-colours.png",
            "grey-16": f"$RUN $BIN/{_OXIPNG} --zc 1 --scale16 --filters 0-8 $INPUTS/grey-16.png",
            "zopfli": f"$RUN $BIN/{_OXIPNG} -o0 --zopfli --zi 1 $INPUTS/tiny.png",
        },
        spins_in="oxipng::evaluate::Evaluator::get_best_candidate",
    ),
    Program(
        "soundtouch",
        sources.from_debian("soundtouch", "2.3.2"),
        # The project has -Ofast, under which two right builds may print different samples.
        "$CXX -O3 -DNDEBUG -Iinclude source/SoundTouch/*.cpp source/SoundStretch/*.cpp -o stretch",
        "stretch",
        train="for i in $(seq -20 20); do ./stretch $INPUTS/train.wav stdout -tempo=$i; done",
        jobs={
            TRAINED: "$RUN ./stretch $INPUTS/trial.wav stdout -tempo=12",
            "beats": "$RUN ./stretch $INPUTS/trial.wav stdout -bpm=100 -quick -naa",
            "mono-8-bit": "$RUN ./stretch $INPUTS/mono.wav stdout -pitch=3 -speech",
            "surround": "$RUN ./stretch $INPUTS/surround.wav stdout -rate=20",
        },
    ),
    Program(
        "eigen",
        sources.with_driver("eigen3", "3.4.0", "algebra.cpp"),
        "$CXX -O2 -DNDEBUG -I. algebra.cpp -o algebra",
        "algebra",
        train="./algebra dense 90 2000",
        jobs={
            TRAINED: "$RUN ./algebra dense 70 60",
            "geometry": "$RUN ./algebra geometry 1000 300",
            "sparse": "$RUN ./algebra sparse 60 6",
            "arrays": "$RUN ./algebra arrays 200 100",
        },
    ),
    Program(
        "lz4",
        sources.from_debian("lz4", "1.9.4"),
        "$CC -O3 -DXXH_NAMESPACE=LZ4_ -Ilib lib/*.c programs/*.c -o lz4",
        "lz4",
        train="for i in $(seq 40); do ./lz4 <$INPUTS/train.txt; done",
        jobs={
            TRAINED: "$RUN ./lz4 <$INPUTS/trial.md",
            "decompress": "./lz4 -BD <$INPUTS/train.txt >packed; $RUN ./lz4 -d <packed",
            "high": "$RUN ./lz4 -9 <$INPUTS/trial.txt",
            "optimal": "$RUN ./lz4 -11 <$INPUTS/short.md",
        },
    ),
)
"""Loops that vectorize, and programs with many features."""

HELD_OUT = (
    Program(
        "qhull",
        sources.from_debian("qhull", "2020.2"),
        "$CC -O3 -DNDEBUG -Isrc src/libqhull_r/*.c src/qhull/unix_r.c -lm -o qhull",
        "qhull",
        train="for i in $(seq 12); do ./qhull i <$INPUTS/train.points; done",
        jobs={
            TRAINED: "$RUN ./qhull i <$INPUTS/trial.points",
            "voronoi": "$RUN ./qhull v Qbb Fv Fo p <$INPUTS/plane.points",
            "merge": "$RUN ./qhull C-0.02 Qt Fa n Tv <$INPUTS/five.points",
        },
    ),
    Program(
        "astyle",
        sources.from_debian("astyle", "3.1"),
        "$CXX -O3 -DNDEBUG -std=c++11 src/*.cpp -o astyle",
        "astyle",
        train="cat $INPUTS/python/Objects/*.c $INPUTS/python/Python/*.c | ./astyle --style=allman",
        jobs={
            TRAINED: "$RUN ./astyle --style=allman <$INPUTS/zstd/lib/compress/zstd_lazy.c",
            "rewrap": "$RUN ./astyle --pad-oper --unpad-paren --align-pointer=name --add-braces"
            " --max-code-length=60 --indent=force-tab <$INPUTS/zstd/lib/compress/zstd_opt.c",
            "templates": "cat $INPUTS/zstd/contrib/pzstd/utils/*.h $INPUTS/zstd/contrib/pzstd/*.cpp"
            " | $RUN ./astyle --style=lisp --indent-namespaces --close-templates"
            " --remove-comment-prefix --break-blocks=all",
        },
    ),
    Program(
        "fend",
        sources.around_crates("calculate", 'fend-core = "=1.5.7"'),
        CARGO,
        "calculate",
        train="calculate 3000 'n miles to km' '(n kg) * 9.81 m/s^2 to newton' 'n GiB / 3 hours'",
        jobs={
            TRAINED: "$RUN $BIN/calculate 60 'n feet to cm' '(n watt) * 2.5 days to joule'",
            "large": "$RUN $BIN/calculate 20 '(300 + n)! to hex' '(7^900 xor 3^1200) >> n'",
            "roots": "$RUN $BIN/calculate 5 'sqrt(n + 0.5)' 'ln(n + 1) * sin(n)'",
            "dates": "$RUN $BIN/calculate 60 '@2020-02-03 + (n * 99) days' '(n * 37) to roman'"
            " '(n * 987654321) to words' '3d6'",
        },
    ),
)
"""No setting may be chosen by their figures, so they run only when they are asked for."""

GROUPS = {"core": CORE, "wider": WIDER, "held-out": HELD_OUT}
DEFAULT = (*CORE, *WIDER)
