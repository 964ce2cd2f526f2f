"""A generated program, with just the detail that writing its IR and its profile takes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from tools.differential import names

FULL_FACTOR = 100


@dataclass(frozen=True)
class Subprogram:
    symbol: str
    name: str
    has_linkage_name: bool
    line: int


@dataclass(frozen=True)
class Location:
    subprogram: Subprogram
    offset: int
    column: int
    discriminator: int = 0
    base_discriminator: int = 0
    probe: int | None = None
    """The id of the probe that sits here."""
    inlined_at: "Location | None" = None

    def frames(self) -> list["Location"]:
        """This location and the call sites that it was inlined through, outermost first."""
        return [*(self.inlined_at.frames() if self.inlined_at else []), self]


class Op(Enum):
    PLAIN = auto()
    """The instruction's text says it all."""
    BLOCK_PROBE = auto()
    DIRECT_CALL = auto()
    INDIRECT_CALL = auto()
    ALIAS_CALL = auto()
    MISTYPED_CALL = auto()
    ASM_CALL = auto()


@dataclass
class Instruction:
    op: Op
    location: Location | None
    text: str = ""
    """For `Op.PLAIN`, the IR. `$` stands for a fresh value name."""
    callees: tuple[str, ...] = ()
    """The function called, or those that an indirect call was seen to reach."""
    attributes: str = ""
    prof: str | None = None
    factor: float = FULL_FACTOR
    """A block probe's share, in percent."""

    @property
    def is_call(self) -> bool:
        return self.op not in (Op.PLAIN, Op.BLOCK_PROBE)


class Exit(Enum):
    RETURN = auto()
    UNREACHABLE = auto()
    RESUME = auto()
    JUMP = auto()
    BRANCH = auto()
    SWITCH = auto()
    INDIRECT_BRANCH = auto()
    ASM_GOTO = auto()
    INVOKE = auto()
    """The block's last instruction is a call that also unwinds."""
    SUSPEND = auto()
    END_COROUTINE = auto()


@dataclass(eq=False)
class Block:
    label: str
    exit: Exit = Exit.RETURN
    successors: list["Block"] = field(default_factory=list)
    instructions: list[Instruction] = field(default_factory=list)
    is_landing_pad: bool = False
    has_phi: bool = False
    tests_argument: bool = False
    """Inlining with a constant argument decides such a branch."""
    expects: bool = False
    location: Location | None = None
    prof: str | None = None


class Linkage(Enum):
    EXTERNAL = auto()
    INTERNAL = auto()
    LINKONCE_ODR = auto()
    WEAK = auto()
    AVAILABLE_EXTERNALLY = auto()
    DECLARED = auto()
    ABSENT = auto()
    """Only the profile and inline frames know of the function."""


@dataclass(eq=False)
class Function:
    """A function of the profiled program. It has blocks even if the module lacks its body."""

    subprogram: Subprogram
    linkage: Linkage
    policy: str | None
    attributes: list[str]
    has_debug_info: bool
    is_coroutine: bool
    extra_parameter: bool
    """A signature that no indirect call can be promoted to."""
    blocks: list[Block] = field(default_factory=list)
    prof: str | None = None
    checksum: int = 0
    has_descriptor: bool = False

    @property
    def symbol(self) -> str:
        return self.subprogram.symbol

    @property
    def canonical_name(self) -> str:
        return names.canonical(self.symbol, self.policy)

    @property
    def is_defined(self) -> bool:
        return self.linkage not in (Linkage.DECLARED, Linkage.ABSENT)

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions


@dataclass
class Program:
    functions: dict[str, Function]
    """By symbol, in module order."""
    has_descriptors: bool = False
    summary_hot_count: int | None = None
    """The hot threshold of a profile summary that the module already has."""
