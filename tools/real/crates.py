"""Fetch third-party C sources that are published as crates."""

import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tools.toolchain import TARGET, run

MANIFEST = """\
[package]
name = "sources"
edition = "2021"

[lib]
path = "unused.rs"

[dependencies]
{name} = {{ version = "={version}", default-features = false }}

[workspace]
"""


@dataclass(frozen=True)
class CrateFolder:
    crate: str
    version: str
    folder: str

    def fetch(self) -> Path:
        """Return a copy of the folder, which later calls reuse."""
        cached = TARGET / "sources" / f"{self.crate}-{self.version}"
        if cached.is_dir():
            return cached
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cached.parent) as name:
            scratch = Path(name)
            manifest = MANIFEST.format(name=self.crate, version=self.version)
            (scratch / "Cargo.toml").write_text(manifest)
            metadata = json.loads(run(["cargo", "metadata", "--format-version=1"], scratch).stdout)
            package = next(p for p in metadata["packages"] if p["name"] == self.crate)
            shutil.copytree(Path(package["manifest_path"]).parent / self.folder, scratch / "copy")
            (scratch / "copy").rename(cached)
        return cached
