"""Numbers the blocks of a module's IR text, in a way that outlasts inlining.

One instruction of each block gets the block's number as metadata. No pass reads it, and the
inliner copies it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

TAG = re.compile(r"!quality !(\d+)")

_FUNCTION = re.compile(r'^(define [^@\n]*@("[^"]+"|[^(]+)\(.*\{\n)((?:.*\n)*?)\}$', re.MULTILINE)
# `switch`, `invoke` and `landingpad` continue on further lines.
_INSTRUCTION = re.compile(r"^  [^ \]].*(?:\n(?:    (?!#dbg_)|  \]).*)*", re.MULTILINE)
_OPCODE = re.compile(r"  (?:%\S+ = )?(?:\w*tail )?(\w+)")
_LOCATION = re.compile(r"^!(\d+) = (?:distinct )?!DILocation\(line: (\d+)", re.MULTILINE)
_LOST_IN_INLINING = {"phi", "alloca", "landingpad", "call", "invoke", "ret", "resume", "br"}


class Site(NamedTuple):
    """A tagged block."""

    function: str
    line: int
    ways: int
    """The number of successors if the block ends in a choice, and otherwise 0."""


def functions(ir: str) -> Iterator[tuple[str, list[re.Match[str]]]]:
    """Yield each defined function's name and blocks."""
    block = re.compile(r"(?:.+\n)+")
    for function in _FUNCTION.finditer(ir):
        yield function[2].strip('"'), list(block.finditer(ir, *function.span(3)))


def add(ir: str) -> tuple[str, list[Site]]:
    """Return the IR with tags, and the site that each tag's number stands for."""
    lines = {node: int(line) for node, line in _LOCATION.findall(ir)}
    first_node = 1 + max(map(int, re.findall(r"^!(\d+) = ", ir, re.MULTILINE)))
    pieces, sites, copied = [], list[Site](), 0
    for name, blocks in functions(ir):
        for block in blocks:
            if anchor := _anchor(list(_INSTRUCTION.finditer(ir, *block.span()))):
                pieces += [ir[copied : anchor.end()], f", !quality !{first_node + len(sites)}"]
                copied = anchor.end()
                location = re.search(r"!dbg !(\d+)", anchor[0])
                sites.append(Site(name, lines[location[1]] if location else 0, _ways(anchor[0])))
    nodes = (f'!{first_node + n} = !{{!"site", i32 {n}}}\n' for n in range(len(sites)))
    return "".join([*pieces, ir[copied:], *nodes]), sites


def numbers(ir: str) -> dict[str, int]:
    """Map the metadata nodes that `TAG` finds to their sites' numbers."""
    found = re.findall(r'^!(\d+) = !\{!"site", i32 (\d+)\}', ir, re.MULTILINE)
    return {node: int(number) for node, number in found}


def instructions(block: str) -> list[str]:
    return _INSTRUCTION.findall(block)


def _opcode(instruction: str) -> str:
    return match[1] if (match := _OPCODE.match(instruction)) else ""


def _ways(instruction: str) -> int:
    is_branch = _opcode(instruction) in ("br", "switch", "indirectbr")
    ways = instruction.count("label %") if is_branch else 0
    return ways if ways > 1 else 0


def _anchor(block: list[re.Match[str]]) -> re.Match[str] | None:
    """Choose the instruction to tag. A block that only jumps or returns has none."""
    *body, terminator = block
    if _ways(terminator[0]):
        return terminator
    lasting = (i for i in body if _opcode(i[0]) not in _LOST_IN_INLINING)
    calls = any(_opcode(i[0]) == "call" and "@llvm." not in i[0] for i in body)
    return next(lasting, terminator if calls and _opcode(terminator[0]) == "br" else None)
