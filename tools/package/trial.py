"""Install the files in dist/ into a fresh Debian without LLVM, and optimize real programs there.

This needs root, for debootstrap and chroot.
"""

import os
import shlex
import shutil
import tempfile
import time
from pathlib import Path

from tools import debian, toolchain
from tools.corpus import profiled, sources
from tools.package.archives import VERSION
from tools.toolchain import ROOT, Skipped, ToolError, run

SUITE = "trixie"
"""The first whose plain `clang` is a supported one."""
CRATE = "crate zopfli 0.8.4"
LUA = profiled.find_subjects()["lua.line"]

# The mounts exist only in the command's own namespace, so deleting the root cannot reach them.
ENTER = """\
mount -t proc proc "$1/proc" && mount --rbind /dev "$1/dev" && mount --bind -o ro "$2" "$1/rust" &&
exec chroot "$1" /usr/bin/env -i HOME=/root "PATH=$3:/rust/bin:/usr/bin:/usr/sbin" bash -ec "$4"
"""
INSTALLATIONS = {
    "/wheel/bin": f"/wheel/bin/pip install --no-index /dist/sprof-{VERSION}-*.whl",
    "/opt/my tools/bin": f"tar -xf /dist/sprof-{VERSION}-*.tar.gz; mv sprof-* '/opt/my tools'",
}
"""For each folder of commands, the script that installs them."""
OPTIMIZE_CRATE = """\
cp -r /crate "$HOME/crate" && cd "$HOME/crate" && cp /lua/lua/lvm.c input
cargo sprof optimize --fail-under 80 -- input
gzip -dc input.gz | cmp - input
rm input.gz && "$(find target/sprof/optimized -name zopfli -type f)" input
gzip -dc input.gz | cmp - input
rm -r "$HOME/crate"
"""
OPTIMIZE_LUA = f"""\
cp -r /lua "$HOME/lua" && cd "$HOME/lua"
sprofile optimize --fail-under 80 --train './interpreter workload.lua 1' \
    --build {shlex.quote(f"cc -O2 {shlex.join(LUA.program.flags)} lua/*.c *.c -lm -o interpreter")}
sprofile inspect --profile default.prof interpreter
./interpreter workload.lua 2
rm -r "$HOME/lua"
"""


def inside(root: Path, script: str, commands: str = "/usr/bin") -> str:
    rust = run(["rustc", "--print=sysroot"]).stdout.strip()
    done = run(["unshare", "--mount", "sh", "-c", ENTER, "sh", root, rust, commands, script])
    return done.stdout


def prepare(root: Path) -> None:
    packages = "--include=gcc,libc6-dev,python3-venv"
    run(["debootstrap", "--variant=minbase", packages, SUITE, root, debian.mirror()])
    (root / "rust").mkdir()
    shutil.copytree(ROOT / "dist", root / "dist")
    crate = root / "crate"
    sources.fetch(CRATE, crate)
    (crate / ".cargo").mkdir(exist_ok=True)
    (crate / ".cargo/config.toml").write_text(run(["cargo", "vendor"], crate).stdout)
    LUA.stage(root / "lua")
    shutil.copy(profiled.EXAMPLES / "workload.lua", root / "lua")
    inside(root, "python3 -m venv /wheel")
    if found := inside(root, "dpkg-query --show | grep -E 'llvm|clang|lld' || true"):
        raise ToolError(f"the root was to have no LLVM, but has {found}")


def main() -> bool:
    if os.geteuid() != 0 or not shutil.which("debootstrap"):
        raise Skipped("this needs root and debootstrap")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "root")
        prepare(root)
        for commands, install in INSTALLATIONS.items():
            start = time.monotonic()
            inside(root, install)
            print(f"{commands}: installed in {time.monotonic() - start:.1f} s", flush=True)
            print(inside(root, OPTIMIZE_CRATE, commands), flush=True)
        inside(root, "apt-get install --yes --no-install-recommends clang")
        for commands in INSTALLATIONS:
            print(f"{commands}, with clang:\n{inside(root, OPTIMIZE_LUA, commands)}", flush=True)
    return True


if __name__ == "__main__":
    toolchain.exit_with(main)
