"""Run the unittest tests of a folder in parallel, and tell a skip or an empty run from success."""

import argparse
import io
import multiprocessing
import tempfile
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tools import toolchain

_tests: list[unittest.TestCase] = []
"""The workers inherit this list when they are forked."""


def _flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from _flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def _run(index: int) -> tuple[bool, list[str]]:
    """Return whether the test passed, and its reasons to skip."""
    test, output, start = _tests[index], io.StringIO(), time.monotonic()
    result = unittest.TextTestRunner(output, verbosity=0).run(unittest.TestSuite([test]))
    verdict = "FAILED" if not result.wasSuccessful() else "skipped" if result.skipped else "ok"
    details = "" if result.wasSuccessful() else f"\n{output.getvalue()}"
    print(
        f"{verdict:7} {time.monotonic() - start:5.1f} s  {test.id()}{details}\n", end="", flush=True
    )
    return result.wasSuccessful(), [f"{test.id()}: {reason}" for _, reason in result.skipped]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("-k", action="append", default=[], help="a part of the names to run")
    toolchain.add_jobs_option(parser)
    args = parser.parse_args()
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{pattern}*" for pattern in args.k] or None
    _tests.extend(_flatten(loader.discover(args.folder)))
    if not _tests:
        raise toolchain.ToolError("no test was found")

    with tempfile.TemporaryDirectory(prefix="sprof-", ignore_cleanup_errors=True) as scratch:
        Path(scratch).chmod(0o755)  # Some tests start servers that give up root.
        tempfile.tempdir = scratch
        with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("fork")) as pool:
            results = list(pool.map(_run, range(len(_tests))))
    failed = [test.id() for test, (passed, _) in zip(_tests, results, strict=True) if not passed]
    print(f"{len(failed)} of {len(_tests)} tests failed", *failed, sep="\n  ")
    if not failed and (skips := [reason for _, reasons in results for reason in reasons]):
        raise toolchain.Skipped("; ".join(skips))
    return not failed


if __name__ == "__main__":
    toolchain.exit_with(main)
