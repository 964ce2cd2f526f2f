"""Write a wheel, a tar archive and an archive for cargo binstall to dist/.

Each has a plugin for every version of LLVM, and runs on x86-64 Linux with glibc 2.28 or newer.
The toolchains come from conda-forge and Debian, into target/kept.
"""

import argparse
import hashlib
import json
import shutil
import tempfile
from pathlib import Path

from tools import hosts, toolchain
from tools.package import archives, build, runtimes
from tools.toolchain import ROOT, ToolError, run

DIST = ROOT / "dist"


def install(built: Path, scratch: Path) -> Path:
    """Return a prefix with all that `cmake --install` gives."""
    tree, prefix = scratch / "build", scratch / "prefix"
    run(["cmake", "-S", ROOT, "-B", tree, f"-DPREBUILT={built}"])
    run(["cmake", "--build", tree])
    run(["cmake", "--install", tree, "--prefix", prefix])
    (prefix / "share/doc/sprof/third-party-licenses").write_text(licenses_of_crates())
    return prefix


def licenses_of_crates() -> str:
    """Most of the crates that are linked in require their notices in every copy."""
    query = ["--format-version=1", "--all-features", "--filter-platform=x86_64-unknown-linux-gnu"]
    crates = json.loads(run(["cargo", "metadata", "--locked", *query], ROOT).stdout)["packages"]
    notices = []
    for crate in filter(lambda crate: crate["source"], crates):
        notices.append(f"======== {crate['name']} {crate['version']}: {crate['license']}\n")
        files = sorted(Path(crate["manifest_path"]).parent.glob("LICEN[CS]E*"))
        notices += [file.read_text(errors="replace") for file in files if file.is_file()]
    return "\n".join(notices)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tag", help="refuse to go on unless this is vVERSION, of Cargo.toml")
    args = parser.parse_args()
    if args.tag not in (None, f"v{archives.VERSION}"):
        raise ToolError(f"the tag is {args.tag}, but Cargo.toml has version {archives.VERSION}")

    shutil.rmtree(build.BUILT, ignore_errors=True)
    build.commands()
    for version in reversed(hosts.VERSIONS):
        build.plugin(version)
    if faults := [
        fault for file in sorted(build.BUILT.iterdir()) for fault in runtimes.faults(file)
    ]:
        raise ToolError("\n  ".join(["the package would not run on old systems:", *faults]))

    DIST.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DIST) as scratch:
        prefix = install(build.BUILT, Path(scratch))
        writers = archives.wheel, archives.tar, archives.for_binstall
        written = [write(prefix, Path(scratch)) for write in writers]
        files = [file.replace(DIST / file.name) for file in written]
    sums = (f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files)
    (DIST / "SHA256SUMS").write_text("".join(sums))
    for file in files:
        print(f"{file.stat().st_size / 1e6:5.1f} MB  {file.relative_to(ROOT)}")
    return True


if __name__ == "__main__":
    toolchain.exit_with(main)
