"""Runs a loader on tagged modules, and reads back what it says of each block."""

import gzip
import inspect
import re
import sys
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from tools import takeover
from tools.quality import cache, tags
from tools.quality.loaders import Loader
from tools.quality.modules import Module
from tools.real.programs import Subject
from tools.toolchain import ToolError, llvm, quoted, run

_WEIGHTS = re.compile(r'^!(\d+) = !\{!"branch_weights", (i32 .*)\}', re.MULTILINE)


@dataclass(frozen=True)
class Annotation:
    """One entry for each site of a module, summed over the site's inlined copies."""

    counts: list[int]
    """What block frequency analysis, and so every later pass, makes of the weights."""
    weights: list[list[int]]
    """The branch weights. Those that stand for `__builtin_expect` are left out."""
    repairs: list[str]
    """The plugin's log lines about stale functions."""


def annotate(
    subject: Subject, modules: list[Module], loader: Loader, pool: Executor
) -> list[Annotation]:
    def compute(scratch: Path) -> object:
        profile = scratch / subject.staged_profile
        content = subject.profile.read_bytes()
        profile.write_bytes(
            gzip.decompress(content) if subject.profile.suffix == ".gz" else content
        )
        return list(pool.map(lambda module: vars(_load(module, profile, loader)), modules))

    inputs = (
        modules[0].bitcode.parent.name,
        cache.file_digest(subject.profile),
        loader.identity,
        inspect.getsource(sys.modules[__name__]),
    )
    found = cache.value(f"annotation-{subject.name}-{loader.name}", inputs, compute)
    return [Annotation(**fields) for fields in found]


def _load(module: Module, profile: Path, loader: Loader) -> Annotation:
    command = [llvm("opt"), *([f"-load-pass-plugin={loader.plugin}"] if loader.plugin else [])]
    # clang asks for flow inference with every kind of profile.
    command += [f"-sample-profile-file={profile}", "-sample-profile-use-profi", *loader.options]
    command += ["-passes=sample-profile,function(print<block-freq>)", "-S", str(module.bitcode)]
    done = run(command, env={"SPROF_LOG": "debug"})
    if loader.plugin and not takeover.loader_runs(done.stderr):
        raise ToolError(f"the plugin's loader did not run in {quoted(command)}")

    ir, frequencies = done.stdout, _block_counts(done.stderr)
    numbers, weights_of_node = tags.numbers(ir), dict(_WEIGHTS.findall(ir))
    result = Annotation(
        counts=[0] * len(module.sites),
        weights=[[0] * site.ways for site in module.sites],
        repairs=re.findall(r"^sprof: repair .*", done.stderr, re.MULTILINE),
    )
    for name, blocks in tags.functions(ir):
        for block, count in zip(blocks, frequencies[name], strict=True):
            for tag in tags.TAG.finditer(block[0]):
                site = numbers[tag[1]]
                result.counts[site] += count
                if total := result.weights[site]:
                    slots = _branch_weights(block[0], weights_of_node)
                    # The inliner may have simplified this copy.
                    if len(slots) == len(total):
                        result.weights[site] = [a + b for a, b in zip(total, slots, strict=True)]
    return result


def _branch_weights(block: str, weights_of_node: dict[str, str]) -> list[int]:
    node = re.search(r"!prof !(\d+)", block.splitlines()[-1])
    text = weights_of_node.get(node[1], "") if node else ""
    return [int(weight) % 2**32 for weight in re.findall(r"i32 (-?\d+)", text)]


def _block_counts(log: str) -> dict[str, list[int]]:
    counts: dict[str, list[int]] = {}
    for name, blocks in re.findall(r"^block-frequency-info: (.*)\n((?: - .*\n)*)", log, re.M):
        found = (re.search(r"count = (\d+)", line) for line in blocks.splitlines())
        counts[name] = [int(count[1]) if count else 0 for count in found]
    return counts
