"""Tell from the built-in pass's output which behaviours a case reached.

Most signs are remarks or statistics, which only some cases ask for, so the counts are low.
"""

import re

from tools.differential.program_generator import EARLIER_IMPORT
from tools.outcome import Outcome

SIGNS = {
    "weighted a branch": r"Name: +PopularDest",
    "inlined": r"sample-profile-inline\nName: +(Inlined|AlwaysInline)",
    "refused to inline": r"Name: +InlineFail",
    "left an instance to merge": r"Name: +NotInline",
    "followed the pre-inliner": r"Reason: +preinliner",
    "followed a replay file": r"Reason: +previously inlined",
    "promoted": r"(?s)Name: +Promoted.*Pass: +\S*sample-profile",
    "wrote a value profile": r'!"VP", i32 0, i64 \d+.*, i64 (?!(-1|1|40|900)\})\d+\}',
    "listed imports": rf'"function_entry_count", i64 -?\d+, i64 (?!{EARLIER_IMPORT}\}})',
    "applied a partial probe": r"Factor: +'\d\.\d+e-0",
    "recovered stale call sites": r"\([1-9]\d*/\d+\) of callsites and"
    r'|RecoveredCallsites", i64 [1-9]',
    "matched a renamed function": r"\([1-9]\d*/\d+\) of functions' profile are matched"
    r'|RecoveredProfiledFunc", i64 [1-9]',
    "rejected a stale profile": r"significantly mismatches",
    "contradicted llvm.expect": r"Name: +misexpect",
    "warned of low coverage": r"available profile \w+ \(\d+%\) were applied",
}


def behaviours(outcome: Outcome) -> frozenset[str]:
    text = outcome.messages + b"".join(outcome.files.values()).decode(errors="replace")
    return frozenset(name for name, sign in SIGNS.items() if re.search(sign, text))
