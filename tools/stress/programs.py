"""Functions as graphs of blocks with calls."""

from __future__ import annotations

import functools
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

MAX_LOCATION = 0xFFFF  # Line offsets and probe ids have 16 bits.
INDIRECT = "%target"  # Stands for the callee of an indirect call.


class SizeError(ValueError):
    """The requested size cannot be expressed in a profile."""


@dataclass
class Block:
    """A basic block: successor indices and at most one call."""

    successors: list[int] = field(default_factory=list)
    callee: str | None = None


@dataclass
class Function:
    """A function definition. Block 0 is the entry."""

    name: str
    blocks: list[Block]

    def locations(self) -> list[int]:
        """Return each block's location. Its call, if any, takes the next one."""
        result, location = [], 1
        for block in self.blocks:
            result.append(location)
            location += 1 if block.callee is None else 2
        if location - 1 > MAX_LOCATION:
            raise SizeError(f"{self.name} needs more than {MAX_LOCATION} locations")
        return result

    def checksum(self) -> int:
        """Return the CFG checksum that probe instrumentation gives this body."""
        ids = self.locations()
        targets = [ids[s] for block in self.blocks for s in block.successors]
        edges = struct.pack(f"<{len(targets)}I", *targets)
        calls = sum(block.callee is not None for block in self.blocks)
        crc = zlib.crc32(edges) ^ 0xFFFFFFFF
        return (calls << 48 | len(edges) << 32 | crc) & ((1 << 60) - 1)


def guarded_calls(name: str, callees: Sequence[str | None]) -> Function:
    """Build `if (c) a(); if (c) b(); ...`.

    With a call at every site, site s has its test at location 3s+1, its guarded
    block at 3s+2 and its call at 3s+3. The return comes last.
    """
    blocks = []
    for site, callee in enumerate(callees):
        blocks.append(Block([2 * site + 1, 2 * site + 2]))
        blocks.append(Block([2 * site + 2], callee))
    return Function(name, [*blocks, Block()])


@functools.cache
def guarded_calls_checksum(sites: int) -> int:
    """Return the checksum shared by all `guarded_calls` bodies of one length."""
    return guarded_calls("caller", ["callee"] * sites).checksum()
