"""Read from IR the places that a profile can name: lines, or pseudo probes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

INDIRECT = ""

Location = tuple[int, int]
"""A line offset and a discriminator, or the number of a probe and 0."""
_Nodes = dict[str, str]


@dataclass(frozen=True)
class Outline:
    callees: dict[Location, str | None]
    """What a function calls at each of its locations, if anything."""
    checksum: int | None = None


def by_lines(ir: str) -> dict[str, Outline]:
    """Read the functions of a module that has discriminators."""
    nodes, functions = _nodes(ir), {}
    for symbol, subprogram, body in _definitions(ir):
        start = re.search(r" line: (\d+)", nodes[subprogram])
        callees: dict[Location, str | None] = {}
        for callee, node in _instructions(body):
            location = _line(nodes, node, int(start[1]) if start else 0)
            if location and (callee is not None or location not in callees):
                callees[location] = callee
        functions[symbol] = Outline(callees)
    return functions


def by_probes(ir: str) -> dict[str, Outline]:
    """Read the functions of a module that has probes."""
    nodes, functions = _nodes(ir), {}
    checksums = dict(re.findall(r'= !\{i64 (-?\d+), i64 (\d+), !"', ir))
    for symbol, _, body in _definitions(ir):
        blocks = re.findall(r"@llvm.pseudoprobe\(i64 (-?\d+), i64 (\d+)", body)
        callees: dict[Location, str | None] = {(int(probe), 0): None for _, probe in blocks}
        for callee, node in _instructions(body):
            # The probe of a call is in its discriminator, above a mark of three bits.
            if callee is not None and (probe := _discriminator(nodes, node) >> 3 & 0x1FFF):
                callees[probe, 0] = callee
        functions[symbol] = Outline(callees, int(checksums[blocks[0][0]]))
    return functions


def _nodes(ir: str) -> _Nodes:
    return dict(re.findall(r"(?m)^(!\d+) = (.*)", ir))


def _definitions(ir: str) -> list[tuple[str, str, str]]:
    """The symbol, the node of debug information and the body of each function."""
    definition = r'(?m)^define [^@]*@"?([^"(]+).* !dbg (!\d+).*\n((?s:.*?))^\}'
    return re.findall(definition, ir.replace("\n          to ", " "))


def _instructions(body: str) -> Iterator[tuple[str | None, str]]:
    """What each instruction calls, if anything, and the node of its location."""
    for instruction, node in re.findall(r"(?m)^(.*), !dbg (!\d+)", body):
        call = re.search(r'\b(?:call|invoke) .*?(?:%[\w.]+|@"?([^"( ]+)"?)\(', instruction)
        callee = (call[1] or INDIRECT) if call else None
        yield None if callee and callee.startswith("llvm.") else callee, node


def _discriminator(nodes: _Nodes, node: str) -> int:
    scope = nodes[re.findall(r" scope: (!\d+)", nodes[node])[0]]
    found = re.search(r"discriminator: (\d+)", scope)
    return int(found[1]) if found else 0


def _line(nodes: _Nodes, node: str, start: int) -> Location | None:
    line = re.search(r"DILocation\(line: (\d+)", nodes[node])
    if not line or int(line[1]) < start:
        return None
    # A small base discriminator is stored doubled.
    return int(line[1]) - start, _discriminator(nodes, node) // 2
