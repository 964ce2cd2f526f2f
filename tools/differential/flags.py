"""Every LLVM option that the two passes read, with values worth trying.

Options that name files, or that must agree with the kind of profile, are chosen in `plan`.
"""

from collections.abc import Mapping, Sequence

from tools.differential import host
from tools.differential.dice import Dice

Flags = dict[str, str]
Choices = Mapping[str, Sequence[object]]

BOOL = ("true", "false")
MOSTLY_TRUE = ("true",) * 7 + ("false",)

MODES: Choices = {
    "sample-profile-use-profi": BOOL,
    "sample-profile-prioritized-inline": BOOL,
    "sample-profile-inline-size": BOOL,
    "sample-profile-recursive-inline": BOOL,
    "sample-profile-merge-inlinee": BOOL,
    "overwrite-existing-weights": BOOL,
    "profile-summary-hot-count": (0, 1, 10, 100, 1000),
}

STALENESS: Choices = {
    "salvage-stale-profile": MOSTLY_TRUE,
    "salvage-unused-profile": MOSTLY_TRUE,
    "report-profile-staleness": ("true",),
    "persist-profile-staleness": BOOL,
}

STALENESS_ERROR: Choices = {
    "hot-func-cutoff-for-staleness-error": (500000, 990000, 999999),
    "min-functions-for-staleness-error": (1, 1, 2, 4),
    "precent-mismatch-for-staleness-error": (0, 30, 100),
}

RENAME_THRESHOLDS: Choices = {
    "func-profile-similarity-threshold": (0, 30, 50, 79, 100),
    "min-func-count-for-cg-matching": (0, 1, 3, 8),
    "min-call-count-for-cg-matching": (0, 1, 2, 5),
}

REPLAY: Choices = {
    "sample-profile-inline-replay-scope": ("Function", "Module"),
    "sample-profile-inline-replay-fallback": ("Original", "AlwaysInline", "NeverInline"),
    "sample-profile-inline-replay-format": (
        "Line",
        "LineColumn",
        "LineDiscriminator",
        "LineColumnDiscriminator",
    ),
}

TUNING: Choices = {
    "profile-symbol-list-cutoff": (0, 1, 3),
    "profile-summary-contextless": BOOL,
    "profile-summary-cutoff-hot": (0, 500000, 900000, 999000, 999999),
    "profile-summary-cutoff-cold": (0, 800000, 990000),
    "profile-summary-cold-count": (0, 5, 500),
    "flattened-profile-used": BOOL,
    "sample-profile-top-down-load": BOOL,
    "use-profiled-call-graph": ("false",),
    "sort-profiled-scc-member": ("false",),
    "profile-sample-accurate": BOOL,
    "profile-accurate-for-symsinlist": BOOL,
    "profile-sample-block-accurate": BOOL,
    "sample-profile-max-propagate-iterations": (0, 1, 2, 3, 5, 8, 101),
    "disable-sample-loader-inlining": BOOL,
    "sample-profile-use-preinliner": BOOL,
    "sample-profile-hot-inline-threshold": (-100, 0, 30, 150, 100000),
    "sample-profile-cold-inline-threshold": (-100, 0, 150, 3000),
    "sample-profile-inline-growth-limit": (0, 1, 2, 100),
    "sample-profile-inline-limit-min": (0, 20, 60, 1000),
    "sample-profile-inline-limit-max": (0, 30, 120, -1),
    "sample-profile-icp-max-prom": (0, 1, 2, 5),
    "sample-profile-icp-relative-hotness": (0, 5, 50, 100),
    "sample-profile-icp-relative-hotness-skip": (0, 2, 5),
    "inline-instr-cost": (0, 1, 20),
    "inline-call-penalty": (0, 100),
    "sample-profile-check-record-coverage": (50, 90, 100),
    "sample-profile-check-sample-coverage": (50, 90, 100),
    "no-warn-sample-unused": BOOL,
    "annotate-sample-profile-inline-phase": ("true",),
    "pgo-warn-misexpect": ("true",),
    "misexpect-tolerance": (5, 50, 99),
    "update-pseudo-probe": BOOL,
    "sample-profile-remove-probe": ("true",),
    "salvage-stale-profile-max-callsites": (0, 2, 5),
    "load-func-profile-for-cg-matching": BOOL,
    "salvage-unused-profile-max-functions": (0, 12, 1000),
    "sample-profile-even-flow-distribution": ("false",),
    "sample-profile-rebalance-unknown": ("false",),
    "sample-profile-join-islands": ("false",),
    "sample-profile-profi-cost-block-inc": (0, 1, 20, 100),
    "sample-profile-profi-cost-block-dec": (0, 1, 10, 100),
    "sample-profile-profi-cost-block-entry-inc": (0, 1, 10, 100),
    "sample-profile-profi-cost-block-entry-dec": (0, 1, 40, 100),
    "sample-profile-profi-cost-block-zero-inc": (0, 10, 100),
    "sample-profile-profi-cost-block-unknown-inc": (1, 10, 100),
    "use-iterative-bfi-inference": BOOL,
    "enable-ext-tsp-block-placement": BOOL,
}


def some_of(dice: Dice, choices: Choices, probability: float) -> Flags:
    return {
        name: str(dice.choice(values))
        for name, values in choices.items()
        if host.has(name) and dice.chance(probability)
    }
