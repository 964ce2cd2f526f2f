"""Build one generated program with and without profiles, and compare what the builds print."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tools import takeover
from tools.answers import profiles, programs
from tools.answers.build import Build
from tools.differential.dice import Dice
from tools.toolchain import Command, ToolError, llvm

# The first two forbid what clang's defaults allow any inlining, and the third lets lld fold twins.
_STRICT_FLAGS = ("-ffp-contract=off", "-fsemantic-interposition", "-ffunction-sections")
_LOADER_OPTIONS = (
    "-sample-profile-prioritized-inline",
    "-sample-profile-inline-size",
    "-sample-profile-use-profi",
    "-profile-sample-accurate",
)


@dataclass(frozen=True)
class Guide:
    """One way to build with a profile."""

    kind: str
    mode: str

    def __str__(self) -> str:
        return f"{self.kind}-{self.mode}"


_SHIPPED = Guide("probe", "improved")
_OTHERS = (Guide("line", "safe"), Guide("line", "improved"), Guide("probe", "safe"))


@dataclass(frozen=True)
class Result:
    faults: list[str] = field(default_factory=list)
    events: dict[Guide, Counter[str]] = field(default_factory=dict)
    """How often a profile made the compiler do what could change an answer."""


@dataclass(frozen=True)
class _Project:
    """Any eight seeds in a row give every combination."""

    is_cxx: bool
    has_lto: bool
    is_strict: bool
    """Otherwise it has clang's defaults, and no option that a user would not give."""

    def write(self, program: programs.Program, folder: Path) -> Build:
        sources = {f"{it}.{'cpp' if self.is_cxx else 'c'}": it for it in program.files}
        for source, name in sources.items():
            (folder / source).write_text(program.files[name])
        compiler = [llvm("clang++"), "-std=c++20"] if self.is_cxx else [llvm("clang")]
        compiler += ["-O2", "-w", "-fverify-intermediate-code"]
        compiler += ["-flto=thin"] if self.has_lto else []
        compiler += _STRICT_FLAGS if self.is_strict else []
        link_flags = ["-fuse-ld=lld", "-Wl,--threads=1"] if self.has_lto or self.is_strict else []
        link_flags += ["-Wl,--icf=safe"] if self.is_strict else []
        return Build(folder, compiler, link_flags, list(sources))

    def loader_flags(self, dice: Dice) -> list[str]:
        options = [it for it in _LOADER_OPTIONS if self.is_strict and dice.chance(0.3)]
        return [word for it in options for word in ("-mllvm", it, f"-Wl,-mllvm={it}")]


def _sprofile(plugin: Path, guide: Guide) -> Command:
    command = [plugin.with_name("sprofile"), "build", f"--plugin={plugin}"]
    mode = [] if guide.mode == _SHIPPED.mode else [f"--mode={guide.mode}"]
    return [*map(str, command), f"--profile={guide}.prof", *mode, "--"]


def _faults(scenes: list[programs.Scene], build: Build, guide: Guide) -> Iterator[str]:
    expected, seen = build.answers("plain"), build.answers(str(guide))
    for scene in scenes:
        if scene.name not in expected:
            raise ToolError(f"{scene.name} crashes without a profile, in {build.folder}")
        answer, right = seen.get(scene.name), expected[scene.name]
        may_differ = scene.needed_flag and scene.needed_flag not in build.compiler
        if answer is None or (answer != right and not may_differ):
            yield f"{guide}: {scene.name}: {answer or 'a crash'}, but {right} with plain -O2"


def check(seed: int, scenes: Sequence[programs.Scene], plugin: Path, folder: Path) -> Result:
    """Every case has the build that `optimize` ships, and one of the others in turn."""
    dice, result = Dice(seed), Result()
    is_cxx = seed % 2 == 0 or all(scene.needs_cxx for scene in scenes)
    project = _Project(is_cxx, has_lto=seed % 4 >= 2, is_strict=seed % 8 < 4)
    program = programs.generate(dice, scenes, is_cxx=is_cxx)
    build = project.write(program, folder)
    build.make("plain")
    for guide in (_SHIPPED, _OTHERS[seed % len(_OTHERS)]):
        liar = profiles.Liar(dice, build.outlines(guide.kind), [it.prefix for it in program.scenes])
        (folder / f"{guide}.prof").write_text(liar.profile())
        flags = ["-Rpass=sample-profile-inline|pgo", *project.loader_flags(dice)]
        try:
            log = build.make(str(guide), _sprofile(plugin, guide), flags)
        except ToolError as error:
            result.faults.append(f"{guide}: build: {error}")
            continue
        # sprofile may run the build a second time.
        if takeover.loader_runs(log) < len(build.sources) * (2 if project.has_lto else 1):
            raise ToolError(f"the plugin's loader did not run on each module in {folder}")
        result.events[guide] = Counter(
            inlined=log.count("to match profiling"), promoted=log.count("Promote indirect")
        )
        result.faults.extend(_faults(program.scenes, build, guide))
    return result
