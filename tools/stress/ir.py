"""Write functions as textual IR."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tools.stress.programs import (
    INDIRECT,
    Function,
)


def terminator(index: int, successors: Sequence[int]) -> str:
    """Render the instruction that ends block `index`."""
    labels = [f"label %b{successor}" for successor in successors]
    if not labels:
        return "ret void"
    if len(labels) == 1:
        return f"br {labels[0]}"
    if len(labels) == 2:
        return f"br i1 %c{index}, {labels[0]}, {labels[1]}"
    cases = "".join(f"    i32 {n}, {label}\n" for n, label in enumerate(labels[1:]))
    return f"switch i32 %v{index}, {labels[0]} [\n{cases}  ]"


def module_lines(functions: Sequence[Function]) -> Iterator[str]:
    """Render textual IR with line tables. Unknown callees are declared."""
    metadata = [
        "distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)",
        '!DIFile(filename: "stress.c", directory: ".")',
        "!DISubroutineType(types: !{})",
        '!{i32 2, !"Debug Info Version", i32 3}',
    ]

    def node(text: str) -> str:
        metadata.append(text)
        return f"!{len(metadata) - 1}"

    def dbg(scope: str, line: int) -> str:
        return "!dbg " + node(f"!DILocation(line: {line}, column: 3, scope: {scope})")

    yield 'target triple = "x86_64-unknown-linux-gnu"'
    yield "@state = external global i32"
    yield "@handler = external global ptr"
    start = 1
    for function in functions:
        scope = node(
            f'distinct !DISubprogram(name: "{function.name}", '
            f'linkageName: "{function.name}", file: !1, line: {start}, type: !2, '
            "spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)"
        )
        yield f"\ndefine void @{function.name}() #0 !dbg {scope} {{"
        locations = function.locations()
        for index, (block, location) in enumerate(zip(function.blocks, locations, strict=True)):
            here = dbg(scope, start + location)
            yield f"b{index}:"
            yield f"  %v{index} = load volatile i32, ptr @state, {here}"
            if block.callee == INDIRECT:
                yield f"  %p{index} = load volatile ptr, ptr @handler, {here}"
            if block.callee is not None:
                target = f"%p{index}" if block.callee == INDIRECT else f"@{block.callee}"
                yield f"  call void {target}(), {dbg(scope, start + location + 1)}"
            if len(block.successors) == 2:
                yield f"  %c{index} = icmp sgt i32 %v{index}, {index}, {here}"
            yield f"  {terminator(index, block.successors)}, {here}"
        yield "}"
        start += locations[-1] + 3

    called = {b.callee for f in functions for b in f.blocks if b.callee is not None}
    for name in sorted(called - {INDIRECT} - {f.name for f in functions}):
        yield f"declare void @{name}()"
    yield 'attributes #0 = { nounwind "use-sample-profile" }'
    yield "!llvm.dbg.cu = !{!0}"
    yield "!llvm.module.flags = !{!3}"
    for index, text in enumerate(metadata):
        yield f"!{index} = {text}"
