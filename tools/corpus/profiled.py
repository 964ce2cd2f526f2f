"""The programs that come with stored profiles, built as they were when they were profiled."""

import gzip
import shutil
from argparse import ArgumentParser, Namespace
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from tools import takeover
from tools.corpus import sources
from tools.toolchain import EXACT, ROOT, Command, ToolError, clang_plugin_flags, llvm, quoted, run

EXAMPLES = ROOT / "examples/lua"
TRAINING_SEED, TRIAL_SEED = 1, 2

_COMMON_FLAGS = ("-O2", "-gline-tables-only", "-funique-internal-linkage-names")
LINE_FLAGS = (*_COMMON_FLAGS, "-fdebug-info-for-profiling")
# Without function sections, LLVM writes `.pseudo_probe` differently on every run.
_PROBE_FLAGS = (*_COMMON_FLAGS, "-fpseudo-probe-for-profiling", "-ffunction-sections")
KINDS = ("line", "ip", "probe", "cs", "preinlined")
LTO_FLAGS = {"none": (), "thin": ("-flto=thin",), "full": ("-flto=full",)}


@dataclass(frozen=True)
class Program:
    """Paths are spelled as they were then, since the names of static functions hash them."""

    name: str
    driver: str
    flags: tuple[str, ...]
    workload: str | None = None
    library: str | None = None
    library_files: str = "*.c"


_LUA_FLAGS = "-DLUA_USE_POSIX", "-Dluai_makeseed(L)=1", "-Dl_randomizePivot()=0", "-Ilua"
_SQLITE_FLAGS = "-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION", "-Isqlite"
_SQLITE = "crate libsqlite3-sys 0.41.0 sqlite3"
PROGRAMS = (
    Program("lua", "lua_driver.c", _LUA_FLAGS, "workload.lua", "crate lua-src 551.1.1 lua-5.4.9"),
    Program("sqlite", "sqlite_driver.c", _SQLITE_FLAGS, "workload.sql", _SQLITE, "sqlite3.c"),
    Program("cxx", "cxx.cpp", ("-std=c++17",)),
)


@dataclass(frozen=True)
class Subject:
    """A program with one of its profiles, which lies beside the program's driver and workload."""

    program: Program
    kind: str
    profile: Path

    @property
    def name(self) -> str:
        return f"{self.program.name}.{self.kind}"

    @property
    def clang(self) -> list[str]:
        compiler = llvm("clang++" if self.program.driver.endswith(".cpp") else "clang")
        flags = LINE_FLAGS if self.kind in ("line", "ip") else _PROBE_FLAGS
        return [compiler, *flags, *self.program.flags]

    @property
    def driver(self) -> Path:
        return self._beside(self.program.driver)

    @property
    def staged_profile(self) -> str:
        return f"{self.name}.prof"

    def command(self, binary: Path, seed: int = TRAINING_SEED) -> list[str]:
        workload = [self._beside(self.program.workload)] if self.program.workload else []
        return [str(word) for word in (binary, *workload, seed)]

    def stage(self, folder: Path) -> list[str]:
        """Fill a fresh `folder` with sources and profile, and return the files to compile."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        unpack = gzip.decompress if self.profile.suffix == ".gz" else bytes
        (folder / self.staged_profile).write_bytes(unpack(self.profile.read_bytes()))
        shutil.copyfile(self.driver, folder / self.driver.name)
        if self.program.library:
            sources.fetch(self.program.library, folder / self.program.name)
        library = sorted((folder / self.program.name).glob(self.program.library_files))
        return [*(str(path.relative_to(folder)) for path in library), self.driver.name]

    def _beside(self, name: str) -> Path:
        if not (path := self.profile.with_name(name)).is_file():
            raise ToolError(f"{self.profile} needs {name} beside it")
        return path


def find_subjects(folder: Path = EXAMPLES) -> dict[str, Subject]:
    subjects = (
        Subject(program, kind, path)
        for program in PROGRAMS
        for kind in KINDS
        for suffix in (".gz", "")
        if (path := folder.resolve() / f"{program.name}.{kind}.prof{suffix}").is_file()
    )
    return {subject.name: subject for subject in subjects}


def add_options(parser: ArgumentParser) -> None:
    folder = "a folder of PROGRAM.KIND.prof[.gz] files and drivers (default: examples/lua)"
    parser.add_argument("--profiles", type=Path, default=EXAMPLES, metavar="DIR", help=folder)
    parser.add_argument("--program", nargs="+", default=[], choices=[it.name for it in PROGRAMS])
    parser.add_argument("--kind", nargs="+", default=[], choices=KINDS)


def chosen_subjects(args: Namespace) -> list[Subject]:
    """Each program and kind that was asked for by name has to be among them."""
    subjects = [
        it
        for it in find_subjects(args.profiles).values()
        if it.program.name in (args.program or [it.program.name])
        and it.kind in (args.kind or KINDS)
    ]
    found = {name for it in subjects for name in (it.program.name, it.kind)}
    if (missing := sorted({*args.program, *args.kind} - found)) or not subjects:
        raise ToolError(f"{args.profiles} has no profile for {', '.join(missing) or 'anything'}")
    return subjects


@dataclass(frozen=True)
class Build:
    """A build of a staged subject, with LLVM's passes or with the plugin's in exact mode."""

    subject: Subject
    folder: Path
    plugin: Path | None = None
    lto: str = "none"
    plugin_options: tuple[str, ...] = (EXACT,)

    @property
    def output(self) -> Path:
        return self.folder / f"{'plugin' if self.plugin else 'built-in'}-lto-{self.lto}"

    def compile_command(self, source: str) -> list[str]:
        options = [word for option in self.plugin_options for word in ("-mllvm", option)]
        plugin = [*clang_plugin_flags(self.plugin), *options] if self.plugin else []
        return [*self._clang(), *plugin, "-c", source]

    def compile(self, files: list[str], pool: Executor) -> list[Path]:
        def compile_one(source: str) -> Path:
            object_file = self.output / Path(source).with_suffix(".o").name
            self._run([*self.compile_command(source), "-o", object_file])
            return object_file

        self.output.mkdir(exist_ok=True)
        return list(pool.map(compile_one, files))

    def link(self, objects: list[Path], threads: int = 1) -> Path:
        binary = self.output / f"{self.subject.program.name}-{threads}"
        command: list[str | Path] = [*self._clang(), "-fuse-ld=lld", *objects, "-lm", "-o", binary]
        if self.lto == "none":
            run(command, self.folder)
            return binary
        command.append(f"-Wl,--thinlto-jobs={threads}")
        if self.plugin:
            command += ["-Xlinker", f"--load-pass-plugin={self.plugin}"]
            # lld parses LLVM's options before it loads a pass plugin.
            for option in (f"-load={self.plugin}", *self.plugin_options):
                command += ["-Xlinker", f"-mllvm={option}"]
        self._run(command)
        return binary

    def write_indexes(self, objects: list[Path]) -> None:
        """Run the serial step of distributed ThinLTO, which puts an index beside each object."""
        index_only = "-fuse-ld=lld", "-Wl,--thinlto-index-only"
        run([*self._clang(), *index_only, *objects, "-lm"], self.folder)

    def back_end(self, bitcode: Path) -> Path:
        """Compile one module of distributed ThinLTO to machine code."""
        native = self.output / f"{bitcode.stem}.native.o"
        command = [*self.compile_command(f"-fthinlto-index={bitcode}.thinlto.bc"), "-fno-lto"]
        self._run([*command, "-xir", bitcode, "-o", native])
        return native

    def _clang(self) -> list[str]:
        profile = f"-fprofile-sample-use={self.subject.staged_profile}"
        return [*self.subject.clang, *LTO_FLAGS[self.lto], profile]

    def _run(self, command: Command) -> None:
        log = (takeover.run_loader if self.plugin else run)(command, self.folder).stderr
        if self.plugin and (reads := takeover.profile_reads(log)) != 1:
            raise ToolError(f"the profile was read {reads} times, not once, in {quoted(command)}")


def differing(left: list[Path], right: list[Path]) -> list[str]:
    """Name the files of `right` that are not the same as their partners."""
    return [b.name for a, b in zip(left, right, strict=True) if a.read_bytes() != b.read_bytes()]
