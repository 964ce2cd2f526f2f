"""`stopwatch.py FILE COMMAND...` runs the command, and appends its CPU seconds and peak kB."""

import os
import sys

_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "a") as file:  # noqa: PTH123 - to import pathlib takes longer than a job.
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
