"""Generates pictures and sounds: smooth shapes with a little noise, as in real ones."""

import math
import random
import struct
import wave
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Pixels:
    """A format, in the numbers of a PNG header."""

    depth: int
    colour_type: int
    size: int
    """In bytes."""


RGB, RGBA, GREY_16 = Pixels(8, 2, 3), Pixels(8, 6, 4), Pixels(16, 0, 2)
SUB, UP, PAETH = 1, 2, 4


def _paeth(left: int, above: int, corner: int) -> int:
    return min((left, above, corner), key=lambda it: abs(left + above - corner - it))


_PREDICTORS: dict[int, Callable[[int, int, int], int]] = {
    SUB: lambda left, above, corner: left,
    UP: lambda left, above, corner: above,
    PAETH: _paeth,
}


def fill(inputs: Path) -> None:
    pictures = {
        "train": (RGB, PAETH, _picture(RGB, 480, seed=1)),
        "trial": (RGB, PAETH, _picture(RGB, 400, seed=2)),
        "small": (RGB, PAETH, _picture(RGB, 128, seed=3)),
        "tiny": (RGB, PAETH, _picture(RGB, 14, seed=7)),
        "up": (RGB, UP, _picture(RGB, 400, seed=4)),
        "grey-16": (GREY_16, SUB, _picture(GREY_16, 400, seed=5)),
        "few-colours": (RGBA, UP, _picture(RGBA, 400, seed=6, step=64)),
    }
    for name, picture in pictures.items():
        (inputs / f"{name}.png").write_bytes(_png(*picture))
    _write_sound(inputs / "train.wav", channels=2, width=2, seconds=6, pitch=220)
    _write_sound(inputs / "trial.wav", channels=2, width=2, seconds=4, pitch=330)
    _write_sound(inputs / "mono.wav", channels=1, width=1, seconds=6, pitch=150)
    _write_sound(inputs / "surround.wav", channels=6, width=3, seconds=1, pitch=440)


def _picture(pixels: Pixels, side: int, seed: int, step: int = 1) -> list[bytes]:
    """The rows of a square whose bytes are multiples of `step`."""
    dice = random.Random(seed)
    slopes = [(dice.uniform(0.005, 0.03), dice.uniform(0.005, 0.03)) for _ in range(pixels.size)]

    def row(y: int) -> Iterator[int]:
        for x in range(side):
            noise = 4 * dice.random() if (x // 32 + y // 32) % 4 == 0 else 0
            for across, down in slopes:
                shade = 125 + 120 * math.sin(across * x) * math.cos(down * y) + noise
                yield int(shade) // step * step

    return [bytes(row(y)) for y in range(side)]


def _png(pixels: Pixels, row_filter: int, rows: Sequence[bytes]) -> bytes:
    margin, data = bytes(pixels.size), bytearray()
    for row, above in zip(rows, [bytes(len(rows[0])), *rows], strict=False):
        guesses = map(_PREDICTORS[row_filter], margin + row, above, margin + above)
        data.append(row_filter)
        data.extend((byte - guess) % 256 for byte, guess in zip(row, guesses, strict=True))
    header = struct.pack(">IIBB3x", len(rows), len(rows), pixels.depth, pixels.colour_type)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(data), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )


def _write_sound(path: Path, channels: int, width: int, seconds: int, pitch: int) -> None:
    """A chord that is struck twice a second. `width` is the size of a sample in bytes."""
    rate, dice, data = 44100, random.Random(pitch), bytearray()
    peak = 1 << 8 * width - 1
    # In this format, only samples of one byte are unsigned.
    silence = peak if width == 1 else 0
    for time in (frame / rate for frame in range(seconds * rate)):
        for channel in range(channels):
            tone = math.sin(math.tau * pitch * (1 + channel / 4) * time) + dice.random() / 10
            sample = silence + int(0.8 * peak * tone * math.exp(-6 * (time % 0.5)))
            data += sample.to_bytes(width, "little", signed=not silence)
    with wave.open(str(path), "wb") as sound:
        sound.setparams((channels, width, rate, 0, "NONE", ""))
        sound.writeframes(data)
