"""Which source function each symbol of a build stands for, by its debug information."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tools.bench.matching import builds
from tools.corpus.builds import Build
from tools.toolchain import llvm, run

_FIELD = re.compile(r'(\w+): (?:"([^"]*)"|([^,)]+))')
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}$")
# What tells builds or siblings apart, and not functions: version namespaces, ABI tags, and the
# numbers of lambdas and `impl` blocks.
_INCIDENTAL = re.compile(r"::v\d+(?=::)|\[abi:\w+\]|(?<='lambda)\d+|(?<=\$_)\d+|(?<=\{impl)#\d+")
_ARGUMENTS = re.compile(r"<[^<>]*>|\([^()]*\)")
_OPERATOR = re.compile(r"operator(?:\(\)|[-<=>]+)")
_TOKEN = re.compile(r"""//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|[][(){};]""")


@dataclass(frozen=True)
class Source:
    """A function as it is written. Overloads, and the closures of a function, share a path."""

    path: str
    text: str


@dataclass(frozen=True)
class Function:
    source: Source
    instance: str
    """Its name with the generic arguments."""


@dataclass(frozen=True)
class Functions:
    by_symbol: dict[str, Function]
    defined: frozenset[str]
    """The symbols that have code of their own in a module, and are not just inlined frames."""

    def original(self, symbol: str) -> str | None:
        """Return the known symbol of which `symbol` is a piece or a copy, such as `f.resume`."""
        while symbol and symbol not in self.by_symbol:
            symbol = symbol.rpartition(".")[0]
        return symbol or None

    def find(self, symbol: str) -> Function | None:
        return self.by_symbol.get(self.original(symbol) or "")


def demangle(symbols: list[str]) -> list[str]:
    """Return the names without parameters and suffixes."""
    plain = "".join(symbol.partition(".__uniq")[0] + "\n" for symbol in symbols)
    return run([llvm("llvm-cxxfilt"), "--no-params"], stdin=plain).stdout.splitlines()


def definition(text: str) -> str:
    """Return the start of `text`, up to the end of the function that begins on its first line."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth < 0 or (depth == 0 and token[0] in ";}"):
            return text[: token.end()]
    return text


@functools.cache
def _lines(file: str) -> list[str]:
    path = Path(file)
    lines = path.read_text(errors="replace").split("\n") if path.is_file() else []
    return [line.strip() for line in lines]


@functools.cache
def _text(file: str, line: int) -> str:
    # Rust's standard library may come without its source, but is the same for both releases.
    if not (lines := _lines(file)) or not line:
        return f"{Path(file).name}:{line}"
    return definition("\n".join(lines[line - 1 :]))


def _without_generic_arguments(path: str) -> str:
    """Drop the arguments from a Rust path, but keep the brackets of `<Type as Trait>`."""
    kept_parts: list[str] = []
    depth = 0
    for part in re.split(r"(::<(?!impl )|->|<|>)", path):
        if depth:
            depth += part.endswith("<") - (part == ">")
        elif part == "::<" or (part == "<" and kept_parts[-1][-1:].isalnum()):
            depth = 1
        else:
            kept_parts.append(part)
    return "".join(kept_parts)


def _identify_rust(demangled: str, name: str, text: str) -> Function:
    """Only `name`, from the debug information, has the generic arguments in both manglings."""
    spelled = re.sub(r"(?<=\{closure)#\d+", "", _RUST_HASH.sub("", demangled))
    path = re.sub(r"(?<=drop_in_place)\$LT\$.*", "", _without_generic_arguments(spelled))
    arguments = _INCIDENTAL.sub("", "".join(name.partition("<")[1:]))
    return Function(Source(path, text), f"{spelled} {arguments}")


def identify(symbol: str, demangled: str, name: str, text: str) -> Function:
    if symbol.startswith("_R") or _RUST_HASH.search(demangled):
        return _identify_rust(demangled, name, text)
    instance = _INCIDENTAL.sub("", demangled)
    path, removed = _OPERATOR.sub(lambda it: f"operator{it[0].encode().hex()}", instance), 1
    while removed:
        path, removed = _ARGUMENTS.subn("", path)
    return Function(Source(path, text), instance)


def _nodes(ir: str, kind: str) -> Iterator[tuple[str, dict[str, str]]]:
    for number, fields in re.findall(rf"(?m)^(!\d+) = (?:distinct )?!{kind}\((.*)", ir):
        yield number, {key: text or value for key, text, value in _FIELD.findall(fields)}


@functools.cache
def of_build(build: Build) -> Functions:
    places = {}
    defined = set()
    for module in builds.modules(build):
        ir = run([llvm("llvm-dis"), module, "-o", "-"]).stdout
        defined.update(re.findall(r'(?m)^define [^@]*@"?([^"(]+)', ir))
        files = {n: Path(it["directory"], it["filename"]) for n, it in _nodes(ir, "DIFile")}
        for _, node in _nodes(ir, "DISubprogram"):
            if "DISPFlagDefinition" in node.get("spFlags", ""):
                name = node.get("name", "")
                place = name, str(files[node["file"]]), int(node.get("line", 0))
                places[node.get("linkageName", name)] = place
    by_symbol = {
        symbol: identify(symbol, demangled, name, _text(file, line))
        for (symbol, (name, file, line)), demangled in zip(
            places.items(), demangle(list(places)), strict=True
        )
    }
    return Functions(by_symbol, frozenset(defined))
