"""Run unittest's discovery with the given options, and tell a skip or an empty run from success."""

import sys
import unittest

from tools import toolchain


def main() -> bool:
    result = unittest.main(None, argv=["unittest", "discover", *sys.argv[1:]], exit=False).result
    if not result.wasSuccessful():
        return False
    if result.skipped:
        raise toolchain.Skipped("; ".join(f"{test}: {reason}" for test, reason in result.skipped))
    if not result.testsRun:
        raise toolchain.ToolError("no test was found")
    return True


if __name__ == "__main__":
    toolchain.exit_with(main)
