"""How close annotated block counts come to those of an instrumented training run."""

import re
import tempfile
from collections import defaultdict
from concurrent.futures import Executor
from pathlib import Path

from tools.bench.weights import tags
from tools.bench.weights.annotation import Annotation, Module
from tools.corpus.profiled import Subject
from tools.measure import overlap
from tools.toolchain import llvm, run

_DUMPER = """\
#include <stdio.h>
unsigned long long quality_counts[{size}];
__attribute__((destructor)) static void dump(void) {{
  for (int i = 0; i < {size}; i++)
    fprintf(stderr, "count %llu\\n", quality_counts[i]);
}}
"""


def describe(modules: list[Module], truth: list[int], annotations: list[Annotation]) -> str:
    """Give the overlap of the whole program, and then that within functions, by their weight."""
    counts = [count for annotation in annotations for count in annotation.counts]
    pairs = list(zip(truth, counts, strict=True))
    owners = ((module.bitcode, site.function) for module in modules for site in module.sites)
    functions = defaultdict(list)
    for owner, pair in zip(owners, pairs, strict=True):
        functions[owner].append(pair)
    within = sum(sum(true for true, _ in f) * overlap(f) for f in functions.values())
    return f"{overlap(pairs):.1%} ({within / sum(truth):.1%})"


def true_counts(subject: Subject, modules: list[Module], pool: Executor) -> list[int]:
    """Count how often each site of each module runs, on the input that was profiled."""
    starts = [sum(len(m.sites) for m in modules[:n]) for n in range(len(modules) + 1)]
    with tempfile.TemporaryDirectory() as folder:
        binary, dumper = Path(folder, "counting"), _DUMPER.format(size=starts[-1])
        objects = pool.map(lambda m, at: _instrument(m, at, Path(folder)), modules, starts)
        run([subject.clang[0], *objects, "-lm", "-o", binary, "-xc", "-"], stdin=dumper)
        log = run(subject.command(binary)).stderr
    return [int(count) for count in re.findall(r"(?m)^count (\d+)$", log)]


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
    ir = "".join([*pieces, ir[copied:], "@quality_counts = external global [0 x i64]\n"])
    object_file = scratch / module.bitcode.with_suffix(".o").name
    run([llvm("clang"), "-O0", "-fPIE", "-c", "-xir", "-", "-o", object_file], stdin=ir)
    return object_file
