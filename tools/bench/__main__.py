"""Measure the plugin against LLVM's built-in pass, after checking that their outputs are equal.

The two run alternately, and a run with no pass is subtracted from both. A ratio is the built-in
pass's cost over the plugin's, so higher is better. Figures are medians, with the range in
parentheses. A missed goal is reported, and does not change the exit status.
"""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from tools import toolchain
from tools.bench.rows import Bench
from tools.bench.shapes import GOALS, IMPROVED_INFERENCE
from tools.real.programs import EXAMPLES, Subject, find_subjects
from tools.takeover import require_takeover


def all_rows(bench: Bench, subjects: list[Subject]) -> dict[str, Callable[[], list[str]]]:
    return {
        **{name: partial(bench.against_built_in, goal) for name, goal in GOALS.items()},
        "improved/wide-cfg-inference": partial(bench.improved_inference, IMPROVED_INFERENCE),
        **{f"growth/{name}": partial(bench.growth, goal) for name, goal in GOALS.items()},
        **{f"instructions/{s.name}": partial(bench.instruction_counts, s) for s in subjects},
        "tiny/own-profile": partial(bench.tiny_compile, None),
        "tiny/lua.line": partial(bench.tiny_compile, EXAMPLES / "lua.line.prof"),
        **{f"share/{s.name}": partial(bench.share_of_real_compile, s) for s in subjects},
        **{
            f"share/{name}": partial(bench.share_of_generated_compile, GOALS[name].shape)
            for name in ("fleet-text", "fleet-extbinary")
        },
    }


def main() -> bool:
    parser = toolchain.argument_parser(__doc__)
    parser.add_argument("rows", nargs="*", help="names, or patterns like 'growth/*' (default: all)")
    parser.add_argument("--list", action="store_true", help="only print the rows' names")
    parser.add_argument("--runs", type=toolchain.positive, default=5, help="default: 5")
    parser.add_argument("--scale", type=float, default=1, help="factor on the generated sizes")
    parser.add_argument(
        "--profiles", type=Path, default=EXAMPLES, metavar="DIR", help="as for compare-real"
    )
    args = parser.parse_intermixed_args()

    rows = all_rows(Bench(args.plugin, args.runs, args.scale), find_subjects(args.profiles))
    for pattern in args.rows:
        if not any(fnmatchcase(name, pattern) for name in rows):
            parser.error(f"no row matches {pattern}; --list prints their names")
    selected = [name for name in rows if any(fnmatchcase(name, p) for p in args.rows or ["*"])]
    if args.list:
        print(*selected, sep="\n")
        return True

    require_takeover(args.plugin)
    for name in selected:
        print(name, flush=True)
        print(*(f"  {line}" for line in rows[name]()), sep="\n", flush=True)
    return True


if __name__ == "__main__":
    toolchain.exit_with(main)
