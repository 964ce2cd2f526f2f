"""What the tables have in common. A row is printed as soon as it is known."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean

from tools.gain.builds import Builder
from tools.gain.programs import GROUPS


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|", flush=True)


def change(ratios: Iterable[float]) -> str:
    return f"{geometric_mean(ratios) - 1:+.1%}"


def groups(builders: Sequence[Builder]) -> dict[str, list[Builder]]:
    """The sets of programs that get a mean. A group that is there in part is named so."""
    found = {}
    for name, programs in GROUPS.items():
        if group := [it for it in builders if it.program in programs]:
            found[name if len(group) == len(programs) else f"{len(group)} of {name}"] = group
    return found | {"all": list(builders)} if len(found) > 1 else found
