"""Large functions and their samples, written as textual IR and as a text profile.

Blocks and calls are numbered from 1 in layout order, as the pseudo-probe pass numbers them. That
number is also the line offset, so one module serves line-based and probe-based profiles alike.
"""

import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from tools.toolchain import ToolError

INDIRECT = "%target"
"""Stands for the callee of an indirect call."""


@dataclass
class Block:
    successors: list[int] = field(default_factory=list)
    callee: str | None = None


@dataclass
class Function:
    name: str
    blocks: list[Block]

    def locations(self) -> list[int]:
        """Return each block's location. Its call, if any, takes the next one."""
        *starts, end = accumulate((2 if it.callee else 1 for it in self.blocks), initial=1)
        if end > 1 << 16:
            raise ToolError(f"{self.name} is too large: line offsets and probes have 16 bits")
        return starts

    def checksum(self) -> int:
        """Return the checksum that probe instrumentation gives this body."""
        ids = self.locations()
        targets = [ids[s] for block in self.blocks for s in block.successors]
        edges = struct.pack(f"<{len(targets)}I", *targets)
        calls = sum(block.callee is not None for block in self.blocks)
        return (calls << 48 | len(edges) << 32 | zlib.crc32(edges) ^ 0xFFFFFFFF) & ((1 << 60) - 1)


def _terminator(index: int, successors: Sequence[int]) -> str:
    labels = [f"label %b{successor}" for successor in successors]
    if len(labels) < 3:
        return ("ret void", "br ", f"br i1 %c{index}, ")[len(labels)] + ", ".join(labels)
    cases = "".join(f"    i32 {n}, {label}\n" for n, label in enumerate(labels[1:]))
    return f"switch i32 %v{index}, {labels[0]} [\n{cases}  ]"


def module_lines(functions: Sequence[Function]) -> Iterator[str]:
    metadata = [
        "distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)",
        '!DIFile(filename: "stress.c", directory: ".")',
        "!DISubroutineType(types: !{})",
        '!{i32 2, !"Debug Info Version", i32 3}',
    ]

    def dbg(scope: int, line: int) -> str:
        metadata.append(f"!DILocation(line: {line}, column: 3, scope: !{scope})")
        return f"!dbg !{len(metadata) - 1}"

    yield 'target triple = "x86_64-unknown-linux-gnu"'
    yield "@state = external global i32\n@handler = external global ptr"
    start = 1
    for function in functions:
        scope, locations = len(metadata), function.locations()
        names = f'name: "{function.name}", linkageName: "{function.name}"'
        rest = "type: !2, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0"
        metadata.append(f"distinct !DISubprogram({names}, file: !1, line: {start}, {rest})")
        yield f"\ndefine void @{function.name}() #0 !dbg !{scope} {{"
        for index, (block, location) in enumerate(zip(function.blocks, locations, strict=True)):
            here = dbg(scope, start + location)
            yield f"b{index}:\n  %v{index} = load volatile i32, ptr @state, {here}"
            if block.callee == INDIRECT:
                yield f"  %p{index} = load volatile ptr, ptr @handler, {here}"
            if block.callee:
                target = f"%p{index}" if block.callee == INDIRECT else f"@{block.callee}"
                yield f"  call void {target}(), {dbg(scope, start + location + 1)}"
            if len(block.successors) == 2:
                yield f"  %c{index} = icmp sgt i32 %v{index}, {index}, {here}"
            yield f"  {_terminator(index, block.successors)}, {here}"
        yield "}"
        start += locations[-1] + 3

    called = {block.callee for function in functions for block in function.blocks if block.callee}
    for name in sorted(called - {INDIRECT} - {function.name for function in functions}):
        yield f"declare void @{name}()"
    yield 'attributes #0 = { nounwind "use-sample-profile" }'
    yield "!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!3}"
    yield from (f"!{index} = {text}" for index, text in enumerate(metadata))


@dataclass
class Samples:
    """The samples of one function, or of one inlined copy of it."""

    name: str
    head: int
    checksum: int
    counts: Counter[int] = field(default_factory=Counter)
    targets: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    inlinees: list[tuple[int, "Samples"]] = field(default_factory=list)

    def total(self) -> int:
        return self.counts.total() + sum(inlinee.total() for _, inlinee in self.inlinees)

    def add_call(self, location: int, callee: str, count: int) -> None:
        self.targets[location][callee] += count
        self.counts[location] += count

    def lines(self, kind: str) -> Iterator[str]:
        if kind == "cs":
            yield from self._contexts(self.name)
        else:
            yield f"{self.name}:{self.total()}:{self.head}"
            yield from self._nested(" ", kind)

    def _body(self, indent: str) -> Iterator[str]:
        for location, count in sorted(self.counts.items()):
            targets = self.targets.get(location, Counter()).items()
            yield f"{indent}{location}: {count}" + "".join(f" {name}:{n}" for name, n in targets)

    def _nested(self, indent: str, kind: str) -> Iterator[str]:
        yield from self._body(indent)
        for location, inlinee in self.inlinees:
            yield f"{indent}{location}: {inlinee.name}:{inlinee.total()}"
            yield from inlinee._nested(indent + " ", kind)
        if kind == "probe":
            yield f"{indent}!CFGChecksum: {self.checksum}"

    def _contexts(self, context: str) -> Iterator[str]:
        for location, inlinee in self.inlinees:
            self.add_call(location, inlinee.name, inlinee.head)
        yield f"[{context}]:{self.counts.total()}:{self.head}"
        yield from self._body(" ")
        yield f" !CFGChecksum: {self.checksum}"
        for location, inlinee in reversed(self.inlinees):
            yield from inlinee._contexts(f"{context}:{location} @ {inlinee.name}")
