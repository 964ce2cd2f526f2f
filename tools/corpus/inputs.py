"""What the programs read. Each `train` file has a `trial` one of another origin or seed."""

import functools
import json
import math
import random
import shutil
from collections.abc import Iterable
from pathlib import Path

from tools import debian
from tools.corpus import media
from tools.corpus.programs import WORKLOADS
from tools.store import kept
from tools.toolchain import ROOT

Json = None | bool | int | float | str | list["Json"] | dict[str, "Json"]
MEGABYTE = 1 << 20

_TABLE = """\
| {word} | ~~{n}~~ |
|:--|--:|
| $x^{n}$ | "{word}"[^{n}] |

- [x] {word}... -- [[{word}]]

[^{n}]: {word}

"""
_ANCHORS = """\
# The entry of {word}.
- &a{n} !entry
  ? [{word}, {n}]
  : !!str 'it''s {word}'
  kept: |+
    {word} on a line
      and {n} on the next
  folded: >-
    {word} goes
    on here
- *a{n}
"""


@functools.cache
def folder() -> Path:
    recipes = Path(__file__), Path(media.__file__), *sorted(WORKLOADS.glob("*.*"))
    return kept("inputs", _fill, *recipes)


def _fill(inputs: Path) -> None:
    shutil.copytree(WORKLOADS, inputs, dirs_exist_ok=True)
    shutil.copy(ROOT / "examples/lua/workload.lua", inputs)
    cmark, python, zstd = (inputs / name for name in ("cmark", "python", "zstd"))
    debian.unpack("cmark", "0.30.2", "bookworm", cmark)
    debian.unpack("python3.11", "3.11.2", "bookworm", python)
    debian.unpack("libzstd", "1.5.4", "bookworm", zstd)

    _join(inputs / "train.md", [cmark / "test/spec.txt", *cmark.glob("**/*.md")], 4 * MEGABYTE)
    _join(inputs / "trial.md", zstd.glob("**/*.md"), 4 * MEGABYTE)
    _join(inputs / "train.txt", python.glob("Lib/**/*.py"), 8 * MEGABYTE)
    _join(inputs / "trial.txt", zstd.glob("lib/**/*.[ch]"), MEGABYTE)
    words = sorted({word for word in (python / "README.rst").read_text().split() if word.isalpha()})
    for name, seed, records in (("train", 1, 3000), ("trial", 2, 1000)):
        dice = random.Random(seed)
        values = [_value(dice, words, 4) for _ in range(records)]
        (inputs / f"{name}.json").write_text(json.dumps(values, indent=seed))
        (inputs / f"{name}.yaml").write_text(_yaml(values[: records // seed**3], "") + "\n")
    _join(inputs / "short.md", [inputs / "trial.md"], MEGABYTE // 2)
    _fill_unusual_text(inputs, words)
    media.fill(inputs)
    shapes = {"train": (3, 30_000), "trial": (3, 5000), "plane": (2, 4000), "five": (5, 150)}
    for name, (dimensions, count) in shapes.items():
        (inputs / f"{name}.points").write_text(_points(dimensions, count))


def _points(dimensions: int, count: int) -> str:
    """In Qhull's format. In space they lie on a sphere, so that each is a corner of the hull."""
    dice, lines = random.Random(count), [f"{dimensions} {count}"]
    for _ in range(count):
        point = [dice.gauss() for _ in range(dimensions)]
        radius = math.hypot(*point) if dimensions > 2 else 1
        lines.append(" ".join(f"{it / radius:.9f}" for it in point))
    return "\n".join(lines) + "\n"


def _fill_unusual_text(inputs: Path, words: list[str]) -> None:
    """These files have syntax and alphabets that are rare or absent in the training."""
    dice = random.Random(3)
    starts = (0xE0, 0x3B1, 0x430, 0x4E00, 0x1F600)
    foreign = [
        "".join(chr(start + dice.randrange(20)) for _ in range(40))
        for start in dice.choices(starts, k=6000)
    ]
    floats = [dice.random() * 10.0 ** dice.randint(-30, 30) for _ in range(20_000)]
    picks = list(enumerate(dice.choices(words, k=8000)))
    texts = {
        "unicode.txt": "\n\n".join(foreign * 2),
        "escapes.json": json.dumps(foreign[:3000]),
        "floats.json": json.dumps(floats),
        "repetitive.txt": " ".join(words[:20]) * 600,
        "words.txt": "\n".join(word for word in words if len(word) > 4),
        "tables.md": "".join(_TABLE.format(n=n, word=word) for n, word in picks),
        "anchors.yaml": "".join(_ANCHORS.format(n=n, word=word) for n, word in picks[:300]),
    }
    for name, text in texts.items():
        (inputs / name).write_text(text, "utf-8")
    (inputs / "utf-16.yaml").write_text("".join(f"- {it}\n" for it in foreign[:700]), "utf-16")
    (inputs / "utf-16.txt").write_text(texts["unicode.txt"] * 5, "utf-16")


def _join(output: Path, files: Iterable[Path], size: int) -> None:
    text = b"\n".join(file.read_bytes() for file in sorted(files))
    text = (text * (size // len(text) + 1))[:size]
    output.write_bytes(text[: text.rindex(b"\n") + 1])


def _value(dice: random.Random, words: list[str], depth: int) -> Json:
    if depth and dice.random() < 0.25 * depth:
        items = [_value(dice, words, depth - 1) for _ in range(dice.randint(1, 5))]
        return items if dice.random() < 0.3 else {dice.choice(words): item for item in items}
    sentence = " ".join(dice.choices(words, k=dice.randint(1, 6)))
    number = dice.choice([dice.randrange(10**6), round(dice.uniform(-99, 99), 3)])
    scalars: list[Json] = [sentence, sentence, number, number, f'"{sentence}"\n', True, None]
    return dice.choice(scalars)


def _yaml(value: Json, indent: str) -> str:
    deeper = f"{indent}  "
    if isinstance(value, dict):
        return "".join(f"\n{indent}{key}: {_yaml(item, deeper)}" for key, item in value.items())
    if isinstance(value, list) and len(value) > 2:
        return "".join(f"\n{indent}- {_yaml(item, deeper)}" for item in value)
    return value if isinstance(value, str) and '"' not in value else json.dumps(value)
