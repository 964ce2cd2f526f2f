"""Build real programs with and without the plugin, and compare the results byte for byte.

Objects are always compared. With LTO so are the binaries, which lld links with 1 and with 8
threads for ThinLTO. Since LLVM 23, so are the objects of distributed ThinLTO's back ends.
Builds that differ stay in target/compare-real.
"""

import shutil
from argparse import ArgumentParser, Namespace
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace

from tools.corpus import profiled
from tools.corpus.profiled import LTO_FLAGS, Build, differing
from tools.toolchain import TARGET, llvm_version

LINK_THREADS = {"none": (), "thin": (1, 8), "full": (1,)}


def compare(ours: Build, sources: list[str], pool: Executor) -> bool:
    built_in = replace(ours, plugin=None)
    with ThreadPoolExecutor() as builds:
        expected, objects = builds.map(lambda build: build.compile(sources, pool), (built_in, ours))
    different = differing(expected, objects)
    summary = f"{len(objects) - len(different)} of {len(objects)} objects identical"

    if threads := LINK_THREADS[ours.lto]:
        # Both link the same objects, so that a difference here is one of the link.
        reference = pool.submit(built_in.link, expected)
        binaries = list(pool.map(lambda count: ours.link(expected, count), threads))
        wrong = differing([reference.result()] * len(binaries), binaries)
        summary += f", {len(binaries) - len(wrong)} of {len(binaries)} binaries"
        different += wrong

    if ours.lto == "thin" and llvm_version() >= 23:
        built_in.write_indexes(expected)
        theirs, natives = (pool.map(build.back_end, expected) for build in (built_in, ours))
        wrong = differing(list(theirs), list(natives))
        summary += f", {len(expected) - len(wrong)} of {len(expected)} distributed back ends"
        different += wrong

    print(f"{ours.subject.name:18} LTO {ours.lto}: {summary}", flush=True)
    if different:
        print(f"  differing in {ours.output}: {' '.join(different)}", flush=True)
    return not different


def add_options(parser: ArgumentParser) -> None:
    profiled.add_options(parser)
    parser.add_argument("--lto", nargs="+", choices=LTO_FLAGS, default=LTO_FLAGS)


def main(args: Namespace) -> bool:
    all_identical = True
    for subject in profiled.chosen_subjects(args):
        folder = TARGET / "compare-real" / subject.name
        sources = subject.stage(folder)
        builds = [Build(subject, folder, args.plugin, lto) for lto in args.lto]
        verdicts = [compare(build, sources, args.pool) for build in builds]
        all_identical &= all(verdicts)
        if all(verdicts):
            shutil.rmtree(folder)
    return all_identical
