"""Runs the function that the argument names.

In `train` and `trial`, pure-Python parts of the standard library work on real text.
"""

import ast
import difflib
import io
import pprint
import sys
import textwrap
import tokenize
from pathlib import Path

INPUTS = Path(__file__).parent


def train() -> None:
    for path in sorted(INPUTS.glob("python/Lib/[a-c]*.py")):
        source = path.read_text()
        rewritten = ast.unparse(ast.parse(source))
        changes = difflib.unified_diff(source.splitlines(), rewritten.splitlines())
        tokens = list(tokenize.generate_tokens(io.StringIO(source).readline))
        print(len(list(changes)), len(pprint.pformat(tokens)), len(textwrap.fill(source)))


def trial() -> None:
    import html.parser
    import shlex
    import tomllib

    text = (INPUTS / "trial.md").read_text()[:60_000]
    words = [word for word in text.split() if word.isalpha()]
    table = "".join(f"[t{n}]\n{word} = ['{word}', {n}]\n" for n, word in enumerate(words[:1500]))
    parser = html.parser.HTMLParser()
    parser.feed("".join(f"<p id={word}>{word}</p>" for word in words[:3000]))
    print(len(tomllib.loads(table)), len(shlex.split(" ".join(words))), parser.getpos())


def integers() -> None:
    large, modulus = 7**9000, 11**700 + 2
    for shift in range(1, 9):
        print(hex(large * (large >> shift) // (modulus << shift) & modulus | shift))
    print(pow(3, modulus >> 1800, modulus))


def floats() -> None:
    point = 0.3 + 0.1j
    for step in range(1, 9000):
        point = (point * point + 0.2j) / abs(point + 1) + step**-0.5
        print(float(repr(point.real)).hex(), f"{point.imag:.12e}", round(point.real, 5))


def codecs() -> None:
    data = (INPUTS / "unicode.txt").read_bytes()
    for encoding in ("utf-16", "utf-32-be", "utf-7", "unicode-escape"):
        text = data.decode().encode(encoding).decode(encoding)
        print(len(text.encode()), text.count("\u0431"), max(text[:50_000].swapcase()).encode())


JOBS = (train, trial, integers, floats, codecs)
{job.__name__: job for job in JOBS}[sys.argv[1]]()
