"""The profiled programs, and how each was compiled when it was profiled."""

import gzip
import shutil
from dataclasses import dataclass
from pathlib import Path

from tools.real.crates import CrateFolder
from tools.toolchain import ROOT, ToolError

EXAMPLES = ROOT / "examples/lua"

_COMMON_FLAGS = ("-O2", "-gline-tables-only", "-funique-internal-linkage-names")
_LINE_FLAGS = (*_COMMON_FLAGS, "-fdebug-info-for-profiling")
# Without function sections, LLVM writes `.pseudo_probe` differently on every run.
_PROBE_FLAGS = (*_COMMON_FLAGS, "-fpseudo-probe-for-profiling", "-ffunction-sections")
KIND_FLAGS = {
    "line": _LINE_FLAGS,
    "ip": _LINE_FLAGS,
    "probe": _PROBE_FLAGS,
    "cs": _PROBE_FLAGS,
    "preinlined": _PROBE_FLAGS,
}


@dataclass(frozen=True)
class Program:
    """Paths are spelled as they were then, since the names of static functions hash them."""

    name: str
    compiler: str
    flags: tuple[str, ...]
    driver: str
    library: CrateFolder | None = None
    library_sources: str = "*.c"


LUA = Program(
    "lua",
    "clang",
    ("-DLUA_USE_POSIX", "-Dluai_makeseed(L)=1", "-Dl_randomizePivot()=0", "-Ilua"),
    "lua_driver.c",
    CrateFolder("lua-src", "551.1.1", "lua-5.4.9"),
)
SQLITE = Program(
    "sqlite",
    "clang",
    ("-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION", "-Isqlite"),
    "sqlite_driver.c",
    CrateFolder("libsqlite3-sys", "0.41.0", "sqlite3"),
    "sqlite3.c",
)
CXX = Program("cxx", "clang++", ("-std=c++17",), "cxx.cpp")
PROGRAMS = {program.name: program for program in (LUA, SQLITE, CXX)}


@dataclass(frozen=True)
class Subject:
    """A program with one of its profiles, which lies beside the program's driver."""

    program: Program
    kind: str
    profile: Path

    @property
    def name(self) -> str:
        return f"{self.program.name}.{self.kind}"

    @property
    def flags(self) -> tuple[str, ...]:
        return (*KIND_FLAGS[self.kind], *self.program.flags)

    @property
    def staged_profile(self) -> str:
        return f"{self.name}.prof"

    def stage(self, folder: Path) -> list[str]:
        """Fill a fresh `folder` with sources and profile, and return the files to compile."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        profile = self.profile.read_bytes()
        is_packed = self.profile.suffix == ".gz"
        (folder / self.staged_profile).write_bytes(
            gzip.decompress(profile) if is_packed else profile
        )
        program = self.program
        driver = self.profile.with_name(program.driver)
        if not driver.is_file():
            raise ToolError(f"{self.profile} needs {driver.name} beside it")
        shutil.copyfile(driver, folder / program.driver)
        if program.library:
            (folder / program.name).symlink_to(program.library.fetch())
        library = sorted((folder / program.name).glob(program.library_sources))
        return [*(str(path.relative_to(folder)) for path in library), program.driver]


def find_subjects(folder: Path) -> list[Subject]:
    """Return a subject for each PROGRAM.KIND.prof or PROGRAM.KIND.prof.gz in `folder`."""
    subjects = []
    for program in PROGRAMS.values():
        for kind in KIND_FLAGS:
            paths = (folder / f"{program.name}.{kind}.prof{suffix}" for suffix in ("", ".gz"))
            if profile := next((path for path in paths if path.is_file()), None):
                subjects.append(Subject(program, kind, profile))
    if not subjects:
        raise ToolError(f"{folder} has no profile named like lua.line.prof")
    return subjects
