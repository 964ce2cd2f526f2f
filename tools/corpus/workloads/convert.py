"""Usage: convert.py dumps|loads ROUNDS FILE. Has ujson write or parse the file's JSON."""

import marshal
import sys

import ujson  # type: ignore[import-not-found, import-untyped, unused-ignore]

action, rounds, path = sys.argv[1:]
with open(path) as file:  # noqa: PTH123 - to import pathlib would dilute the measurement.
    text = file.read()
if action == "dumps":
    import json

    # The training must not run ujson's parser.
    value = json.loads(text)
    for _ in range(int(rounds)):
        text = ujson.dumps(value)
    print(text)
else:
    for _ in range(int(rounds)):
        value = ujson.loads(text)
    sys.stdout.buffer.write(marshal.dumps(value, 2))
