"""What one run of a compiler left behind, and whether two runs agree."""

import difflib
import itertools
import re
from dataclasses import dataclass

MAX_DIFF_LINES = 24


@dataclass(frozen=True)
class Outcome:
    status: int
    messages: str
    files: dict[str, bytes]

    def first_error(self) -> str | None:
        error = re.search(r"^.*\berror: .*$", self.messages, re.MULTILINE)
        return error[0] if error else None


def difference(built_in: Outcome, plugin: Outcome) -> str | None:
    """Describe the first disagreement.

    Of an error, only LLVM's first line has to reappear, since the plugin adds cause and remedy.
    """
    if built_in.status != plugin.status:
        return f"exit status {built_in.status} became {plugin.status}\n{plugin.messages[-600:]}"
    if error := built_in.first_error():
        return None if error in plugin.messages else f"missing: {error}"
    if built_in.messages != plugin.messages:
        return _diff("messages", built_in.messages, plugin.messages)
    if unpaired := built_in.files.keys() ^ plugin.files.keys():
        return f"only one run wrote {', '.join(sorted(unpaired))}"
    for name, old in built_in.files.items():
        if old != (new := plugin.files[name]):
            return _diff(name, old.decode(errors="replace"), new.decode(errors="replace"))
    return None


def _diff(name: str, old: str, new: str) -> str:
    if "\0" in old:
        return f"{name} differs"
    rows = difflib.unified_diff(
        old.split("\n"), new.split("\n"), f"built-in {name}", f"plugin {name}", n=0, lineterm=""
    )
    return "\n".join(itertools.islice(rows, MAX_DIFF_LINES)) or f"{name} differs"
