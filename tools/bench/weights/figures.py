"""Measure how good the branch weights are that LLVM's pass and improved mode give.

  survival  the share of branch weight that keeps its probabilities when the source is edited.
            Fails if improved mode is below its floors
  fresh     fails if improved mode repairs a function although the profile is fresh
  overlap   how close the annotated block counts are to the true ones

The loader `salvage` is LLVM's pass with its stale matching turned on.
"""

from argparse import ArgumentParser, Namespace

from tools.bench.weights import edits, overlap, survival
from tools.bench.weights.annotation import Annotation, Module, annotate, prepare
from tools.corpus import profiled
from tools.corpus.profiled import Subject
from tools.toolchain import header, row

LOADERS = {
    "built-in": [],
    "salvage": ["-salvage-stale-profile", "-salvage-unused-profile"],
    "improved": ["-sprof-mode=improved"],
}
LUA_FLOORS = {
    "added": 0.94,
    "removed": 0.97,
    "reformatted": 0.86,
    "respelt": 0.999,
    "moved": 0.999,
    "renamed": 0.99,
    "version": 0.99,
}
"""The least survival with Lua's line-based profile. The figures have no noise."""


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--part", nargs="+", choices=PARTS, default=PARTS)
    profiled.add_options(parser)
    add("--edit", nargs="+", choices=edits.EDITS, default=edits.EDITS)
    add("--loader", nargs="+", choices=LOADERS, default=LOADERS)
    add("--option", action="append", default=[], help="for improved mode: --option=-NAME=VALUE")
    add("--losers", type=int, default=0, metavar="N", help="list the N functions that lose most")


def main(args: Namespace) -> bool:
    verdicts = [PARTS[part](profiled.chosen_subjects(args), args) for part in args.part]
    return all(verdicts)


def _load(
    subject: Subject, modules: list[Module], loader: str, args: Namespace
) -> list[Annotation]:
    plugin = [f"-load-pass-plugin={args.plugin}", *args.option] if loader == "improved" else []
    return list(args.pool.map(lambda it: annotate(subject, it, plugin + LOADERS[loader]), modules))


def _survival(subjects: list[Subject], args: Namespace) -> bool:
    header("Profile", "Branch weight that survives the edit", *args.loader)
    holds = True
    for subject in subjects:
        fresh = prepare(subject, edits.unchanged, args.pool)
        before = {loader: _load(subject, fresh, loader, args) for loader in args.loader}
        for name in args.edit:
            if not edits.applies(edit := edits.EDITS[name], subject.program):
                row(subject.name, name, *("skipped" for _ in args.loader))
                continue
            stale = prepare(subject, edit, args.pool)
            pair = survival.pair_by_text if name == "version" else survival.pair_by_position
            pairs = list(map(pair, fresh, stale))
            losses = {
                loader: survival.losses(fresh, pairs, old, _load(subject, stale, loader, args))
                for loader, old in before.items()
            }
            shares = {loader: 1 - sum(lost.values()) for loader, lost in losses.items()}
            row(subject.name, name, *(f"{share:.1%}" for share in shares.values()))
            for function, lost in list(losses.get("improved", {}).items())[: args.losers]:
                row("", f"{lost:.2%} is lost in {function}")
            if subject.name == "lua.line" and shares.get("improved", 1) < LUA_FLOORS[name]:
                print(f"FAILED: that is below the floor of {LUA_FLOORS[name]:.1%}")
                holds = False
    return holds


def _fresh(subjects: list[Subject], args: Namespace) -> bool:
    header("Fresh profile", "Repairs")
    needless = []
    for subject in subjects:
        annotations = _load(subject, prepare(subject, edits.unchanged, args.pool), "improved", args)
        repairs = [line for annotation in annotations for line in annotation.repairs]
        row(subject.name, "; ".join(repairs) or "none")
        needless += repairs
    return not needless


def _overlap(subjects: list[Subject], args: Namespace) -> bool:
    header("Overlap with the true counts (and within functions)", *args.loader)
    for subject in subjects:
        modules = prepare(subject, edits.unchanged, args.pool)
        truth = overlap.true_counts(subject, modules, args.pool)
        annotations = (_load(subject, modules, loader, args) for loader in args.loader)
        row(subject.name, *(overlap.describe(modules, truth, it) for it in annotations))
    return True


PARTS = {"survival": _survival, "fresh": _fresh, "overlap": _overlap}
