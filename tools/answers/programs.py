"""Generate a program without undefined behaviour, from the scenes in `scenes/`.

A scene starts with `=== name: description` and defines `unsigned @run(int x)`. With
`=== name, with FLAG: description`, clang's defaults let any inlining change its answer, and only
that flag forbids it. Its parts start with `--- role`, and the role decides the file:

| Role | Goes to |
|---|---|
| `shared` | every file, first |
| `caller` | one of the program's two files |
| `callee` | mostly the caller's file, and else the other |
| `override` | the file that lacks the callee |
| `library` | a shared library |

`@` stands for the scene's prefix, `{{a|b}}` for one of the choices and `$N` for a number.
`$BULK` is any amount of code that mixes the bits of `h`, and `$LARGE` more than -O2 inlines.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.differential.dice import Dice

LIBRARY = "library"
_FILES = ("one", "two")
_MAIN = """\
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
static volatile int inputs[] = {{0, 1, 2, 3, 7, 100, -1, -2147483647 - 1, 2147483647, {random}}};
// Each scene has a process of its own, so that a crash hides no other's answer.
static void show(const char *name, unsigned (*run)(int)) {{
  if (fork() == 0) {{
    unsigned h = 0;
    for (unsigned i = 0; i < sizeof inputs / sizeof *inputs; ++i)
      h = h * 31 + run(inputs[i]);
    dprintf(1, "%s %u\\n", name, h);
    _exit(0);
  }}
  wait(NULL);
}}
int main(void) {{
{calls}}}
"""


@dataclass(frozen=True)
class Scene:
    name: str
    needs_cxx: bool
    needed_flag: str
    """What a build must have for the answer to be fixed, if anything."""
    parts: dict[str, str]

    @property
    def prefix(self) -> str:
        """What the name of each of its functions holds."""
        return f"{self.name.replace('-', '_')}_0_"


def _read_scenes(file: str, *, needs_cxx: bool) -> list[Scene]:
    text = (Path(__file__).with_name("scenes") / file).read_text()
    scenes = []
    for scene in re.split(r"(?m)^=== ", text)[1:]:
        heading, *pieces = re.split(r"(?m)^--- (\w+)\n", scene)
        parts = dict(zip(pieces[::2], pieces[1::2], strict=True))
        name, _, flag = heading.partition(":")[0].partition(", with ")
        scenes.append(Scene(name, needs_cxx, flag, parts))
    return scenes


SCENES = (*_read_scenes("c.txt", needs_cxx=False), *_read_scenes("cxx.txt", needs_cxx=True))


@dataclass(frozen=True)
class Program:
    scenes: list[Scene]
    is_cxx: bool
    files: dict[str, str]
    """The text of each, by a name without suffix."""


def _mixing(dice: Dice, steps: int) -> str:
    def step() -> str:
        return f"h = (h ^ h >> {dice.randint(1, 31)}) * {dice.getrandbits(31) | 1}u;"

    return "\n  ".join(step() for _ in range(steps))


def _expand(dice: Dice, scene: Scene, role: str) -> str:
    text = scene.parts.get(role, "").replace("@", scene.prefix)
    text = re.sub(r"\{\{(.*?)\}\}", lambda it: dice.choice(it[1].split("|")), text)
    text = re.sub(r"\$N\b", lambda _: f"{dice.randint(2, 9999)}u", text)
    text = re.sub(r"\$BULK", lambda _: _mixing(dice, dice.choice((0, 2, 30))), text)
    return re.sub(r"\$LARGE", lambda _: _mixing(dice, 40), text)


def _place(dice: Dice, scene: Scene) -> dict[str, str]:
    """Return the file of each role."""
    first, second = dice.sample(_FILES, 2)
    is_apart = "callee" in scene.parts and dice.chance(0.3)
    caller = second if is_apart else first
    return {"callee": first, "caller": caller, "override": second, "library": LIBRARY}


def generate(dice: Dice, scenes: Sequence[Scene], *, is_cxx: bool) -> Program:
    chosen = [scene for scene in scenes if is_cxx or not scene.needs_cxx]
    dice.shuffle(chosen)
    files = dict.fromkeys((*_FILES, LIBRARY), "")
    for scene in chosen:
        shared = _expand(dice, scene, "shared") + f"unsigned {scene.prefix}run(int x);\n"
        places = _place(dice, scene)
        for file in files:
            roles = (role for role, place in places.items() if place == file)
            text = shared + "".join(_expand(dice, scene, role) for role in roles)
            files[file] += f'extern "C" {{\n{text}}}\n' if is_cxx and not scene.needs_cxx else text
    calls = "".join(f'  show("{scene.name}", {scene.prefix}run);\n' for scene in chosen)
    files[_FILES[0]] += _MAIN.format(random=dice.getrandbits(31), calls=calls)
    return Program(chosen, is_cxx, files)
