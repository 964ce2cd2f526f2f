"""`scripts/compare`: checks of the plugin against LLVM's own passes, and against plain builds."""

from tools import commands, toolchain
from tools.compare import answers, generated, llvm_tests, loop, real, reports, rustc

COMMANDS = {
    "generated": generated,
    "real": real,
    "llvm-tests": llvm_tests,
    "rustc": rustc,
    "answers": answers,
    "reports": reports,
    "loop": loop,
}
toolchain.exit_with(lambda: commands.dispatch("scripts/compare", COMMANDS))
