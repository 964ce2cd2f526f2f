"""Pseudo probes: written into a program, or read back from LLVM's `pseudo-probe` pass."""

import itertools
import re
from dataclasses import replace

from tools.differential.dice import Dice
from tools.differential.program import (
    FULL_FACTOR,
    Function,
    Instruction,
    Linkage,
    Location,
    Op,
    Program,
)

FACTORS = (0, 1, 29, 100 / 3, 50, 53, 59, 99, FULL_FACTOR)
INDIRECT_KIND, DIRECT_KIND = 1, 2
HAS_BASE_DISCRIMINATOR = 1 << 28


def write_probes(dice: Dice, function: Function) -> None:
    """Number blocks and calls, then copy some probes as code duplication would."""
    function.checksum = dice.getrandbits(60)
    imported = function.linkage is Linkage.AVAILABLE_EXTERNALLY
    function.has_descriptor = dice.chance(0.3 if imported or not function.is_defined else 0.97)
    ids = itertools.count(1)
    for block in function.blocks:
        probe = _block_probe(function, next(ids))
        for call in block.instructions:
            if call.is_call and call.location:
                kind = DIRECT_KIND if call.op is Op.DIRECT_CALL else INDIRECT_KIND
                base = dice.choice((None, None, 0, 2))
                call.location = _call_probe(call.location, next(ids), kind, base)
        if dice.chance(0.93):
            block.instructions.insert(0, probe)

    originals = [i for i in function.instructions() if i.location and i.location.probe]
    for original in dice.sample(originals, min(len(originals), dice.choice((0, 0, 2, 5)))):
        copy = replace(original)
        dice.choice(function.blocks).instructions.insert(0, copy)
        for probe in (original, copy):
            _set_factor(probe, dice.choice(FACTORS))
        if copy.op is Op.BLOCK_PROBE and copy.location and dice.chance(0.3):
            copy.location = replace(copy.location, discriminator=dice.choice((2, 256)))


def _block_probe(function: Function, probe: int) -> Instruction:
    return Instruction(Op.BLOCK_PROBE, Location(function.subprogram, probe, 1, probe=probe))


def _call_probe(location: Location, probe: int, kind: int, base: int | None) -> Location:
    raw = 0b111 | probe << 3 | FULL_FACTOR << 19 | kind << 26
    if base is not None:
        raw |= HAS_BASE_DISCRIMINATOR | base << 16
    shown = probe if base is None else base
    return replace(location, discriminator=raw, base_discriminator=shown, probe=probe)


def _set_factor(probe: Instruction, percent: float) -> None:
    probe.factor = percent
    if probe.is_call and probe.location:
        raw = probe.location.discriminator & ~(0x7F << 19) | int(percent) << 19
        probe.location = replace(probe.location, discriminator=raw)


def adopt_probes(program: Program, instrumented: str) -> None:
    """Give the program the probes and checksums found in its instrumented IR."""
    nodes = dict(re.findall(r"^(!\d+) = (.*)", instrumented, re.MULTILINE))
    checksums = dict(re.findall(r'= !\{i64 (-?\d+), i64 (\d+), !"', instrumented))
    definitions = re.findall(r"^define [^@]*@([\w.]+)\((.*?)^\}", instrumented, re.M | re.S)
    for symbol, body in definitions:
        function = program.functions[symbol]
        texts = re.split(r"^\w+:", body, flags=re.MULTILINE)[1:]
        for block, text in zip(function.blocks, texts, strict=True):
            for index, call in enumerate(block.instructions):
                found = re.search(rf"%{block.label}\.{index} = .*!dbg (!\d+)", text)
                if call.is_call and call.location and found:
                    call.location = _adopted(call.location, nodes[found[1]], nodes)
            if found := re.search(r"@llvm.pseudoprobe\(i64 (-?\d+), i64 (\d+)", text):
                function.checksum = int(checksums[found[1]])
                block.instructions.insert(0, _block_probe(function, int(found[2])))


def _adopted(location: Location, node: str, nodes: dict[str, str]) -> Location:
    scope = nodes[re.findall(r"scope: (!\d+)", node)[0]]
    found = re.search(r"discriminator: (\d+)", scope)
    return replace(location, probe=int(found[1]) >> 3 & 0x1FFF) if found else location
