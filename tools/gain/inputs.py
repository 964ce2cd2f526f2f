"""What the programs read. Each `train` file has a `trial` one of another origin or seed."""

import json
import random
import shutil
from collections.abc import Iterable
from pathlib import Path

from tools import debian
from tools.gain.programs import WORKLOADS
from tools.store import kept
from tools.toolchain import ROOT

Json = None | bool | int | float | str | list["Json"] | dict[str, "Json"]
MEGABYTE = 1 << 20


def folder() -> Path:
    return kept("gain/inputs", _fill)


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
