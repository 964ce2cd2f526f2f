"""Print a circle among the modules of each Rust crate or of `tools/`, and fail if there is one.

A Rust module uses another if it names an item that is defined there, even through a re-export.
The sources are read as text, in the layout that rustfmt gives them. Test code does not count.
"""

import graphlib
import re
from collections.abc import Iterator, Mapping, Set
from pathlib import Path

from tools import toolchain

Name = tuple[str, ...]

_NOT_CODE = re.compile(
    r"""//.*|\br(#*)"(?s:.*?)"\1|"(?:\\(?s:.)|[^"\\])*"|'(?:\\.|[^'\\])'|pub\(.*?\)"""
)
_TEST_ITEM = re.compile(r"(?ms)^( *)#\[cfg\((?:all\([^\n]*)?test\b.*?(?:;$|\{$.*?^\1\})")
_GROUP = re.compile(r"([\w:]+)::\{([^{}]*)\}")


def _read(file: Path, module: Name = ("crate",)) -> Iterator[tuple[Name, str]]:
    """Yield the code of a module and of those below it, with each `a::{b, c}` spelled out."""
    code = _TEST_ITEM.sub("", _NOT_CODE.sub("", file.read_text()))
    while _GROUP.search(code):
        code = _GROUP.sub(lambda it: re.sub(r"[^,\s][^,]*", rf"{it[1]}::\g<0>", it[2]), code)
    yield module, code.replace("::self", "")
    folder = file.with_suffix("") if module[1:] and file.stem != "mod" else file.parent
    for child in re.findall(r"\bmod (\w+);", code):
        flat = folder / f"{child}.rs"
        yield from _read(flat if flat.exists() else folder / child / "mod.rs", (*module, child))


def _imports(code: str) -> dict[str, Name]:
    statements = ",".join(re.findall(r"\buse ([^;]*);", code))
    found = re.findall(r"((?:\w+::)+(\w+))(?: as (\w+))?", statements)
    return {alias or last: tuple(path.split("::")) for path, last, alias in found}


def _definer(imports: Mapping[Name, dict[str, Name]], module: Name, path: Name) -> Name | None:
    """Return the module that defines what `path` names, unless that is a module or is foreign."""
    for index, name in enumerate(path):
        is_child, target = (*module, name) in imports, imports[module].get(name)
        if name in ("crate", "super", "self"):
            module = {"crate": module[:1], "super": module[:-1], "self": module}[name]
        # After `pub use read::read`, the name is the module only if the path goes on.
        elif is_child and not (target and index == len(path) - 1):
            module = (*module, name)
        elif target and (is_child or target[0] != name):
            return _definer(imports, module, target + path[index + 1 :])
        else:
            return module if index else None
    return None


def rust_uses(root: Path) -> dict[str, set[str]]:
    codes = dict(_read(root))
    imports = {module: _imports(code) for module, code in codes.items()}
    uses = {}
    for module, code in codes.items():
        paths = re.findall(r"(?<![\w:])\w+(?:::(?:\w+|\*))+", code)
        used = {_definer(imports, module, tuple(it.split("::"))) for it in paths} - {module}
        uses["::".join(module)] = {"::".join(it) for it in used if it}
    return uses


def python_uses() -> dict[str, set[str]]:
    uses = {}
    for file in Path("tools").rglob("*.py"):
        found = re.findall(r"(?m)^ *from (tools\S*) import (\([^)]*|.*)", file.read_text())
        inner = {f"{package}.{it}" for package, names in found for it in re.findall(r"\w+", names)}
        uses[".".join(file.with_suffix("").parts)] = inner | {package for package, _ in found}
    return uses


def circle(uses: Mapping[str, Set[str]]) -> list[str]:
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []


def main() -> bool:
    places = "src/lib.rs", "crates/*/src/lib.rs", "crates/*/**/main.rs"
    graphs = {str(root): rust_uses(root) for it in places for root in sorted(Path().glob(it))}
    if not graphs:
        raise toolchain.ToolError("there are no crates here; run this at the top of the project")
    circles = {name: circle(uses) for name, uses in (graphs | {"tools": python_uses()}).items()}
    for name, members in circles.items():
        print(f"{name}: {' uses '.join(members) or 'no circle'}")
    return not any(circles.values())


if __name__ == "__main__":
    toolchain.exit_with(main)
