"""Time `sprofile report` on a large build, made of copies of the reports of a small one.

Each copy has its own function names and bodies, as if it were another library of the program.
"""

import json
import shutil
import statistics
import time
from pathlib import Path

from tools import toolchain

RUNS = 5


def write_copies(originals: list[Path], folder: Path, files: int) -> None:
    copies = -(-files // len(originals))
    for position, original in enumerate(originals):
        text = original.read_text()
        for index in range(position, files, len(originals)):
            copy = index // len(originals)
            report = json.loads(text)
            report["profile"]["samples"] *= copies
            report["profile"]["path"] = "absent.prof"
            for function in report["functions"]:
                function["name"] += f".{copy}"
                for body in function["bodies"]:
                    body["id"] += copy
            (folder / f"{index}.json").write_text(json.dumps(report, separators=(",", ":")))


def main() -> bool:
    parser = toolchain.argument_parser(__doc__)
    parser.add_argument("reports", type=Path, help="a folder of reports")
    parser.add_argument("--files", type=toolchain.positive, default=10_000)
    args = parser.parse_args()
    if not (originals := sorted(args.reports.glob("*.json"))):
        raise toolchain.ToolError(f"no reports in {args.reports}")

    folder = toolchain.TARGET / "bench-reports"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    write_copies(originals, folder, args.files)
    megabytes = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        toolchain.run([args.plugin.with_name("sprofile"), "report", folder])
        seconds.append(time.perf_counter() - start)
    shutil.rmtree(folder)
    print(
        f"{args.files} files, {megabytes:.0f} MB: {statistics.median(seconds):.2f} s"
        f" ({min(seconds):.2f} to {max(seconds):.2f} in {RUNS} runs)"
    )
    return True


if __name__ == "__main__":
    toolchain.exit_with(main)
