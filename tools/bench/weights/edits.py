"""Changes to a program's source that make its profile stale.

All but the version step leave the control flow as it is.
"""

import random
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tools.corpus import sources
from tools.corpus.profiled import Program
from tools.toolchain import run

ADDED_SHARE = 0.08
RENAMED_SHARE = 0.1
OTHER_VERSIONS = {"lua": "crate lua-src 546.0.2 lua-5.4.6"}

# Literals come first, so that what looks like a comment inside them is passed over.
_IDLE_LINES = re.compile(
    r"""(?P<kept>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\\\n[ \t]*\n?)
    |^[ \t]*(?:/\*(?:(?!\*/).)*\*/[ \t]*|//[^\n]*)?\n
    |(?P<comment>/\*.*?\*/|//[^\n]*)""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
_FUNCTION_HEAD = re.compile(r"^\w[\w *]*[ *](\w+) ?\([^;{}]*\)\s*\{", re.MULTILINE)


@dataclass
class Tree:
    """A private copy of a program's source."""

    program: Program
    folder: Path
    sources: list[str]
    """The files to compile, as the command line spells them."""

    @property
    def library(self) -> Path:
        return self.folder / self.program.name

    def files(self) -> list[Path]:
        return sorted([*(self.folder / s for s in self.sources), *self.library.glob("*.h")])

    def rewrite(self, change: Callable[[str], str]) -> None:
        for path in self.files():
            path.write_text(change(read_source(path)), encoding="latin-1")


def read_source(path: Path) -> str:
    return path.read_text(encoding="latin-1")


def unchanged(tree: Tree) -> None:
    """The source that was profiled."""


def added_lines(tree: Tree) -> None:
    """Add a blank line after some of the statements."""
    rng = random.Random(1)

    def pad(end: re.Match[str]) -> str:
        return f"{end[0]}\n" if rng.random() < ADDED_SHARE else end[0]

    tree.rewrite(lambda text: re.sub(r";[ \t]*(/\*.*\*/)?\n", pad, text))


def removed_lines(tree: Tree) -> None:
    """Remove every line that is blank or holds only a comment."""
    tree.rewrite(lambda text: _IDLE_LINES.sub(lambda m: m["kept"] or m["comment"] or "", text))


def reformatted(tree: Tree) -> None:
    """Run clang-format, in a style that none of the programs has."""
    style = "{BasedOnStyle: Mozilla, SortIncludes: Never, BreakStringLiterals: false}"
    run(["clang-format-22", "-i", f"--style={style}", *tree.files()])


def respelt_path(tree: Tree) -> None:
    tree.sources = [f"./{source}" for source in tree.sources]


def moved_files(tree: Tree) -> None:
    """Give each compiled file another folder and another name."""
    (tree.folder / "core").mkdir()
    moved = [f"core/new_{Path(source).name}" for source in tree.sources]
    for old, new in zip(tree.sources, moved, strict=True):
        (tree.folder / old).rename(tree.folder / new)
    tree.sources = moved


def renamed_functions(tree: Tree) -> None:
    """Rename some of the functions whose definitions start in the first column."""
    texts = [read_source(tree.folder / source) for source in tree.sources]
    names = sorted({name for text in texts for name in _FUNCTION_HEAD.findall(text)} - {"main"})
    chosen = set(random.Random(1).sample(names, max(1, round(RENAMED_SHARE * len(names)))))
    # A name that a macro pastes together would be left behind there.
    pasted = tuple({end for text in texts for end in re.findall(r"name *## *(\w+)", text)})
    chosen = {name for name in chosen if not name.endswith(pasted)}

    def rename(word: re.Match[str]) -> str:
        return f"{word[0]}_new2" if word[0] in chosen else word[0]

    tree.rewrite(lambda text: re.sub(r"#\s*include.*|\w+", rename, text))


def other_version(tree: Tree) -> None:
    shutil.rmtree(tree.library)
    sources.fetch(OTHER_VERSIONS[tree.program.name], tree.library)


Edit = Callable[[Tree], None]
EDITS: dict[str, Edit] = {
    "added": added_lines,
    "removed": removed_lines,
    "reformatted": reformatted,
    "respelt": respelt_path,
    "moved": moved_files,
    "renamed": renamed_functions,
    "version": other_version,
}


def applies(edit: Edit, program: Program) -> bool:
    if edit is reformatted:
        # clang-format runs out of memory on SQLite's single file.
        return program.name != "sqlite"
    return edit is not other_version or program.name in OTHER_VERSIONS
