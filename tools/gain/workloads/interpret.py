"""Has pure-Python parts of the standard library work on real text: `train` or `trial`."""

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


{"train": train, "trial": trial}[sys.argv[1]]()
