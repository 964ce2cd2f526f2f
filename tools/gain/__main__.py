"""Compare real programs as sprof, LLVM's pass and instrumented PGO optimize them.

Each program is trained on one workload and measured on another. Sources, builds and profiles stay
in target/kept/gain; remove a program's `recorded` folder there to record it again.
"""

from collections.abc import Callable

from tools import toolchain
from tools.gain import tables
from tools.gain.builds import Builder
from tools.gain.programs import PROGRAMS
from tools.takeover import require_takeover

SETTINGS = (
    "trust-counts",
    "inline-small-callees",
    "calibrate-entry-counts",
    "weigh-irreducible-loops",
    "spare-saved-registers",
    "warm-unsampled-loops",
    "quick-layout",
    "gather-inlined-samples",
    "weigh-evidence",
)
"""Those that are meant to speed up a program with a fresh profile."""


def main() -> bool:
    names = [program.name for program in PROGRAMS]
    parts: dict[str, Callable[[], None]] = {
        "figures": lambda: tables.figures(builders),
        "time": lambda: tables.times(builders, args.rounds),
        "compile": lambda: tables.compile_times(builders),
        "tests": lambda: tables.tests(builders),
        "stale": lambda: tables.stale(builders),
        "settings": lambda: tables.settings(builders, args.setting or SETTINGS),
    }
    parser = toolchain.argument_parser(__doc__)
    parser.add_argument("--program", action="append", choices=names, help="default: all")
    parser.add_argument("--part", action="append", choices=list(parts), help="default: all")
    parser.add_argument("--setting", action="append", help="one to turn off in the last part")
    parser.add_argument("--rounds", type=toolchain.positive, default=40, help="of timing (40)")
    args = parser.parse_args()
    if args.rounds < 2:
        parser.error("an interval needs at least 2 rounds")

    require_takeover(args.plugin)
    sprofile = args.plugin.with_name("sprofile")
    builders = [Builder(it, sprofile) for it in PROGRAMS if it.name in (args.program or names)]
    for part in args.part or parts:
        parts[part]()
    return True


if __name__ == "__main__":
    toolchain.exit_with(main)
