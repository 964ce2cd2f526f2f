"""Generate stress inputs for a sample-profile loader.

Each sub-command writes SHAPE.ll and a matching text profile SHAPE.prof into a
folder. The same arguments always give the same bytes.
"""

from __future__ import annotations

import argparse
import random
from collections.abc import Callable
from pathlib import Path

from tools.stress.deep_inline import deep_inline
from tools.stress.fleet import fleet
from tools.stress.ir import module_lines
from tools.stress.profiles import Workload, profile_lines
from tools.stress.programs import (
    SizeError,
)
from tools.stress.stale import stale
from tools.stress.wide_cfg import wide_cfg
from tools.toolchain import positive


def fraction(text: str) -> float:
    """Parse a number from 0 to 1."""
    if not 0 <= (value := float(text)) <= 1:
        raise argparse.ArgumentTypeError("must be from 0 to 1")
    return value


def build_parser() -> argparse.ArgumentParser:
    """Describe the sub-commands."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="shape", required=True)

    def shape(
        name: str, build: Callable[[random.Random, argparse.Namespace], Workload], size: int
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(
            name,
            help=build.__doc__,
            description=build.__doc__,
            formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        )
        command.set_defaults(build=build)
        command.add_argument("folder", type=Path, help="where to write the two files")
        command.add_argument("--size", type=positive, default=size, help="see above")
        command.add_argument("--seed", type=int, default=1, help="random seed")
        command.add_argument(
            "--flavour", choices=("line", "probe", "cs"), default="line", help="profile kind"
        )
        return command

    shape("fleet", fleet, 200_000)
    command = shape("wide-cfg", wide_cfg, 2_000)
    command.add_argument("--noise", type=fraction, default=0.1, help="relative count error")
    command.add_argument("--missing", type=fraction, default=0.2, help="blocks with no count")
    command = shape("deep-inline", deep_inline, 2_000)
    command.add_argument("--depth", type=positive, default=4, help="inlined frames per chain")
    command = shape("stale", stale, 1_000)
    command.add_argument("--drift", type=fraction, default=0.1, help="call sites edited")
    return parser


def main() -> None:
    """Write the module and the profile of the chosen shape."""
    parser = build_parser()
    args = parser.parse_args()
    try:
        functions, profile = args.build(random.Random(args.seed), args)
        module = "\n".join(module_lines(functions)) + "\n"
    except SizeError as error:
        parser.error(f"--size is too large: {error}")
    args.folder.mkdir(parents=True, exist_ok=True)
    (args.folder / f"{args.shape}.ll").write_bytes(module.encode())
    with (args.folder / f"{args.shape}.prof").open("w", encoding="ascii", newline="\n") as out:
        for samples in profile:
            out.write("\n".join(profile_lines(samples, args.flavour)) + "\n")


if __name__ == "__main__":
    main()
