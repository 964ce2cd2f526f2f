"""Reads `programs.toml`, which explains the fields, and prepares each program's source."""

import shutil
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tools.corpus import sources
from tools.store import kept
from tools.toolchain import ROOT, ToolError, llvm, run

WORKLOADS = ROOT / "tools/corpus/workloads"
TRAINED = "trained"


def compilers(flags: str = "") -> dict[str, str]:
    return {"CC": f"{llvm('clang')} {flags}".strip(), "CXX": f"{llvm('clang++')} {flags}".strip()}


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    build: str
    binary: str
    group: str = ""
    source: str = ""
    later: Mapping[str, Any] = field(default_factory=dict)
    folders: Mapping[str, str] = field(default_factory=dict)
    driver: str = ""
    crates: Sequence[str] = ()
    prepare: str = ""
    options: Sequence[str] = ()
    train: str = ""
    jobs: Mapping[str, str] = field(default_factory=dict)
    spins_in: str | None = None
    test_source: str = ""
    tests: str = ""

    @property
    def is_rust(self) -> bool:
        return self.build == "cargo"

    def has_own_lto(self) -> bool:
        manifest = tomllib.loads((self.tree() / "Cargo.toml").read_text()) if self.is_rust else {}
        return bool(manifest.get("profile", {}).get("release", {}).get("lto"))

    def later_release(self) -> "Program":
        if not self.later:
            raise ToolError(f"programs.toml names no later release of {self.name}")
        return replace(self, **self.later)

    def tree(self) -> Path:
        """Return the source, ready to be copied and built."""
        driver = self.driver and WORKLOADS / self.driver
        inputs = self.source, self.folders, driver, self.crates, self.prepare
        return kept(f"{self.name}/source", lambda it: self._prepare(it / "tree"), *inputs) / "tree"

    def _prepare(self, tree: Path) -> None:
        if self.source:
            sources.fetch(self.source, tree)
        (tree / "src" if self.is_rust else tree).mkdir(parents=True, exist_ok=True)
        for folder, source in self.folders.items():
            sources.fetch(source, tree / folder)
        if self.driver:
            shutil.copy(WORKLOADS / self.driver, tree / "src/main.rs" if self.is_rust else tree)
        run(["sh", "-ec", self.prepare], tree, compilers())
        if self.is_rust:
            package = ["[package]", f'name = "{self.binary}"', 'edition = "2021"', "[dependencies]"]
            manifest = tree / "Cargo.toml"
            text = manifest.read_text() if self.source else "\n".join([*package, *self.crates])
            # The symbols stay, so that valgrind can name the functions.
            manifest.write_text(text.replace('strip = "symbols"', "") + "\n[workspace]\n")
            run(["cargo", "fetch"], tree)


_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
PROGRAMS = {name: Program(name, **table) for name, table in _TABLES.items()}
