"""How each program is run."""

from pathlib import Path

from tools.real.programs import Subject
from tools.toolchain import ToolError

TRAINING_SEED = 1
TRIAL_SEED = 2

_SCRIPTS = {"lua": "workload.lua", "sqlite": "workload.sql"}


def script(subject: Subject) -> Path | None:
    """The file that the program's driver runs, if it takes one."""
    if not (name := _SCRIPTS.get(subject.program.name)):
        return None
    if not (path := subject.profile.with_name(name)).is_file():
        raise ToolError(f"{subject.profile} needs {name} beside it")
    return path.resolve()


def command(subject: Subject, binary: Path, seed: int) -> list[str]:
    return [str(word) for word in (binary, script(subject), seed) if word is not None]
