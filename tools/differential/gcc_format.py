"""Write samples as a GCC AutoFDO profile, which `llvm-profdata` cannot do."""

import struct

from tools.differential.sampling import Samples, Site

NAME_TABLE_TAG = 0xAA000000
FUNCTIONS_TAG = 0xAC000000
INDIRECT_CALL_HISTOGRAM = 7


def gcc_profile(profile: list[Samples]) -> bytes:
    names: dict[str, int] = {}
    functions = b"".join(struct.pack("<Q", root.head) + _body(root, names) for root in profile)
    return b"".join(
        [
            b"adcg*704",
            struct.pack("<4I", 0, NAME_TABLE_TAG, 0, len(names)),
            *map(_string, names),
            struct.pack("<3I", FUNCTIONS_TAG, 0, len(profile)),
            functions,
        ]
    )


def _string(text: str) -> bytes:
    words = len(text) // 4 + 1
    return struct.pack(f"<I{4 * words}s", words, text.encode())


def _position(site: Site) -> int:
    return site[0] << 16 | site[1]


def _body(samples: Samples, names: dict[str, int]) -> bytes:
    def index(name: str) -> int:
        return names.setdefault(name, len(names))

    data = struct.pack("<3I", index(samples.name), len(samples.counts), len(samples.instances))
    for site, count in samples.counts.items():
        data += struct.pack("<IIQ", _position(site), len(samples.targets[site]), count)
        for target, calls in samples.targets[site].items():
            data += struct.pack("<IQQ", INDIRECT_CALL_HISTOGRAM, index(target), calls)
    for (site, _), instance in samples.instances.items():
        data += struct.pack("<I", _position(site)) + _body(instance, names)
    return data
