"""The loaders that are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.quality.cache import file_digest

NAMES = ("built-in", "salvage", "improved")


@dataclass(frozen=True)
class Loader:
    name: str
    options: tuple[str, ...] = ()
    plugin: Path | None = None

    @property
    def identity(self) -> object:
        return self.options, self.plugin and file_digest(self.plugin)


def select(names: Sequence[str], plugin: Path, plugin_options: Sequence[str]) -> list[Loader]:
    loaders = (
        Loader("built-in"),
        Loader("salvage", ("-salvage-stale-profile", "-salvage-unused-profile")),
        Loader("improved", ("-sprof-mode=improved", *plugin_options), plugin),
    )
    return [loader for loader in loaders if loader.name in names]
