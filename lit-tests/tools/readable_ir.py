"""Rewrites textual IR so that profile data stands on the line that it describes.

usage: readable_ir.py TEST < IR

    define void @f() count(1001) imports(g, h) {
      probe(f:1, 50%)
      call void %0() probe(2, 100%) targets(90: g=promoted, h=90)
      br i1 %c, label %a, label %b weights(991, 11)

A GUID that is the hash of a word in the file TEST is shown as that word. Debug
locations, attribute references and !guid are dropped; all other text passes through.
"""

import hashlib
import re
import sys
from pathlib import Path

U32 = 1 << 32
U64 = 1 << 64

NODE = re.compile(r"^!(\d+) = (.*)$", re.MULTILINE)
PROFILE = re.compile(r",? !prof !(\d+)")
LOCATION = re.compile(r",? !dbg !(\d+)")
BLOCK_PROBE = re.compile(
    r"call void @llvm\.pseudoprobe\(i64 (-?\d+), i64 (\d+), i32 \d+, i64 (-?\d+)\)"
)
NOISE = re.compile(r" (?:dso_local|noundef|local_unnamed_addr|#\d+|!guid !\d+)\b")


def guid(name: str) -> int:
    digest = hashlib.md5(name.encode(), usedforsecurity=False).digest()
    return int.from_bytes(digest[:8], "little")


class Rewriter:
    def __init__(self, ir: str, test: str) -> None:
        self.nodes: dict[str, str] = dict(NODE.findall(ir))
        self.names: dict[int, str] = {guid(word): word for word in re.findall(r"[\w.]+", test)}

    def name(self, number: int) -> str:
        return self.names.get(number % U64, str(number % U64))

    def profile(self, attachment: re.Match[str]) -> str:
        node = self.nodes[attachment[1]]
        numbers = [int(text) for text in re.findall(r"\bi(?:32|64) (-?\d+)", node)]
        if "function_entry_count" in node:
            imports = ", ".join(sorted(map(self.name, numbers[1:])))
            return f" count({numbers[0]})" + (imports and f" imports({imports})")
        if "branch_weights" in node:
            return f" weights({', '.join(str(weight % U32) for weight in numbers)})"
        if '"VP"' in node:
            pairs = ", ".join(
                f"{self.name(target)}={'promoted' if count == -1 else count}"
                for target, count in zip(numbers[2::2], numbers[3::2], strict=True)
            )
            return f" targets({numbers[1]}: {pairs})"
        return f" !prof {node}"

    def block_probe(self, call: re.Match[str]) -> str:
        function, index, factor = map(int, call.groups())
        return f"probe({self.name(function)}:{index}, {factor % U64 / U64:.0%})"

    def call_probe(self, attachment: re.Match[str]) -> str:
        """The probe packed into the discriminator of a call's location, if any."""
        scope = re.search(r"DILocation\(.*scope: !(\d+)", self.nodes[attachment[1]])
        found = scope and re.search(r"discriminator: (\d+)", self.nodes[scope[1]])
        bits = int(found[1]) if found else 0
        if bits & 7 != 7 or bits == 7:
            return ""
        index_mask = 0x1FFF if bits >> 28 & 1 else 0xFFFF
        return f" probe({bits >> 3 & index_mask}, {bits >> 19 & 0x7F}%)"

    def line(self, text: str) -> str:
        if not text.startswith(("define ", "declare ", "  ")):
            return text
        text = BLOCK_PROBE.sub(self.block_probe, text)
        text = LOCATION.sub(self.call_probe, text)
        return NOISE.sub("", PROFILE.sub(self.profile, text))


def main() -> None:
    ir = sys.stdin.buffer.read().decode(errors="replace")
    rewriter = Rewriter(ir, Path(sys.argv[1]).read_text(encoding="utf-8"))
    for line in ir.splitlines():
        print(rewriter.line(line))


if __name__ == "__main__":
    main()
