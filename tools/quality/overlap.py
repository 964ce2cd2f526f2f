"""How close annotated block counts come to those of an instrumented training run."""

import re
from collections import defaultdict
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from tools.quality import cache, tags, workloads
from tools.quality.annotation import Annotation
from tools.quality.modules import Module
from tools.real.programs import Subject
from tools.toolchain import llvm, run

_DUMPER = """\
#include <stdio.h>
unsigned long long quality_counts[{size}];
__attribute__((destructor)) static void dump(void) {{
  for (int i = 0; i < {size}; i++)
    fprintf(stderr, "count %llu\\n", quality_counts[i]);
}}
"""


@dataclass(frozen=True)
class Overlap:
    program: float
    """With all counts of the program scaled to a sum of 1."""
    functions: float
    """With each function scaled on its own, and weighted by its true counts."""


def measure(modules: list[Module], truth: list[int], annotations: list[Annotation]) -> Overlap:
    counts = [count for annotation in annotations for count in annotation.counts]
    pairs = list(zip(truth, counts, strict=True))
    owners = ((module.bitcode, site.function) for module in modules for site in module.sites)
    functions = defaultdict(list)
    for owner, pair in zip(owners, pairs, strict=True):
        functions[owner].append(pair)
    within = sum(sum(true for true, _ in f) * _overlap(f) for f in functions.values())
    return Overlap(_overlap(pairs), within / sum(truth))


def _overlap(pairs: list[tuple[int, int]]) -> float:
    left, right = (sum(counts) for counts in zip(*pairs, strict=True))
    return sum(min(a / left, b / right) for a, b in pairs) if left and right else 0


def true_counts(subject: Subject, modules: list[Module], pool: Executor) -> list[int]:
    """Count how often each site of each module runs, on the input that was profiled."""

    def compute(scratch: Path) -> list[int]:
        starts = [sum(len(m.sites) for m in modules[:n]) for n in range(len(modules) + 1)]
        objects = list(pool.map(lambda m, at: _instrument(m, at, scratch), modules, starts))
        (scratch / "dump.c").write_text(_DUMPER.format(size=starts[-1]))
        link = [llvm(subject.program.compiler), "-fuse-ld=lld", "-lm", "-o", "counting"]
        run([*link, *objects, "-xc", "dump.c"], scratch)
        log = run(workloads.command(subject, scratch / "counting", workloads.TRAINING_SEED)).stderr
        return [int(count) for count in re.findall(r"^count (\d+)$", log, re.MULTILINE)]

    script = workloads.script(subject)
    inputs = modules[0].bitcode.parent.name, script and cache.file_digest(script)
    counts: list[int] = cache.value(f"truth-{subject.program.name}", inputs, compute)
    return counts


def _instrument(module: Module, first_counter: int, scratch: Path) -> Path:
    ir = run([llvm("llvm-dis"), module.bitcode, "-o", "-"]).stdout
    numbers = tags.numbers(ir)
    pieces, copied = [], 0
    for _, blocks in tags.functions(ir):
        for block in blocks:
            if tag := tags.TAG.search(block[0]):
                n = first_counter + numbers[tag[1]]
                anchor = next(i for i in tags.instructions(block[0]) if tags.TAG.search(i))
                place = block.start() + block[0].index(anchor)
                counter = f"ptr getelementptr (i64, ptr @quality_counts, i64 {n})"
                pieces += [
                    ir[copied:place],
                    f"  %count.{n} = load i64, {counter}\n",
                    f"  %more.{n} = add i64 %count.{n}, 1\n",
                    f"  store i64 %more.{n}, {counter}\n",
                ]
                copied = place
    text = scratch / module.bitcode.with_suffix(".ll").name
    text.write_text(
        "".join([*pieces, ir[copied:], "@quality_counts = external global [0 x i64]\n"])
    )
    run([llvm("clang"), "-O0", "-fPIE", "-c", text, "-o", text.with_suffix(".o")])
    return text.with_suffix(".o")
