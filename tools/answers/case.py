"""Build one generated program with and without its profile, and compare what the two print."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tools import takeover
from tools.answers import profiles, programs
from tools.differential.dice import Dice
from tools.toolchain import Command, ToolError, clang_plugin_flags, llvm, quoted, run

_PROFILE = "misleading.prof"
_DEBUG_FLAGS = ("-gline-tables-only", "-fdebug-info-for-profiling")
# Without these, clang lets any inlining fuse arithmetic and bypass an interposed function.
STRICT_FLAGS = ("-ffp-contract=off", "-fsemantic-interposition")
_LOADER_OPTIONS = (
    "-sample-profile-prioritized-inline",
    "-sample-profile-inline-size",
    "-sample-profile-use-profi",
    "-profile-sample-accurate",
)
_SECONDS = 300


@dataclass(frozen=True)
class Result:
    faults: list[str]
    events: Counter[str]
    """How often the profile made the compiler do what could change an answer."""


@dataclass(frozen=True)
class _Build:
    folder: Path
    compiler: list[str]
    sources: list[str]

    def commands(
        self, name: str, compiling: Sequence[str], linking: Sequence[str]
    ) -> list[Command]:
        """The shared library comes last among the sources."""
        *own, library = (f"{Path(source).stem}.o" for source in self.sources)
        link = [*self.compiler, "-fuse-ld=lld", "-Wl,--icf=safe,--threads=1", *linking]
        return [
            [*self.compiler, *compiling, "-fPIE", "-c", *self.sources[:-1]],
            [*self.compiler, *compiling, "-fPIC", "-c", self.sources[-1]],
            [*link, "-shared", library, "-o", f"{name}.so"],
            [*link, *own, f"./{name}.so", "-lm", "-o", name],
        ]

    def make(self, name: str, compiling: Sequence[str] = (), linking: Sequence[str] = ()) -> str:
        """Return the log, and leave a script that builds the same again."""
        commands = self.commands(name, compiling, linking)
        (self.folder / f"{name}.sh").write_text("".join(f"{quoted(it)}\n" for it in commands))
        return "".join(run(it, self.folder, takeover.LOGGING, _SECONDS).stderr for it in commands)

    def answers(self, name: str) -> dict[str, str]:
        """Return what each scene printed, unless it crashed."""
        words = run([f"./{name}"], self.folder, timeout=_SECONDS).stdout.split()
        return dict(zip(words[::2], words[1::2], strict=True))

    def outlines(self) -> dict[str, profiles.Outline]:
        front_end = [*self.compiler, *_DEBUG_FLAGS, "-Xclang=-disable-llvm-passes", "-emit-llvm"]
        run([*front_end, "-fno-lto", "-c", *self.sources], self.folder)
        functions: dict[str, profiles.Outline] = {}
        for source in self.sources:
            opt = [llvm("opt"), "-passes=add-discriminators", "-S", f"{Path(source).stem}.bc"]
            functions |= profiles.outlines(run(opt, self.folder).stdout)
        return functions


def _write(dice: Dice, program: programs.Program, flags: Sequence[str], folder: Path) -> _Build:
    sources = {
        f"{name}.{'cpp' if program.is_cxx else 'c'}": it for name, it in program.files.items()
    }
    for source, text in sources.items():
        (folder / source).write_text(text)
    compiler = [llvm("clang++"), "-std=c++20"] if program.is_cxx else [llvm("clang")]
    compiler += ["-O2", "-w", "-ffunction-sections", "-fverify-intermediate-code", *flags]
    build = _Build(folder, compiler, list(sources))
    liar = profiles.Liar(dice, build.outlines(), [scene.prefix for scene in program.scenes])
    (folder / _PROFILE).write_text(liar.profile())
    return build


def _make_guided(dice: Dice, build: _Build, plugin: Path) -> str:
    options = ["-sprof-mode=improved", *(it for it in _LOADER_OPTIONS if dice.chance(0.3))]
    shared = [*_DEBUG_FLAGS, f"-fprofile-sample-use={_PROFILE}", "-Rpass=sample-profile-inline|pgo"]
    compiling = [*shared, *clang_plugin_flags(plugin)]
    compiling += [f"-Xclang={word}" for option in options for word in ("-mllvm", option)]
    linking = [*shared, f"-Wl,--load-pass-plugin={plugin}"]
    # lld reads -mllvm before it loads a plugin, unless the plugin is given as an option too.
    linking += [f"-Wl,-mllvm={option}" for option in (f"-load={plugin}", *options)]
    return build.make("guided", compiling, linking)


def _faults(scenes: list[programs.Scene], build: _Build) -> list[str]:
    expected, seen = build.answers("plain"), build.answers("guided")
    if crashed := [scene.name for scene in scenes if scene.name not in expected]:
        raise ToolError(f"{crashed[0]} crashes without a profile, in {build.folder}")
    return [
        f"{name}: {seen.get(name, 'a crash')}, but {answer} with plain -O2"
        for name, answer in expected.items()
        if seen.get(name) != answer
    ]


def check(
    seed: int, scenes: Sequence[programs.Scene], flags: Sequence[str], plugin: Path, folder: Path
) -> Result:
    """Any four seeds in a row cover both languages, with and without ThinLTO."""
    dice = Dice(seed)
    is_cxx = seed % 2 == 0 or all(scene.needs_cxx for scene in scenes)
    has_lto = seed % 4 >= 2
    program = programs.generate(dice, scenes, is_cxx=is_cxx)
    build = _write(dice, program, [*flags, "-flto=thin"] if has_lto else flags, folder)
    build.make("plain")
    try:
        log = _make_guided(dice, build, plugin)
    except ToolError as error:
        return Result([f"build: {error}"], Counter())
    if takeover.loader_runs(log) != len(build.sources) * (2 if has_lto else 1):
        raise ToolError(f"the plugin's loader did not run on each module in {folder}")
    events = Counter(
        inlined=log.count("to match profiling"), promoted=log.count("Promote indirect")
    )
    return Result(_faults(program.scenes, build), events)
