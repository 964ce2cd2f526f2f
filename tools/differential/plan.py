"""The choices that a case's module, profile and command line have to agree on."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from tools.differential import flags, host
from tools.differential.dice import Dice


class Probes(Enum):
    NONE = auto()
    WRITTEN = auto()
    """In the input, with the copies, factors and inline frames that optimization leaves."""
    INSERTED = auto()
    """Added by LLVM's `pseudo-probe` pass in the same run."""


@dataclass(frozen=True)
class Plan:
    probes: Probes
    contexts: bool
    preinlined: bool
    flow_sensitive: bool
    stale: bool
    remapped: bool
    replayed: bool
    passes: str
    flags: flags.Flags

    @property
    def probe_based(self) -> bool:
        return self.probes is not Probes.NONE

    @property
    def standard_pipeline(self) -> bool:
        return "<O" in self.passes

    @property
    def may_infer_flow(self) -> bool:
        by_default = self.probe_based or self.contexts or self.preinlined
        return by_default or "sample-profile-use-profi" in self.flags

    @property
    def may_recurse(self) -> bool:
        """Told to inline every call, the built-in pass never leaves a cycle."""
        return self.flags.get("sample-profile-inline-replay-fallback") != "AlwaysInline"

    @property
    def only_direct_calls(self) -> bool:
        return self.replayed and not host.replays_indirect_calls()

    @property
    def loose_rename_matching(self) -> bool:
        return any(name in self.flags for name in flags.RENAME_THRESHOLDS)


# Printing block frequencies shows which analyses survived, and how they were computed.
NAMED_PASSES = {
    "sample-profile": 20,
    "sample-profile,sample-profile": 2,
    "function(require<block-freq>),sample-profile,function(print<block-freq>)": 2,
    "sample-profile,cgscc(inline),sample-profile": 1,
}
NAMED_PROBE_PASSES = {
    "sample-profile,pseudo-probe-update": 6,
    "sample-profile,cgscc(inline),function(jump-threading),pseudo-probe-update": 2,
    "pseudo-probe-update": 1,
    "pseudo-probe-update,sample-profile": 1,
}
PIPELINES = {
    "default<{}>": 4,
    "thinlto-pre-link<{}>": 14,
    "thinlto<{}>": 3,
    "lto-pre-link<{}>": 1,
    "lto<{}>": 1,
    "fatlto-pre-link<{};thinlto>": 1,
    "fatlto-pre-link<{}>": 0.5,
    "thinlto-pre-link<{0}>,thinlto<{0}>": 3,
    "lto-pre-link<{0}>,lto<{0}>": 1,
    "sample-profile,thinlto-pre-link<{}>": 0.5,
    "thinlto-pre-link<{}>,sample-profile": 0.5,
}
LEVELS = {"O0": 2, "O1": 3, "O2": 5, "O3": 1, "Os": 0.5, "Oz": 0.5}


def choose_plan(dice: Dice) -> Plan:
    probes = dice.weighted({Probes.NONE: 5, Probes.WRITTEN: 3.5, Probes.INSERTED: 1.5})
    line_based = probes is Probes.NONE
    stale, replayed = dice.chance(0.35), dice.chance(0.08)
    flow_sensitive = line_based and dice.chance(0.15)

    chosen = flags.some_of(dice, flags.MODES, dice.choice((0, 0.2, 0.4)))
    chosen |= flags.some_of(dice, flags.TUNING, dice.choice((0, 0.03, 0.06, 0.2)))
    chosen |= flags.some_of(dice, flags.STALENESS, 0.85 if stale else 0.08)
    chosen |= flags.some_of(dice, flags.STALENESS_ERROR, 0.9 if stale and dice.chance(0.2) else 0)
    chosen |= flags.some_of(dice, flags.RENAME_THRESHOLDS, 0.3 if stale else 0.01)
    chosen |= flags.some_of(dice, flags.REPLAY, 0.5 if replayed else 0)
    if flow_sensitive:
        chosen |= flags.some_of(dice, {"enable-fs-discriminator": ("true",)}, 0.7)
        chosen |= flags.some_of(dice, {"profile-isfs": ("true",)}, 0.8)
    passes, pipeline_flags = _choose_passes(dice, probes)

    return Plan(
        probes=probes,
        contexts=dice.chance(0.12 if line_based else 0.4),
        preinlined=dice.chance(0.06 if line_based else 0.25),
        flow_sensitive=flow_sensitive,
        stale=stale,
        remapped=dice.chance(0.1),
        replayed=replayed,
        passes=passes,
        flags=chosen | pipeline_flags,
    )


def _offered(odds: Mapping[str, float]) -> dict[str, float]:
    return {name: weight for name, weight in odds.items() if host.has(name)}


def _choose_passes(dice: Dice, probes: Probes) -> tuple[str, flags.Flags]:
    insertion = "pseudo-probe," if probes is Probes.INSERTED else ""
    if dice.chance(0.6):
        odds = NAMED_PASSES if probes is Probes.NONE else NAMED_PASSES | NAMED_PROBE_PASSES
        return insertion + dice.weighted(odds), {}

    passes = dice.weighted(_offered(PIPELINES)).format(dice.weighted(_offered(LEVELS)))
    chosen = {"pgo-kind": "pgo-sample-use-pipeline"}
    if probes is Probes.NONE and dice.chance(0.2):
        chosen["debug-info-for-profiling"] = "true"
    if passes.startswith(("thinlto<", "lto<", "sample-profile")):
        return insertion + passes, chosen
    if probes is Probes.INSERTED:
        chosen["pseudo-probe-for-profiling"] = "true"
    return passes, chosen
