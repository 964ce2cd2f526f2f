"""Fetch sources and packages from Debian, without touching the machine's own package lists."""

import tarfile
import tempfile
from pathlib import Path

from tools.store import kept
from tools.toolchain import ToolError, run

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirror(suite: str = "") -> str:
    """Return the address of the suite's archive in the machine's apt configuration."""
    label = "Label: Debian-Security" if suite.endswith("-security") else "Label: Debian"
    query = ["apt-get", "indextargets", "--format=$(REPO_URI)", "Origin: Debian", label]
    if addresses := run(query).stdout.split():
        return addresses[0]
    raise ToolError("apt knows no mirror of Debian; add one to its sources, and run apt-get update")


def _apt_get(state: Path) -> list[str]:
    settings = {
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": "/dev/null",
        "Dir::State::Lists": state / "lists",
        "Dir::Cache": state,
    }
    return ["apt-get", *(f"-o{name}={value}" for name, value in settings.items())]


def _package_lists(suite: str) -> Path:
    def fill(state: Path) -> None:
        (state / "lists/partial").mkdir(parents=True)
        entry = f"[signed-by={_KEYRING}] {mirror(suite)} {suite} main"
        (state / "sources.list").write_text(f"deb {entry}\ndeb-src {entry}\n")
        run([*_apt_get(state), "update", "--error-on=any"])

    return kept(f"sources/{suite}", fill)


def unpack(package: str, version: str, suite: str, destination: Path) -> None:
    """Make `destination` the upstream tree of `version`, which must be the one in `suite`."""

    def download(folder: Path) -> None:
        run([*_apt_get(_package_lists(suite)), "source", "--download-only", package], folder)

    downloads = kept(f"sources/{package}-{version}-{suite}", download)
    files = downloads.glob(f"{package}_{version}*.orig.tar.*")
    archive = next((file for file in files if file.suffix != ".asc"), None)
    if archive is None:
        raise ToolError(f"Debian {suite} no longer has {package} {version}")
    with tarfile.open(archive) as tar:
        tar.extractall(destination.parent, filter="data")
        top = Path(tar.getnames()[0]).parts[0]
    (destination.parent / top).rename(destination)


def package_files(package: str, version: str, suite: str) -> Path:
    """Return the root of the files of a binary package."""

    def download(folder: Path) -> None:
        run([*_apt_get(_package_lists(suite)), "download", f"{package}={version}"], folder)
        archive = next(folder.glob("*.deb"))
        run(["dpkg-deb", "--extract", archive, folder])
        archive.unlink()

    return kept(f"sources/{package}", download)


def unpack_with_dependencies(packages: list[str], suite: str, root: Path) -> None:
    """Put the files of the newest `packages` under `root`, with all that they need."""
    apt_get = [*_apt_get(_package_lists(suite)), "-oDir::State::status=/dev/null"]
    # A suite that is in development soon drops the versions that kept lists name.
    run([*apt_get, "update", "--error-on=any"])
    with tempfile.TemporaryDirectory() as downloads:
        Path(downloads, "partial").mkdir()
        options = [f"-oDir::Cache::Archives={downloads}", "--download-only", "--yes"]
        run([*apt_get, "install", *options, "--no-install-recommends", *packages])
        for archive in sorted(Path(downloads).glob("*.deb")):
            run(["dpkg-deb", "--extract", archive, root])
