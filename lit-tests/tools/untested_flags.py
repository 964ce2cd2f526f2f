"""Fails if a flag that the plugin's settings name is on no test's command line.

usage: untested_flags.py SOURCE_FOLDER TEST_FOLDER
"""

import re
import sys
from pathlib import Path

FLAG_LITERAL = re.compile(r'"([a-z]+(?:-[a-z0-9]+)+)"')
COMMAND = re.compile(r"^(?:RUN|DEFINE|REDEFINE):(.*)", re.MULTILINE)
PASSED_FLAG = re.compile(r"(?:\s--?|(?<=-sprof-improvements)=)([\w-]+)")


def matches(pattern: re.Pattern[str], files: list[Path]) -> set[str]:
    texts = (file.read_text(encoding="utf-8") for file in files)
    return {found for text in texts for found in pattern.findall(text)}


def main() -> str | None:
    source, tests = map(Path, sys.argv[1:])
    settings = [*source.glob("settings.rs"), *source.glob("settings/**/*.rs")]
    flags = matches(FLAG_LITERAL, settings)
    if "sample-profile-file" not in flags:
        return f"the flags are no longer string literals in {source}/settings"

    commands = " ".join(matches(COMMAND, list(tests.glob("**/*.test"))))
    untested = sorted(flags - set(PASSED_FLAG.findall(commands)))
    return f"no test passes -{', -'.join(untested)}" if untested else None


if __name__ == "__main__":
    sys.exit(main())
