"""Invent the inlining remarks of an earlier build, for `-sample-profile-inline-replay`."""

from collections.abc import Iterator

from tools.differential.dice import Dice
from tools.differential.plan import Plan
from tools.differential.program import Function, Location, Op, Program

MAX_DEPTH = 3


def replay_text(dice: Dice, plan: Plan, program: Program) -> str:
    style = plan.flags.get("sample-profile-inline-replay-format", "LineColumnDiscriminator")

    def remarks(caller: str, function: Function, outer: list[Location]) -> Iterator[str]:
        for call in function.instructions():
            if call.op is not Op.DIRECT_CALL or not call.location or dice.chance(0.5):
                continue
            frames = outer + call.location.frames()
            site = " @ ".join(_frame(frame, style) for frame in reversed(frames))
            inlined = dice.chance(0.75)
            verb = "inlined into" if inlined else "will not be inlined into"
            yield f"remark: case.c:1:1: '{call.callees[0]}' {verb} '{caller}' at callsite {site};\n"
            callee = program.functions.get(call.callees[0])
            if inlined and callee and len(frames) < MAX_DEPTH:
                yield from remarks(caller, callee, frames)

    callers = [f for f in program.functions.values() if f.is_defined and dice.chance(0.7)]
    return "".join(line for caller in callers for line in remarks(caller.symbol, caller, []))


def _frame(location: Location, style: str) -> str:
    text = f"{location.subprogram.name}:{location.offset % 2**32}"
    if "Column" in style:
        text += f":{location.column}"
    if "Discriminator" in style and location.base_discriminator:
        text += f".{location.base_discriminator}"
    return text
