"""Time `sprofile report` on a large build, made of copies of the reports of a small one.

Each copy has its own function names and bodies, as if it were another library of the program.
"""

import json
import tempfile
import timeit
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tools.measure import Series
from tools.toolchain import ToolError, positive, run


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("reports", type=Path, help="a folder of reports")
    parser.add_argument("--files", type=positive, default=10_000, help="default: 10,000")


def main(args: Namespace) -> bool:
    if not (originals := [it.read_text() for it in sorted(args.reports.glob("*.json"))]):
        raise ToolError(f"no reports in {args.reports}")
    with tempfile.TemporaryDirectory() as folder:
        size = 0
        for index in range(args.files):
            copy, position = divmod(index, len(originals))
            report = json.loads(originals[position])
            report["profile"]["samples"] *= -(-args.files // len(originals))
            report["profile"]["path"] = "absent.prof"
            for function in report["functions"]:
                function["name"] += f".{copy}"
                for body in function["bodies"]:
                    body["id"] += copy
            text = json.dumps(report, separators=(",", ":"))
            size += Path(folder, f"{index}.json").write_text(text)
        seconds = Series(timeit.repeat(lambda: run([args.sprofile, "report", folder]), number=1))
    print(f"{args.files} files, {size / 1e6:.0f} MB: {seconds:.2f} s")
    return True
