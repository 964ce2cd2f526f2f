"""Write a program as textual IR."""

from collections.abc import Iterator

from tools.differential import names
from tools.differential.program import (
    Block,
    Exit,
    Function,
    Instruction,
    Linkage,
    Location,
    Op,
    Program,
    Subprogram,
)

PREAMBLE = """\
target triple = "x86_64-unknown-linux-gnu"
@state = external global i32
@pointer = external global ptr
declare i32 @lib0(i32)
declare i32 @lib1(i32)
declare i32 @lib2(i32)
declare i32 @lib3(i32)
declare i32 @__gxx_personality_v0(...)
"""
START_COROUTINE = """\
%id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %frame = load volatile ptr, ptr @pointer
  %handle = call ptr @llvm.coro.begin(token %id, ptr %frame)"""
CUTOFFS = (10000, 500000, 800000, 990000, 999999)


def module_text(program: Program) -> str:
    return "\n".join(_ModuleWriter(program).lines()) + "\n"


class _Metadata:
    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.file = self.node('!DIFile(filename: "case.c", directory: ".")')
        self.unit = self.node(
            f"distinct !DICompileUnit(language: DW_LANG_C99, file: {self.file}, "
            "emissionKind: LineTablesOnly)"
        )

    def node(self, text: str) -> str:
        return f"!{self.numbers.setdefault(text, len(self.numbers))}"

    def subprogram(self, subprogram: Subprogram) -> str:
        name = f'name: "{subprogram.name}"'
        if subprogram.has_linkage_name:
            name = f'name: "source name", linkageName: "{subprogram.name}"'
        # The comment keeps apart two subprograms that have all else in common.
        return self.node(
            f"distinct !DISubprogram({name}, file: {self.file}, line: {subprogram.line}, "
            f"type: !DISubroutineType(types: !{{}}), spFlags: DISPFlagDefinition, "
            f"unit: {self.unit}) ; {subprogram.symbol}"
        )

    def location(self, location: Location) -> str:
        scope = self.subprogram(location.subprogram)
        if location.discriminator:
            scope = self.node(
                f"!DILexicalBlockFile(scope: {scope}, file: {self.file}, "
                f"discriminator: {location.discriminator})"
            )
        line = location.subprogram.line + location.offset
        outer = f", inlinedAt: {self.location(location.inlined_at)}" if location.inlined_at else ""
        return self.node(
            f"!DILocation(line: {line}, column: {location.column}, scope: {scope}{outer})"
        )

    def summary(self, hot_count: int) -> str:
        counts = ("TotalCount", "MaxCount", "MaxInternalCount", "MaxFunctionCount", "NumCounts")
        fields = ['!{!"ProfileFormat", !"SampleProfile"}']
        fields += [f'!{{!"{key}", i64 10000}}' for key in (*counts, "NumFunctions")]
        entries = (
            f"!{{i32 {cutoff}, i64 {hot_count if cutoff <= 990000 else 1}, i32 9}}"
            for cutoff in CUTOFFS
        )
        fields.append(f'!{{!"DetailedSummary", !{{{", ".join(entries)}}}}}')
        return self.node(f'!{{i32 1, !"ProfileSummary", !{{{", ".join(fields)}}}}}')


def _probe_guid(subprogram: Subprogram) -> int:
    return names.guid(names.canonical(subprogram.name, "selected"))


def _return_type(function: Function) -> str:
    return "ptr" if function.is_coroutine else "i32"


class _ModuleWriter:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.metadata = _Metadata()
        self.aliased: dict[str, None] = {}
        self.with_locations = True

    def lines(self) -> Iterator[str]:
        yield PREAMBLE
        functions = self.program.functions.values()
        for function in functions:
            if function.linkage is not Linkage.ABSENT:
                yield from self._function(function)
        for symbol in self.aliased:
            yield f"@alias_{symbol} = alias i32 (i32), ptr @{symbol}"

        module_flags = [self.metadata.node('!{i32 2, !"Debug Info Version", i32 3}')]
        if self.program.summary_hot_count is not None:
            module_flags.append(self.metadata.summary(self.program.summary_hot_count))
        yield f"!llvm.dbg.cu = !{{{self.metadata.unit}}}"
        yield f"!llvm.module.flags = !{{{', '.join(module_flags)}}}"
        if self.program.has_descriptors:
            descriptors = (self._descriptor(f) for f in functions if f.has_descriptor)
            yield f"!llvm.pseudo_probe_desc = !{{{', '.join(descriptors)}}}"
        for text, number in self.metadata.numbers.items():
            yield f"!{number} = {text}"

    def _descriptor(self, function: Function) -> str:
        name = function.canonical_name
        return self.metadata.node(
            f'!{{i64 {names.guid(name)}, i64 {function.checksum}, !"{name}"}}'
        )

    def _function(self, function: Function) -> Iterator[str]:
        parameters = "i32 %x, ptr %y" if function.extra_parameter else "i32 %x"
        header = [f"{_return_type(function)} @{function.symbol}({parameters})"]
        header += function.attributes
        if function.policy:
            header.append(f'"sample-profile-suffix-elision-policy"="{function.policy}"')
        if not function.is_defined:
            yield f"declare {' '.join(header)}\n"
            return
        if function.is_coroutine:
            header.append("presplitcoroutine")
        if any(block.is_landing_pad for block in function.blocks):
            header.append("personality ptr @__gxx_personality_v0")
        if function.has_debug_info:
            header.append(f"!dbg {self.metadata.subprogram(function.subprogram)}")
        if function.prof:
            header.append(f"!prof {self.metadata.node(function.prof)}")

        self.with_locations = function.has_debug_info
        yield f"define {function.linkage.name.lower()} {' '.join(header)} {{"
        for block in function.blocks:
            yield f"{block.label}:"
            yield from (f"  {line}" for line in self._block(function, block))
        yield "}\n"
        yield from _jump_tables(function)

    def _attachments(self, location: Location | None, prof: str | None = None) -> str:
        located = location and self.with_locations
        text = f", !dbg {self.metadata.location(location)}" if location and located else ""
        return text + (f", !prof {self.metadata.node(prof)}" if prof else "")

    def _block(self, function: Function, block: Block) -> Iterator[str]:
        if block is function.blocks[0]:
            yield "%slot = alloca i32"
            if function.is_coroutine:
                yield START_COROUTINE
        incoming = [
            f"[ {index}, %{source.label} ]"
            for index, source in enumerate(function.blocks)
            for successor in source.successors
            if successor is block
        ]
        if block.has_phi and incoming:
            where = self._attachments(block.location)
            yield f"%{block.label}.phi = phi i32 {', '.join(incoming)}{where}"
        if block.is_landing_pad:
            yield f"%{block.label}.exception = landingpad {{ ptr, i32 }} cleanup"
        for index, instruction in enumerate(block.instructions):
            unwinds = block.exit is Exit.INVOKE and index == len(block.instructions) - 1
            value = f"%{block.label}.{index}"
            if instruction.op is Op.INDIRECT_CALL:
                yield f"{value}.callee = load volatile ptr, ptr @pointer"
            text = self._instruction(instruction, value, block.successors if unwinds else [])
            yield text + self._attachments(instruction.location, instruction.prof)
        if block.exit is not Exit.INVOKE:
            *setup, last = _terminator(block)
            yield from setup
            yield last + self._attachments(block.location, block.prof)

    def _instruction(self, instruction: Instruction, value: str, unwinding: list[Block]) -> str:
        location = instruction.location
        if instruction.op is Op.PLAIN:
            return instruction.text.replace("$", value)
        if instruction.op is Op.BLOCK_PROBE and location:
            factor = min(int(instruction.factor / 100 * 2**64), 2**64 - 1)
            operands = f"i64 {_probe_guid(location.subprogram)}, i64 {location.probe}"
            return f"call void @llvm.pseudoprobe({operands}, i32 0, i64 {factor})"
        call = f"{self._callee_and_arguments(instruction, value)} {instruction.attributes}"
        if not unwinding:
            return f"{value} = call {call}"
        normal, pad = unwinding
        return f"{value} = invoke {call} to label %{normal.label} unwind label %{pad.label}"

    def _callee_and_arguments(self, call: Instruction, value: str) -> str:
        column = call.location.column if call.location else 0
        argument = "i32 %x" if column % 3 else f"i32 {column}"
        if call.op is Op.INDIRECT_CALL:
            return f"i32 {value}.callee({argument})"
        if call.op is Op.ASM_CALL:
            return f'i32 asm sideeffect unwind "", "=r,r"({argument})'
        symbol = call.callees[0]
        if call.op is Op.MISTYPED_CALL:
            return f"i32 @{symbol}({argument}, i8 0)"
        callee = self.program.functions.get(symbol)
        if callee is None:
            return f"i32 @{symbol}({argument})"
        if call.op is Op.ALIAS_CALL:
            self.aliased[symbol] = None
            symbol = f"alias_{symbol}"
        extra = ", ptr null" if callee.extra_parameter else ""
        return f"{_return_type(callee)} @{symbol}({argument}{extra})"


def _jump_tables(function: Function) -> Iterator[str]:
    """Take the address of each `indirectbr` target, or LLVM would drop the edge."""
    for block in function.blocks:
        if block.exit is Exit.INDIRECT_BRANCH:
            for index, target in enumerate(block.successors):
                address = f"blockaddress(@{function.symbol}, %{target.label})"
                yield f"@table_{function.symbol}.{block.label}.{index} = global ptr {address}"


def _terminator(block: Block) -> list[str]:
    """Return the instructions that compute the block's condition, then its terminator."""
    labels = [f"label %{successor.label}" for successor in block.successors]
    value = f"%{block.label}.value"
    match block.exit:
        case Exit.RETURN:
            return ["ret i32 %x"]
        case Exit.UNREACHABLE:
            return ["unreachable"]
        case Exit.RESUME:
            return [f"resume {{ ptr, i32 }} %{block.label}.exception"]
        case Exit.JUMP:
            return [f"br {labels[0]}"]
        case Exit.INDIRECT_BRANCH:
            load = f"{value} = load volatile ptr, ptr @pointer"
            return [load, f"indirectbr ptr {value}, [{', '.join(labels)}]"]
        case Exit.ASM_GOTO:
            return [f'callbr void asm sideeffect "", "!i"() to {labels[0]} [{labels[1]}]']
        case Exit.SUSPEND:
            suspend = f"{value} = call i8 @llvm.coro.suspend(token none, i1 false)"
            return [suspend, _switch("i8", value, labels)]
        case Exit.END_COROUTINE:
            end = "call void @llvm.coro.end(ptr %handle, i1 false, token none)"
            return [end, "ret ptr %handle"]
        case _:
            return _conditional(block, value, labels)


def _conditional(block: Block, value: str, labels: list[str]) -> list[str]:
    source = "add i32 %x, 0" if block.tests_argument else "load volatile i32, ptr @state"
    lines = [f"{value} = {source}"]
    if block.expects:
        lines.append(f"{value}.hinted = call i32 @llvm.expect.i32(i32 {value}, i32 0)")
        value += ".hinted"
    if block.exit is Exit.SWITCH:
        return [*lines, _switch("i32", value, labels)]
    test = f"{value}.test = icmp ne i32 {value}, 0"
    return [*lines, test, f"br i1 {value}.test, {labels[0]}, {labels[1]}"]


def _switch(type_: str, value: str, labels: list[str]) -> str:
    cases = " ".join(f"{type_} {number}, {label}" for number, label in enumerate(labels[1:]))
    return f"switch {type_} {value}, {labels[0]} [ {cases} ]"
