"""What the LLVM under test accepts, where the supported ones differ."""

import functools
import tempfile
from pathlib import Path

from tools.toolchain import ToolError, llvm, llvm_version, run

SINCE = {
    "load-func-profile-for-cg-matching": 20,
    "!Flat": 20,
    "split-layout": 20,
    "fatlto-pre-link": 21,
    "vtables": 22,
    "extbinary-write-vtable-type-prof": 22,
    "salvage-unused-profile-max-functions": 23,
    "sample-profile-format-version": 23,
}
UNTIL = {"Os": 22, "Oz": 22}

_INDIRECT_CALL = """\
define void @f(ptr %p) "use-sample-profile" !dbg !2 {
  call void %p(), !dbg !3
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!4}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 1, unit: !0, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition)
!3 = !DILocation(line: 2, scope: !2)
!4 = !{i32 2, !"Debug Info Version", i32 3}
"""  # noqa: E501


def has(feature: str) -> bool:
    """`feature` is an option, a pipeline, a level or a part of the text format."""
    name = feature.lstrip("-").partition("=")[0].partition("<")[0]
    return SINCE.get(name, 0) <= llvm_version() <= UNTIL.get(name, llvm_version())


def spelling_of(module: str) -> str:
    """Before LLVM 22, two intrinsics had other signatures, and unknown weights no origin."""
    if llvm_version() >= 22:
        return module
    # Still older versions take them for metadata of an unknown kind, which needs an operand.
    if llvm_version() == 21:
        module = module.replace('!"unknown", !"generator"', '!"unknown"')
    module = module.replace("@llvm.lifetime.start.p0(", "@llvm.lifetime.start.p0(i64 4, ")
    return module.replace("call void @llvm.coro.end", "%ended = call i1 @llvm.coro.end")


@functools.cache
def replays_indirect_calls() -> bool:
    """Replay follows a null pointer there, which only some builds of LLVM survive."""
    files = {
        "a.ll": _INDIRECT_CALL,
        "a.prof": "f:1:1\n 1: 1\n",
        "a.replay": "a.c:2:0: 'g' inlined into 'f' at callsite f:1:0;\n",
    }
    command = [llvm("opt"), "a.ll", "-disable-output", "-passes=sample-profile"]
    command += ["-sample-profile-file=a.prof", "-sample-profile-inline-replay=a.replay"]
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        try:
            run(command, Path(folder), {"LLVM_DISABLE_SYMBOLIZATION": "1"})
        except ToolError:
            return False
    return True
