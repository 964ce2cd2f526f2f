"""How each function differed from the module's version when the program was profiled."""

from dataclasses import dataclass

from tools.differential import names
from tools.differential.dice import Dice
from tools.differential.plan import Plan
from tools.differential.program import Function, Op, Program


@dataclass
class Past:
    """A function as it was profiled.

    All records of one name share it, because hash order settles a conflict of checksums.
    """

    name: str
    checksum: int
    shifts: tuple[tuple[int, int], ...] = ()
    """Pairs of an offset and the distance by which everything from there on has moved."""
    has_own_record: bool = True

    def offset(self, current: int) -> int:
        return max(0, current + sum(by for start, by in self.shifts if current >= start)) & 0xFFFF


def choose_history(dice: Dice, plan: Plan, program: Program) -> dict[str, Past]:
    """Return the past of each function, by symbol."""
    called = {
        call.callees[0]
        for function in program.functions.values()
        for call in function.instructions()
        if function.is_defined and call.op is Op.DIRECT_CALL
    }
    # Addresses decide between two functions that match one former name. Loose thresholds make
    # that likely as soon as two functions lack a record of their own name.
    strangers_left = 1 if plan.loose_rename_matching else len(program.functions)
    by_name: dict[str, Past] = {}
    for function in program.functions.values():
        if function.canonical_name in by_name:
            continue
        past = by_name[function.canonical_name] = Past(function.canonical_name, function.checksum)
        if plan.stale and dice.chance(0.55):
            _edit_body(dice, past)
        if strangers_left and _estrange(dice, plan, past, _may_rename(function, called)):
            strangers_left -= function.is_defined
    return {symbol: by_name[f.canonical_name] for symbol, f in program.functions.items()}


def _may_rename(function: Function, called: set[str]) -> bool:
    return function.is_defined and function.symbol in called


def _edit_body(dice: Dice, past: Past) -> None:
    edits = range(dice.randint(0, 3))
    past.shifts = tuple((dice.randint(1, 10), dice.choice((-2, -1, 1, 1, 2, 5))) for _ in edits)
    past.checksum = dice.weighted({past.checksum + 1: 17, past.checksum: 2, 0: 1})


def _estrange(dice: Dice, plan: Plan, past: Past, may_rename: bool) -> bool:
    """Perhaps leave the function without a top-level record of its name, and tell if so."""
    is_mangled = names.NAMESPACE in past.name
    if plan.stale and may_rename and dice.chance(0.5):
        # A mangled name keeps its base name, which is one of the ways to match.
        past.name = past.name.replace(names.NAMESPACE, "4gone") if is_mangled else f"ex{past.name}"
    elif plan.remapped and is_mangled and dice.chance(0.6):
        past.name = past.name.replace(names.NAMESPACE, names.FORMER_NAMESPACE)
    elif dice.chance(0.12):
        past.has_own_record = False
    else:
        return False
    return True
