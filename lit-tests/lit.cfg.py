# Configuration of the lit suite. README.md describes its parameters and substitutions.
# mypy: disable-error-code="name-defined"

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import lit.formats  # type: ignore[import-not-found]

SUITE = Path(__file__).resolve().parent
PROJECT = SUITE.parent


def path_parameter(name: str, default: Path) -> Path:
    return Path(lit_config.params.get(name, default)).resolve()


def find_llvm_tools() -> Path:
    if "llvm_bindir" in lit_config.params:
        return Path(lit_config.params["llvm_bindir"]).resolve()
    llvm_config = os.environ.get("LLVM_CONFIG", "llvm-config-22")
    try:
        answer = subprocess.check_output([llvm_config, "--bindir"], text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        lit_config.fatal(f"cannot run {llvm_config} ({error}); set LLVM_CONFIG")
    return Path(answer.strip())


def ask_llvm_config(question: str) -> str:
    return subprocess.check_output([llvm / "llvm-config", question], text=True).strip()


def quote(path: Path) -> str:
    return shlex.quote(str(path))


def script(name: str) -> str:
    return f"{quote(Path(sys.executable))} -S {quote(SUITE / 'tools' / name)}"


def proved(host: str, outcome: str = "success") -> str:
    """The command `host`, made to fail unless the plugin took the passes over."""
    return f"{script('prove_takeover.py')} {outcome} {seconds} %t {host}"


plugin = path_parameter("plugin", PROJECT / "target/release/libsprof.so")
if not plugin.is_file():
    lit_config.fatal(f"{plugin} is missing; run `cargo build --release`")
llvm = find_llvm_tools()
memcheck = lit_config.params.get("memcheck", "0") != "0"
seconds = 900 if memcheck else 60

config.name = "sprof"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".test"]
config.excludes = ["Inputs", "tools"]
config.test_source_root = str(SUITE)
config.test_exec_root = str(path_parameter("output", PROJECT / "target/lit"))
config.environment["PATH"] = os.pathsep.join(
    # conda-forge keeps FileCheck apart from the other tools.
    [str(llvm), str(llvm.parent / "libexec/llvm"), os.environ["PATH"]]
)

version = int(ask_llvm_config("--version").partition(".")[0])
supported = re.findall(r"^llvm(\d+) = ", (PROJECT / "Cargo.toml").read_text(), re.MULTILINE)
config.available_features |= {f"since-{it}" for it in supported if int(it) <= version}
other = next((it for it in supported if int(it) != version and shutil.which(f"opt-{it}")), None)
if other:
    config.available_features.add("other-llvm")
if Path(ask_llvm_config("--libdir"), "liblldELF.a").is_file():
    config.available_features.add("static-libraries")

# A fixed target keeps inline costs and machine code the same on every machine.
TARGET = "x86_64-unknown-linux-gnu"

builtin_opt = quote(llvm / "opt")
builtin_clang = f"{quote(llvm / 'clang')} --target={TARGET} -gline-tables-only"
builtin_lld = f"{quote(llvm / 'ld.lld')} -shared"

opt = f"{builtin_opt} -load-pass-plugin={quote(plugin)} -debug-pass-manager"
if memcheck:
    opt = f"valgrind --quiet --error-exitcode=99 {opt}"
clang_plugin = f"-fpass-plugin={quote(plugin)}"
if version < 22:
    # clang parses -mllvm before it loads pass plugins, but after it loads its own.
    clang_plugin += f" -fplugin={quote(plugin)}"
clang = f"{builtin_clang} {clang_plugin} -Xclang -fdebug-pass-manager"
parallel_lld = f"{builtin_lld} --load-pass-plugin={quote(plugin)}"
# The pass traces of several threads would be mixed up.
lld = f"{parallel_lld} --thinlto-jobs=1 --lto-debug-pass-manager"

LOADER = "-S -passes=sample-profile -sample-profile-file"
PROBE_LOADER = "-S -passes=pseudo-probe,sample-profile -sample-profile-file"
PIPELINE = "-S -pgo-kind=pgo-sample-use-pipeline -profile-file"

# No pass runs here: the profile's name only gives each function "use-sample-profile".
FRONT_END = (
    f"{quote(llvm / 'clang')} -cc1 -triple {TARGET} -emit-llvm -O1 -disable-llvm-passes"
    " -disable-lifetime-markers -relaxed-aliasing -fprofile-sample-use=unread"
    " -debug-info-kind=line-tables-only -fdebug-info-for-profiling"
)

SUBSTITUTIONS = {
    "split": "rm -rf %t && split-file %s %t && cd %t",
    "scratch": "rm -rf %t && mkdir %t && cd %t",
    "inputs": quote(SUITE / "Inputs"),
    "project": quote(PROJECT),
    "native": f"--target={ask_llvm_config('--host-target')}",
    "llvm-version": str(version),
    "other-version": str(other),
    "plugin": quote(plugin),
    "with-plugin": clang_plugin,
    "sprofile": quote(plugin.with_name("sprofile")),
    "python": quote(Path(sys.executable)),
    "emit-ir": FRONT_END,
    "check": f"{script('readable_ir.py')} %s | FileCheck %s",
    "opt": proved(opt),
    "annotate": f"{proved(opt)} {LOADER}",
    "annotate-probes": f"{proved(opt)} {PROBE_LOADER}",
    "pipeline": f"{proved(opt)} {PIPELINE}",
    "refuse": f"{proved(opt, 'error')} {LOADER}",
    "idle-opt": proved(opt, "idle"),
    "clang": proved(clang),
    "failing-clang": proved(clang, "error"),
    "lld": proved(lld),
    "failing-lld": proved(lld, "error"),
    "parallel-lld": proved(parallel_lld),
    "prove": proved(""),
    "builtin-opt": builtin_opt,
    "builtin-clang": builtin_clang,
    "builtin-lld": builtin_lld,
}
config.substitutions += [(rf"%{name}(?![\w-])", command) for name, command in SUBSTITUTIONS.items()]
