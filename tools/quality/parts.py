"""The parts of the benchmark. Each prints a Markdown table, and says whether its checks held."""

import statistics
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

from tools.bench.measure import alternate
from tools.quality import binaries, edits, floors, overlap, survival
from tools.quality.annotation import annotate
from tools.quality.loaders import Loader
from tools.quality.modules import prepare
from tools.real.programs import Subject
from tools.toolchain import run


@dataclass(frozen=True)
class Plan:
    subjects: list[Subject]
    loaders: list[Loader]
    edits: list[str]
    losers: int
    simulate: bool
    runs: int
    pool: Executor


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _table(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    _row(*columns)
    print("|---" * len(columns) + "|")


def show_survival(plan: Plan) -> bool:
    names = [loader.name for loader in plan.loaders]
    _table("Branch weight that keeps its probabilities within 0.1", "Profile", "Edit", *names)
    losses = []
    too_low = []
    for subject in plan.subjects:
        fresh = prepare(subject, edits.unchanged, plan.pool)
        before = [annotate(subject, fresh, loader, plan.pool) for loader in plan.loaders]
        for name in plan.edits:
            if not edits.applies(edit := edits.EDITS[name], subject.program):
                _row(subject.name, name, *("skipped" for _ in names))
                continue
            stale = prepare(subject, edit, plan.pool)
            is_rewrite = edit is edits.other_version
            pair = survival.pair_by_text if is_rewrite else survival.pair_by_position
            pairs = [pair(old, new) for old, new in zip(fresh, stale, strict=True)]
            results = [
                survival.measure(fresh, pairs, old, annotate(subject, stale, loader, plan.pool))
                for loader, old in zip(plan.loaders, before, strict=True)
            ]
            _row(subject.name, name, *(f"{result.share:.1%}" for result in results))
            floor = floors.SURVIVAL.get(subject.name, {}).get(name, 0)
            if plan.loaders[-1].plugin and results[-1].share < floor:
                too_low.append(f"Below the floor of {floor:.1%}: {subject.name}, {name}")
            losses += [
                (subject.name, name, function, f"{weight / results[-1].total:.2%}")
                for function, weight in results[-1].lost.most_common(plan.losers)
            ]
    if losses:
        _table(f"Largest losses ({names[-1]})", "Profile", "Edit", "Function", "Of all weight")
        for loss in losses:
            _row(*loss)
    if too_low:
        print("", *too_low, sep="\n")
    return not too_low


def check_fresh(plan: Plan) -> bool:
    plugins = [loader for loader in plan.loaders if loader.plugin]
    if not plugins:
        print("\nskipped: the part fresh needs the loader improved")
        return True
    _table("Functions repaired although the profile is fresh", "Profile", "Repairs")
    needless = []
    for subject in plan.subjects:
        fresh = prepare(subject, edits.unchanged, plan.pool)
        annotations = annotate(subject, fresh, plugins[0], plan.pool)
        repairs = [f"{subject.name}: {line}" for a in annotations for line in a.repairs]
        _row(subject.name, len(repairs))
        needless += repairs
    if needless:
        print("", *needless, sep="\n")
    return not needless


def show_overlap(plan: Plan) -> bool:
    title = "Overlap with the true block counts: whole program (within functions)"
    _table(title, "Profile", *(loader.name for loader in plan.loaders))
    for subject in plan.subjects:
        modules = prepare(subject, edits.unchanged, plan.pool)
        truth = overlap.true_counts(subject, modules, plan.pool)
        results = (
            overlap.measure(modules, truth, annotate(subject, modules, loader, plan.pool))
            for loader in plan.loaders
        )
        _row(subject.name, *(f"{r.program:.1%} ({r.functions:.1%})" for r in results))
    return True


def show_binaries(plan: Plan) -> bool:
    events = list(binaries.EVENTS)[: None if plan.simulate else 1]
    columns = [*events, "code bytes", *(["CPU seconds"] if plan.runs else [])]
    title = f"Optimized programs on another seed, relative to {plan.loaders[0].name}"
    _table(title, "Profile", "Loader", *columns)
    ratios = defaultdict(list)
    wrong = []
    for subject in plan.subjects:
        answer = run(binaries.trial(subject, binaries.build(subject, None, plan.pool))).stdout
        programs = [binaries.build(subject, loader, plan.pool) for loader in plan.loaders]
        trials = [binaries.trial(subject, program) for program in programs]
        jobs = [plan.pool.submit(binaries.events, subject, p, plan.simulate) for p in programs]
        figures = [
            [*job.result().values(), binaries.code_size(program)]
            for job, program in zip(jobs, programs, strict=True)
        ]
        costs = alternate(trials, plan.runs)
        for index, loader in enumerate(plan.loaders):
            if run(trials[index]).stdout != answer:
                wrong.append(f"{subject.name} ({loader.name})")
            cells = [f"{figure:,}" for figure in figures[0]]
            if index:
                relative = [a / b for a, b in zip(figures[index], figures[0], strict=True)]
                ratios[loader.name].append(relative)
                cells = [f"{ratio - 1:+.2%}" for ratio in relative]
            time = [f"{costs[index].seconds:.2f}"] if costs else []
            _row(subject.name, loader.name, *cells, *time)
    for name, rows in ratios.items():
        means = map(statistics.geometric_mean, zip(*rows, strict=True))
        _row("geometric mean", name, *(f"{mean - 1:+.2%}" for mean in means))
    if wrong:
        print(f"\nAnother answer than without a profile: {', '.join(wrong)}")
    return not wrong


PARTS: dict[str, Callable[[Plan], bool]] = {
    "survival": show_survival,
    "fresh": check_fresh,
    "overlap": show_overlap,
    "binaries": show_binaries,
}
