"""Links `opt` and `ld.lld` from LLVM's static libraries, into the current folder.

Like the programs of LLVM's release archives, each exports all of LLVM that it uses, and has none
of the rest.
"""

import re
import subprocess
from pathlib import Path

OPT = """\
#include "llvm/ADT/ArrayRef.h"
#include <functional>
namespace llvm { class PassBuilder; }
using Callbacks = llvm::ArrayRef<std::function<void(llvm::PassBuilder &)>>;
extern "C" int optMain(int, char **, Callbacks);
int main(int Count, char **Words) { return optMain(Count, Words, {}); }
"""
LLD = """\
#include "lld/Common/Driver.h"
LLD_HAS_DRIVER(elf)
int main(int Count, const char **Words) {
  return lld::lldMain({Words, Words + Count}, llvm::outs(), llvm::errs(),
                      {{lld::Gnu, &lld::elf::link}}).retCode;
}
"""
# Debian's libraries refer to Polly, which it packages apart. This stands in for its entry point.
NO_POLLY = """\
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif
llvm::PassPluginLibraryInfo getPollyPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "", "", [](llvm::PassBuilder &) {}};
}
"""


def llvm_config(*questions: str) -> list[str]:
    return subprocess.check_output(["llvm-config", *questions], text=True).split()


def own_system(folder: str) -> list[str]:
    """Debian's libraries need the glibc that they came with, if they were unpacked elsewhere."""
    if not (unpacked := re.fullmatch(r"(.+)/usr/lib/llvm-\d+/lib", folder)):
        return []
    system = f"{unpacked[1]}/usr/lib/x86_64-linux-gnu"
    loading = f"--dynamic-linker={system}/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,{system}"
    return [f"--sysroot={unpacked[1]}", f"-Wl,{loading}"]


def link(program: str, source: str) -> None:
    (folder,) = llvm_config("--libdir")
    libraries = [*Path(folder).glob("libLLVM*.a"), *Path(folder).glob("liblld*.a")]
    command = ["clang++", *llvm_config("--cxxflags"), "-fuse-ld=lld", "-rdynamic", "-o", program]
    command += [*own_system(folder), f"-L{folder}", f"-Wl,-rpath,{folder}", "-xc++", "-", "-xnone"]
    command += [*map(str, sorted(libraries)), "-lz", "-lzstd"]
    subprocess.run(command, input=source + NO_POLLY, text=True, check=True)


if __name__ == "__main__":
    link("opt", OPT)
    link("ld.lld", LLD)
