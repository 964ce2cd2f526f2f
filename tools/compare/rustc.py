"""Check that rustc gives the same object with the plugin as without it."""

import re
import tempfile
from argparse import Namespace
from pathlib import Path

from tools import takeover, toolchain

SOURCE = """\
#[no_mangle]
pub fn step(n: u64) -> u64 {
    if n % 2 == 0 {
        std::hint::black_box(n / 2)
    } else {
        3 * n + 1
    }
}

#[no_mangle]
pub fn steps(mut n: u64) -> u32 {
    let mut count = 0;
    while n > 1 {
        n = step(n);
        count += 1;
    }
    count
}
"""
PROFILE = """\
steps:40100:100
 2: 10100
 4: 10000
 6: 100
 3: step:20000
  1: 10000
  2: 100
  4: 9900
"""


def compile_object(folder: Path, options: list[str]) -> tuple[bytes, str]:
    """Return the object and the log."""
    rustc = ["rustc", "collatz.rs", "--crate-type=lib", "--emit=obj", "-O", "-Cdebuginfo=1"]
    environment = takeover.LOGGING | {"RUSTC_BOOTSTRAP": "1"}
    log = toolchain.run([*rustc, "-Ccodegen-units=1", *options], folder, environment).stderr
    return (folder / "collatz.o").read_bytes(), log


def main(args: Namespace) -> bool:
    version = re.findall(r"LLVM version: (\d+)", toolchain.run(["rustc", "-vV"]).stdout)
    if version != [str(wanted := toolchain.llvm_version())]:
        raise toolchain.Skipped(f"only a rustc that is built on LLVM {wanted} can be a host")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "collatz.rs").write_text(SOURCE)
        (folder / "collatz.prof").write_text(PROFILE)
        use_profile = "-Zprofile-sample-use=collatz.prof"
        plain, _ = compile_object(folder, [])
        built_in, _ = compile_object(folder, [use_profile])
        exact = "-Cllvm-args=-sample-profile-file=sprof:mode=exact"
        ours, log = compile_object(folder, [use_profile, f"-Zllvm-plugins={args.plugin}", exact])
    if built_in == plain:
        raise toolchain.ToolError("the profile has no effect, so the comparison shows nothing")
    if not takeover.loader_runs(log):
        raise toolchain.ToolError("the plugin's loader did not run in rustc")
    print(f"rustc's object {'is identical' if ours == built_in else 'differs'} with the plugin")
    return ours == built_in
