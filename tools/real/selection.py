"""The options that choose among the profiled programs."""

import argparse
from pathlib import Path

from tools.real.programs import EXAMPLES, KIND_FLAGS, PROGRAMS, Subject, find_subjects
from tools.toolchain import ToolError


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--profiles",
        type=Path,
        default=EXAMPLES,
        metavar="DIR",
        help="a folder of PROGRAM.KIND.prof[.gz] files and drivers (default: examples/lua)",
    )
    parser.add_argument("--program", nargs="+", choices=PROGRAMS)
    parser.add_argument("--kind", nargs="+", choices=KIND_FLAGS)


def chosen_subjects(args: argparse.Namespace) -> list[Subject]:
    """Each program and kind that was asked for by name has to be among them."""
    subjects = [
        subject
        for subject in find_subjects(args.profiles)
        if subject.program.name in (args.program or PROGRAMS)
        and subject.kind in (args.kind or KIND_FLAGS)
    ]
    found = {name for subject in subjects for name in (subject.program.name, subject.kind)}
    if missing := [name for name in (args.program or []) + (args.kind or []) if name not in found]:
        raise ToolError(f"{args.profiles} has no matching profile for: {', '.join(missing)}")
    return subjects
