"""Random control-flow graphs, with empty blocks."""

from tools.differential.dice import Dice
from tools.differential.program import Block, Exit

SIZES = {1: 3, 2: 1, 3: 2, 4: 3, 6: 4, 9: 3, 14: 1.5, 30: 0.3}
COMMON_EXITS = {Exit.BRANCH: 10, Exit.JUMP: 5, Exit.SWITCH: 1.5, Exit.RETURN: 1}
ODD_EXITS = {Exit.INVOKE: 3, Exit.UNREACHABLE: 1.5, Exit.INDIRECT_BRANCH: 0.5, Exit.ASM_GOTO: 0.2}
SUCCESSOR_COUNTS = {
    Exit.JUMP: (1,),
    Exit.BRANCH: (2,),
    Exit.SWITCH: (1, 2, 3, 3, 4, 4, 7),
    Exit.INDIRECT_BRANCH: (1, 2, 3),
    Exit.ASM_GOTO: (2,),
    Exit.INVOKE: (1,),
}


def choose_blocks(dice: Dice, is_coroutine: bool, computed_gotos: bool) -> list[Block]:
    """Return blocks in layout order, the entry first.

    Backward jumps go anywhere, which gives nested, irreducible and endless loops alike.
    """
    blocks = [Block(f"b{index}") for index in range(dice.weighted(SIZES))]
    exits = COMMON_EXITS if is_coroutine or dice.chance(0.55) else COMMON_EXITS | ODD_EXITS
    if not computed_gotos:
        exits = exits | {Exit.INDIRECT_BRANCH: 0}
    _connect(dice, blocks, exits)
    if len(blocks) > 1 and dice.chance(0.04):
        blocks[-1].exit, blocks[-1].successors = Exit.JUMP, [dice.choice(blocks[1:])]
    blocks += _coroutine_blocks(dice, blocks) if is_coroutine else _landing_pads(dice, blocks)
    if dice.chance(0.25):
        blocks[1:] = dice.sample(blocks[1:], len(blocks) - 1)
    return blocks


def break_branchless_cycles(blocks: list[Block]) -> None:
    """Cut each cycle of only jumps and invokes, on which LLVM's `pseudo-probe` pass can hang."""
    for block in blocks:
        seen = set()
        while block not in seen and (block.exit is Exit.INVOKE or len(block.successors) == 1):
            seen.add(block)
            block = block.successors[0]
        if block in seen:
            block.exit, block.successors = Exit.UNREACHABLE, []


def _connect(dice: Dice, blocks: list[Block], exits: dict[Exit, float]) -> None:
    backward_rate = dice.choice((0, 0.15, 0.15, 0.4))
    reached = {0}
    for index, block in enumerate(blocks[:-1]):
        block.exit = dice.weighted(exits)
        if index + 1 not in reached and block.exit not in SUCCESSOR_COUNTS and dice.chance(0.8):
            block.exit = Exit.BRANCH
        for _ in range(dice.choice(SUCCESSOR_COUNTS.get(block.exit, (0,)))):
            if index + 1 not in reached and dice.chance(0.97):
                target = index + 1
            elif index and dice.chance(backward_rate):
                target = dice.randint(max(1, index - dice.choice((0, 2, 30))), index)
            else:
                target = min(index + dice.choice((1, 2, 2, 2, 3, 3, 5)), len(blocks) - 1)
            reached.add(target)
            block.successors.append(blocks[target])
        dice.shuffle(block.successors)


def _landing_pads(dice: Dice, blocks: list[Block]) -> list[Block]:
    pads: list[Block] = []
    for block in blocks:
        if block.exit is not Exit.INVOKE:
            continue
        if not pads or dice.chance(0.5):
            exit_ = dice.choice((Exit.RESUME, Exit.JUMP, Exit.UNREACHABLE))
            successors = [dice.choice(blocks[1:])] if exit_ is Exit.JUMP else []
            pads.append(Block(f"pad{len(pads)}", exit_, successors, is_landing_pad=True))
        block.successors.append(dice.choice(pads))
    return pads


def _coroutine_blocks(dice: Dice, blocks: list[Block]) -> list[Block]:
    end = Block("end", Exit.END_COROUTINE)
    cleanup = Block("cleanup", Exit.JUMP, [end])
    for block in blocks:
        if block.exit is Exit.RETURN:
            block.exit, block.successors = Exit.SUSPEND, [end, cleanup, cleanup]
        elif block.exit is Exit.JUMP and dice.chance(0.6):
            block.exit, block.successors = Exit.SUSPEND, [end, *block.successors, cleanup]
    return [cleanup, end]
