"""Compare the plugin with LLVM's built-in passes on a folder of lit tests.

Every RUN line is executed twice, with and without the plugin, and with FileCheck replaced by
`cat`. A test is identical when the IR, remarks, exit status and written files of all its lines
are.
"""

import re
import shlex
import subprocess
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from tools import toolchain
from tools.outcome import Outcome, difference

USES_OUR_PASSES = re.compile(
    r"\bopt\b.*(passes=\S*(sample-profile|pseudo-probe-update)|pgo-sample-use-pipeline)"
)
PROFILE_OPTION = re.compile(r"-profile-file=(\S+)")
MISSING_SPACE = re.compile(rb"^ +[\d.]+:(?=\d)", re.MULTILINE)
NEEDS_ASSERTIONS = re.compile(r" --?(debug-only=\S+|debug|stats)(?=\s|$)")


def run_lines(test: Path) -> list[str]:
    text = test.read_text(errors="replace")
    joined = "\n".join(re.findall(r"RUN:(.*?)\s*$", text, re.MULTILINE)).replace("\\\n", " ")
    # Tests of debug output become tests of the IR that they would have thrown away.
    joined = NEEDS_ASSERTIONS.sub("", joined).replace("-o /dev/null", "-S")
    values = {"%s": str(test), "%S": str(test.parent), "%t": "t"}
    joined = re.sub("|".join(values), lambda found: shlex.quote(values[found[0]]), joined)
    return [line.strip() for line in joined.splitlines()]


def execute(line: str, folder: Path, opt_flags: list[str]) -> Outcome:
    script = f"""
        set -o pipefail
        PATH={shlex.quote(str(toolchain.llvm_bindir()))}:$PATH
        unset SPROF_LOG
        opt() {{ timeout 30 opt {shlex.join(opt_flags)} "$@"; }}
        not() {{ ! "$@"; }}
        FileCheck() {{ cat; }}
        {line}
    """
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    files = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    return Outcome(done.returncode, done.stdout.decode(errors="replace"), files)


def misread_profiles(test: Path) -> set[Path]:
    """The test's text profiles that lack the space without which LLVM drops a digit."""
    named = {Path(path) for line in run_lines(test) for path in PROFILE_OPTION.findall(line)}
    return {path for path in named if path.is_file() and MISSING_SPACE.search(path.read_bytes())}


def compare(test: Path, plugin: Path, tidy: Iterable[Path] = ()) -> str | None:
    """The built-in pass gets the profiles in `tidy` with their spaces put in."""
    with tempfile.TemporaryDirectory() as name:
        left, right, copies = (Path(tempfile.mkdtemp(dir=name)) for _ in range(3))
        for line in run_lines(test):
            tidied_line = line
            for profile in tidy:
                copy = copies / profile.name
                copy.write_bytes(MISSING_SPACE.sub(rb"\g<0> ", profile.read_bytes()))
                tidied_line = tidied_line.replace(str(profile), str(copy))
            built_in = execute(tidied_line, left, [])
            ours = execute(line, right, [f"-load-pass-plugin={plugin}", toolchain.EXACT])
            if found := difference(built_in, ours):
                return f"$ {line}\n{found}"
    return None


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="such as llvm/test/Transforms/SampleProfile")
    parser.add_argument("names", nargs="*", help="only tests whose name holds one of these")
    parser.add_argument("-v", "--verbose", action="store_true", help="show each difference")


def main(args: Namespace) -> bool:
    tests = [
        test
        for test in sorted(args.folder.resolve().glob("*.ll"))
        if any(USES_OUR_PASSES.search(line) for line in run_lines(test))
        and (not args.names or any(name in test.name for name in args.names))
    ]
    if not tests:
        raise toolchain.ToolError(f"no matching .ll test in {args.folder} runs either pass")
    problems = list(args.pool.map(lambda test: compare(test, args.plugin), tests))
    unexplained = 0
    for test, problem in zip(tests, problems, strict=True):
        if not problem:
            continue
        if (misread := misread_profiles(test)) and not compare(test, args.plugin, misread):
            print(f"differs only as LLVM misreads a count with no space before it: {test.name}")
        else:
            unexplained += 1
            print(f"differs: {test.name}" + (f"\n{problem}\n" if args.verbose else ""))
    print(f"{problems.count(None)} of {len(tests)} tests identical to the built-in passes")
    return not unexplained
