"""Random programs: which functions there are, and what their blocks do."""

from dataclasses import replace

from tools.differential import names, probes
from tools.differential.control_flow import break_branchless_cycles, choose_blocks
from tools.differential.dice import Dice
from tools.differential.plan import Plan, Probes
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

EARLIER_IMPORT = 4242
"""The import GUID that entry counts in the input carry."""

LINKAGES = {
    Linkage.EXTERNAL: 12,
    Linkage.INTERNAL: 2,
    Linkage.LINKONCE_ODR: 1,
    Linkage.WEAK: 0.4,
    Linkage.AVAILABLE_EXTERNALLY: 1,
    Linkage.DECLARED: 4,
    Linkage.ABSENT: 1.2,
}
INLINING_ATTRIBUTES = {
    "": 30,
    "noinline": 3,
    "alwaysinline": 2,
    "noinline optnone": 0.5,
    "minsize optsize": 0.5,
    "cold": 0.5,
    "inlinehint": 0.5,
}
OTHER_ATTRIBUTES = {
    '"use-sample-profile"': 0.95,
    '"profile-sample-accurate"': 0.04,
    '"profile-checksum-mismatch"': 0.03,
    '"min-legal-vector-width"="128"': 0.1,
    "sspstrong": 0.05,
}
STATEMENTS = {
    "store volatile i32 %x, ptr @state": 10,
    "$ = load volatile i32, ptr @state": 10,
    "$ = call i32 @llvm.ctpop.i32(i32 %x)": 1,
    "call void @llvm.lifetime.start.p0(ptr %slot)": 1,
    "$ = select i1 true, i32 %x, i32 1": 0.5,
}
CALLS = {
    Op.DIRECT_CALL: 14,
    Op.INDIRECT_CALL: 5,
    Op.ALIAS_CALL: 0.5,
    Op.MISTYPED_CALL: 0.3,
    Op.ASM_CALL: 0.5,
}
CALL_ATTRIBUTES = {"": 40, "noinline": 1, "alwaysinline": 1, "cold": 1}
PROMOTED = -1
"""The count that marks a target of a value profile as promoted already."""


def generate_program(dice: Dice, plan: Plan) -> Program:
    mangling_rate = 0.9 if plan.remapped else dice.choice((0, 0.8 if plan.stale else 0.4))
    symbols = names.choose_symbols(dice, dice.randint(3, 9), mangling_rate)
    functions = [_declare(dice, plan, symbol, index) for index, symbol in enumerate(symbols)]
    functions[0].linkage = Linkage.EXTERNAL

    cycle_rate = dice.choice((0, 0.15, 0.5)) if plan.may_recurse else 0
    annotation_rate = dice.choice((0, 0, 0.1, 0.5))
    for index in reversed(range(len(functions))):
        callees = functions[index + 1 :]
        callers = [f for f in functions[: index + 1] if dice.chance(cycle_rate)]
        _BodyWriter(dice, plan, functions[index], callees + callers, annotation_rate).write()

    dice.shuffle(functions)
    return Program(
        {function.symbol: function for function in functions},
        has_descriptors=plan.probes is Probes.WRITTEN and dice.chance(0.99),
        summary_hot_count=dice.choice((1, 50, 2000)) if dice.chance(0.05) else None,
    )


def _declare(dice: Dice, plan: Plan, symbol: str, index: int) -> Function:
    debug_name = symbol if dice.chance(0.5) else names.canonical(symbol, "selected")
    line = 0 if dice.chance(0.01) else 10 + 100 * index
    attributes = [name for name, rate in OTHER_ATTRIBUTES.items() if dice.chance(rate)]
    subprogram = Subprogram(symbol, debug_name, dice.chance(0.7), line)
    linkage = dice.weighted(LINKAGES)
    return Function(
        subprogram,
        # Told by a replay to inline a function that the linker may replace, LLVM obeys. We refuse.
        Linkage.LINKONCE_ODR if plan.replayed and linkage is Linkage.WEAK else linkage,
        policy=dice.weighted({"selected": 6, None: 3, "all": 0.5, "none": 0.5}),
        attributes=[dice.weighted(INLINING_ATTRIBUTES), *attributes],
        has_debug_info=dice.chance(0.97),
        # Replay skips the legality analysis, and would inline a coroutine before it is split.
        is_coroutine=not plan.replayed and dice.chance(0.03),
        extra_parameter=dice.chance(0.04),
    )


class _BodyWriter:
    def __init__(
        self,
        dice: Dice,
        plan: Plan,
        function: Function,
        callees: list[Function],
        annotation_rate: float,
    ) -> None:
        self.dice = dice
        self.plan = plan
        self.function = function
        self.callees = callees
        self.annotation_rate = annotation_rate
        self.discriminator_rate = dice.choice((0, 0.1, 0.5))
        self.offset = 0

    def write(self) -> None:
        dice, function = self.dice, self.function
        # Told by a replay to inline a computed goto, LLVM obeys and breaks it. We refuse.
        computed_gotos = not self.plan.replayed
        function.blocks = choose_blocks(dice, function.is_coroutine, computed_gotos)
        if self.plan.probes is Probes.INSERTED:
            break_branchless_cycles(function.blocks)
        call_rate = min(0.7, dice.choice((1, 3, 6)) / (2 * len(function.blocks)))
        for block in function.blocks:
            self._fill(block, call_rate)
        if dice.chance(self.annotation_rate):
            imports = f", i64 {EARLIER_IMPORT}" * dice.randint(0, 1)
            count = dice.choice((-1, 0, 7, 1000, 2**33))
            function.prof = f'!{{!"function_entry_count", i64 {count}{imports}}}'
        if self.plan.probes is Probes.WRITTEN:
            probes.write_probes(dice, function)
        if self.plan.probes is not Probes.INSERTED:
            for _ in range(dice.choice((0, 0, 0, 1, 2))):
                self._inline_a_call()

    def _fill(self, block: Block, call_rate: float) -> None:
        dice = self.dice
        for _ in range(dice.choice((0, 1, 1, 2, 2, 3, 4))):
            block.instructions.append(self._call() if dice.chance(call_rate) else self._statement())
        if block.exit is Exit.INVOKE:
            block.instructions.append(self._call())
        block.location = self._location()
        block.has_phi = dice.chance(0.15)
        block.tests_argument = dice.chance(0.2)
        if block.exit in (Exit.BRANCH, Exit.SWITCH, Exit.INDIRECT_BRANCH):
            block.expects = dice.chance(0.05)
            if dice.chance(self.annotation_rate):
                block.prof = self._branch_weights(len(block.successors))

    def _location(self) -> Location:
        dice = self.dice
        self.offset += dice.choice((0, 1, 1, 1, 1, 2))
        offset = self.offset
        if dice.chance(0.03):
            # Lines before the function's own, line 0 and far lines all wrap at 16 bits.
            offset = dice.choice((0, -2, -self.function.subprogram.line, 65536 + offset))
        offset = max(offset, -self.function.subprogram.line)
        location = Location(self.function.subprogram, offset, dice.randint(0, 9))
        if self.plan.probe_based or not dice.chance(self.discriminator_rate):
            return location
        base = dice.choice((1, 1, 2, 3, 30))
        if self.plan.flow_sensitive:
            raw = base | dice.choice((0, 0, 1, 5)) << 8
        else:
            raw = base << 1 | dice.choice((0, 0, 4)) << 8  # The high part is a duplication factor.
        return replace(location, discriminator=raw, base_discriminator=base)

    def _statement(self) -> Instruction:
        location = self._location() if self.dice.chance(0.95) else None
        return Instruction(Op.PLAIN, location, self.dice.weighted(STATEMENTS))

    def _call(self) -> Instruction:
        dice = self.dice
        op = Op.DIRECT_CALL if self.plan.only_direct_calls else dice.weighted(CALLS)
        if op is Op.INDIRECT_CALL:
            return self._indirect_call()
        candidates = [f for f in self.callees if f.linkage is not Linkage.ABSENT]
        if op is Op.ALIAS_CALL:
            candidates = [f for f in candidates if f.linkage is Linkage.EXTERNAL]
        if op is Op.ASM_CALL:
            return Instruction(op, self._location())
        if not candidates:
            return Instruction(Op.DIRECT_CALL, self._location(), callees=(f"lib{self.offset % 4}",))
        return Instruction(
            op,
            self._location(),
            callees=(dice.choice(candidates).symbol,),
            attributes=dice.weighted(CALL_ATTRIBUTES),
            prof='!{!"branch_weights", i32 9}' if dice.chance(self.annotation_rate) else None,
        )

    def _indirect_call(self) -> Instruction:
        dice = self.dice
        pool = [*(function.symbol for function in self.callees), "lib0"]
        targets = tuple(dice.sample(pool, min(len(pool), dice.choice((1, 2, 2, 3, 5)))))
        location = self._location() if dice.chance(0.97) else None
        prof = self._value_profile(targets) if dice.chance(self.annotation_rate) else None
        return Instruction(Op.INDIRECT_CALL, location, callees=targets, prof=prof)

    def _value_profile(self, targets: tuple[str, ...]) -> str:
        counts = [self.dice.choice((PROMOTED, 1, 40, 900)) for _ in targets]
        counts.sort(key=lambda count: count % 2**64, reverse=True)
        total = sum(count for count in counts if count != PROMOTED) + self.dice.choice((0, 10))
        pairs = (f", i64 {names.guid(t)}, i64 {n}" for t, n in zip(targets, counts, strict=True))
        return f'!{{!"VP", i32 0, i64 {total}{"".join(pairs)}}}'

    def _branch_weights(self, slots: int) -> str:
        dice = self.dice
        if dice.chance(0.15):
            return '!{!"unknown", !"generator"}'
        if dice.chance(0.5):
            weights = dice.sample([2000] + [1] * (slots - 1), slots)
            origin = ', !"expected"'
        else:
            weights, origin = [dice.choice((0, 1, 30, 5000)) for _ in range(slots)], ""
        return f'!{{!"branch_weights"{origin}{"".join(f", i32 {w}" for w in weights)}}}'

    def _inline_a_call(self) -> None:
        """Put part of a callee's body beside or in place of a call, as an earlier inliner might."""
        dice = self.dice
        finished = {f.symbol: f for f in self.callees if f.blocks and f is not self.function}
        sites = [
            (block, index, call.location, finished[symbol])
            for block in self.function.blocks
            for index, call in enumerate(block.instructions)
            for symbol in call.callees
            if call.location and symbol in finished
        ]
        if not sites:
            return
        block, index, site, callee = dice.choice(sites)
        body = [
            replace(instruction, location=_inlined(instruction.location, site))
            for instruction in callee.instructions()
            if instruction.location and dice.chance(0.7)
        ]
        is_invoke = block.exit is Exit.INVOKE and index == len(block.instructions) - 1
        keep_call = is_invoke or dice.chance(0.2)
        block.instructions[index : index if keep_call else index + 1] = body[:8]


def _inlined(location: Location, site: Location) -> Location:
    outer = _inlined(location.inlined_at, site) if location.inlined_at else site
    return replace(location, inlined_at=outer)
