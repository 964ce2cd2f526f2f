"""Record and optimize a small program with the clang of the LLVM under test, in each profile kind.

With --cargo, do so with the rustc on the path instead, whose LLVM the plugin has to be for.
"""

import json
import shutil
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tools import takeover
from tools.corpus.programs import compilers
from tools.toolchain import ROOT, run

BUILD = "$CC -O2 -flto=thin -c main.c steps.c && $CC -O2 -flto=thin -fuse-ld=lld *.o -o app"
WORK = "2000000"
ANSWER = "59431\n"
"""What either program prints without an argument."""
LEAST_APPLIED_PERCENT = 50


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--cargo", action="store_true", help="optimize a Rust program")


def _commands(kind: str) -> list[list[str]]:
    if kind == "cargo":
        return [["cargo", "optimize", "--report=reports", "--", WORK]]
    if kind in ("line", "probe"):
        steps = f"--build={BUILD}", f"--train=./app {WORK}"
        return [["optimize", f"--kind={kind}", "--report=reports", *steps]]
    return [
        ["build", "--kind=probe", "--", "sh", "-c", BUILD],
        ["record", f"--kind={kind}", "--output=new.prof", "--", "./app", WORK],
        ["build", "--profile=new.prof", "--report=reports", "--", "sh", "-c", BUILD],
    ]


def _check(kind: str, folder: Path, args: Namespace) -> bool:
    shutil.copytree(ROOT / "install-tests" / ("workspace" if args.cargo else "program"), folder)
    log = folder.with_suffix(".log")
    env = compilers() | takeover.LOGGING | {"SPROF_PLUGIN": str(args.plugin)}
    env |= {"CARGO_TARGET_DIR": str(folder / "target"), "SPROF_LOG_FILE": str(log)}
    for command in _commands(kind):
        run([args.sprofile, *command], folder, env)
    (program,) = folder.glob("target/sprof/optimized/**/release/app" if args.cargo else "app")
    report = json.loads(run([args.sprofile, "report", "reports", "--json"], folder).stdout)
    applied, runs = report["applied_percent"], takeover.loader_runs(log.read_text())
    is_right = run([program]).stdout == ANSWER
    print(
        f"{kind:10} {runs} loader runs in {report['mode']} mode applied {applied:.1f}% "
        f"of the samples; the answer is {'right' if is_right else 'WRONG'}"
    )
    return is_right and runs > 0 and bool(applied >= LEAST_APPLIED_PERCENT)


def main(args: Namespace) -> bool:
    kinds = ["cargo"] if args.cargo else ["line", "probe", "cs", "preinlined"]
    with tempfile.TemporaryDirectory() as folder:
        verdicts = list(args.pool.map(lambda kind: _check(kind, Path(folder, kind), args), kinds))
    return all(verdicts)
