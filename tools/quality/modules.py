"""A program's IR as the loader receives it from clang, with its blocks tagged."""

import inspect
import json
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from tools.quality import cache, edits, tags
from tools.quality.edits import Edit, Tree
from tools.quality.tags import Site
from tools.real.programs import Subject
from tools.toolchain import ToolError, llvm, run


@dataclass(frozen=True)
class Module:
    source: Path
    bitcode: Path
    sites: list[Site]


def prepare(subject: Subject, edit: Edit, pool: Executor) -> list[Module]:
    def fill(folder: Path) -> None:
        tree = Tree.stage(subject, folder / "source")
        edit(tree)
        pipeline = _pipeline_before_loader(subject, tree)

        def lower(source: str) -> tuple[str, list[Site]]:
            bitcode = folder / Path(source).with_suffix(".bc").name
            return source, _lower(subject, tree, source, pipeline, bitcode)

        (folder / "sites.json").write_text(json.dumps(list(pool.map(lower, tree.sources))))

    program = subject.program
    driver = cache.file_digest(subject.profile.with_name(program.driver))
    recipe = inspect.getsource(tags), edit is not edits.unchanged and inspect.getsource(edits)
    folder = cache.folder(
        f"ir-{program.name}-{edit.__name__}", (program, subject.flags, driver, recipe), fill
    )
    return [
        Module(
            folder / "source" / source,
            folder / Path(source).with_suffix(".bc").name,
            [Site(*site) for site in sites],
        )
        for source, sites in json.loads((folder / "sites.json").read_text())
    ]


def _clang(subject: Subject) -> list[str]:
    # With the loader off, the profile need only exist.
    profile = f"-fprofile-sample-use={subject.profile.resolve()}"
    return [llvm(subject.program.compiler), *subject.flags, profile, "-c"]


def _pipeline_before_loader(subject: Subject, tree: Tree) -> str:
    command = [*_clang(subject), tree.sources[0], "-mllvm", "-print-pipeline-passes"]
    before, loader, _ = run(command, tree.folder).stdout.partition(",sample-profile,")
    if not loader:
        raise ToolError("clang's pipeline has no sample-profile pass")
    return before


def _lower(subject: Subject, tree: Tree, source: str, pipeline: str, bitcode: Path) -> list[Site]:
    front_end = ["-emit-llvm", "-Xclang", "-disable-llvm-passes", source, "-o", str(bitcode)]
    run([*_clang(subject), *front_end], tree.folder)
    ir, sites = tags.add(run([llvm("opt"), f"-passes={pipeline}", "-S", bitcode]).stdout)
    text = bitcode.with_suffix(".ll")
    text.write_text(ir)
    run([llvm("llvm-as"), text, "-o", bitcode])
    text.unlink()
    return sites
