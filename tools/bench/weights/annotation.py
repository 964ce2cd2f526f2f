"""Runs a loader on a program's IR as clang hands it over, and reads back each block's counts."""

import re
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from tools import store, takeover
from tools.bench.weights import edits, tags
from tools.corpus.profiled import Subject
from tools.toolchain import ToolError, llvm, run

_WEIGHTS = re.compile(r'^!(\d+) = !\{!"branch_weights", (i32 .*)\}', re.MULTILINE)


@dataclass(frozen=True)
class Module:
    source: Path
    bitcode: Path
    sites: list[tags.Site]


@dataclass(frozen=True)
class Annotation:
    """One entry for each site of a module, summed over the site's inlined copies."""

    counts: list[int]
    """What block frequency analysis, and so every later pass, makes of the weights."""
    weights: list[list[int]]
    """The branch weights. Those that stand for `__builtin_expect` are left out."""
    repairs: list[str]
    """The plugin's log lines about stale functions."""


def prepare(subject: Subject, edit: edits.Edit, pool: Executor) -> list[Module]:
    """Edit the source, run the passes that come before the loader, and tag the blocks."""
    # With the loader off, the profile need only exist.
    clang = [*subject.clang, f"-fprofile-sample-use={subject.staged_profile}", "-c"]

    def lower_all(folder: Path) -> object:
        tree = edits.Tree(subject.program, folder / "source", subject.stage(folder / "source"))
        edit(tree)
        listing = run([*clang, tree.sources[0], "-mllvm", "-print-pipeline-passes"], tree.folder)
        passes, loader, _ = listing.stdout.partition(",sample-profile,")
        if not loader:
            raise ToolError("clang's pipeline has no sample-profile pass")

        def lower(source: str) -> tuple[str, str, list[tags.Site]]:
            bitcode = folder / Path(source).with_suffix(".bc").name
            front_end = "-emit-llvm", "-Xclang=-disable-llvm-passes", "-o", str(bitcode)
            run([*clang, *front_end, source], tree.folder)
            ir, sites = tags.add(run([llvm("opt"), f"-passes={passes}", "-S", bitcode]).stdout)
            run([llvm("llvm-as"), "-o", bitcode], stdin=ir)
            return str(tree.folder / source), str(bitcode), sites

        return list(pool.map(lower, tree.sources))

    recipe = subject, subject.driver, subject.profile, Path(tags.__file__), Path(edits.__file__)
    modules = store.kept_value(f"weights/{subject.name}-{edit.__name__}", lower_all, *recipe)
    return [Module(Path(c), Path(bc), [tags.Site(*it) for it in sites]) for c, bc, sites in modules]


def annotate(subject: Subject, module: Module, options: list[str]) -> Annotation:
    profile = module.bitcode.with_name("source") / subject.staged_profile
    # clang asks for flow inference with every kind of profile.
    opt = [llvm("opt"), *options, f"-sample-profile-file={profile}", "-sample-profile-use-profi"]
    opt += ["-passes=sample-profile,function(print<block-freq>)", "-S", str(module.bitcode)]
    has_plugin = any(option.startswith("-load-pass-plugin") for option in options)
    done = takeover.run_loader(opt, log="debug") if has_plugin else run(opt)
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
