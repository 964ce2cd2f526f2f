"""Build and record a program, and keep each of its modules as the loader would be given it."""

import re
from dataclasses import replace
from pathlib import Path

from tools.corpus.builds import Build, with_flags
from tools.corpus.profiled import LINE_FLAGS
from tools.corpus.programs import Program
from tools.store import kept
from tools.toolchain import llvm, run

# Both compilers then leave the bitcode of each module as their front end made it.
_CLANG_FLAGS = f"{' '.join(LINE_FLAGS)} -w -save-temps"
_RUSTC_FLAGS = "-Csave-temps -Cdebuginfo=limited -Zdebug-info-for-profiling --cap-lints=allow"
_CARGO = {
    "RUSTC_BOOTSTRAP": "1",
    "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "1",
    "CARGO_PROFILE_RELEASE_STRIP": "none",
}
# What `clang -O2 -fprofile-sample-use -mllvm -print-pipeline-passes` shows before the loader.
_EARLY_PASSES = (
    "function(add-discriminators),inferattrs,coro-early,"
    "function(lower-expect,simplifycfg,sroa<modify-cfg>,early-cse)"
)


def build(program: Program, mangling: str) -> Build:
    rustc = f"{_RUSTC_FLAGS} -Zunstable-options -Csymbol-mangling-version={mangling}"
    step = with_flags(program, _CLANG_FLAGS, rustc)
    step = replace(step, env={**step.env, **_CARGO}, keeps_debug_info=True)

    def fill(folder: Path) -> None:
        Build(program, folder / "tree").compile(step)
        pattern = "tree/target/*/release/deps/*.no-opt.bc" if program.is_rust else "tree/**/*.bc"
        for bitcode in folder.glob(pattern):
            ir = run([llvm("llvm-dis"), bitcode, "-o", "-"]).stdout
            # A compile with a profile marks the functions so.
            ir = re.sub(r"(?m)^attributes #\d+ = \{", r'\g<0> "use-sample-profile"', ir)
            module = folder / f"{bitcode.name.partition('.')[0]}.bc"
            run([llvm("opt"), f"-passes={_EARLY_PASSES}", "-o", module], stdin=ir)

    return Build(program, kept(f"{program.name}/modules", fill, str(program.tree()), step) / "tree")


def modules(build: Build) -> list[Path]:
    return sorted(build.tree.parent.glob("*.bc"))


def record(build: Build, sprofile: Path) -> Path:
    """Return a line-based profile, which is recorded once for each build of `sprofile`."""

    def fill(folder: Path) -> None:
        training = build.script("train", build.program.train)
        options = f"--binary={build.binary}", "--slowdown=4", f"--output={folder}/line.prof"
        run([sprofile, "record", *options, "--", "sh", training], timeout=600)

    return kept(f"{build.program.name}/lines", fill, str(build.tree), sprofile) / "line.prof"
