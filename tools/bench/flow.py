"""Checks that the weights of a generated function add up to a flow from its entry."""

import re
from collections import Counter
from graphlib import TopologicalSorter

Edges = dict[str, list[tuple[str, int]]]
"""Each block's successors with their counts, starting with the entry."""


def flaw(ir: str) -> str | None:
    """Describe the first fault in the weights of a module with one function."""
    entries = int(re.findall(r'"function_entry_count", i64 (-?\d+)', ir)[0])
    if entries <= 0:
        return "the function has no entry count"
    edges = _edges(ir, entries)
    entry = next(iter(edges))
    inflow = Counter({entry: entries})
    for successors in edges.values():
        for target, count in successors:
            inflow[target] += count
    reached = _reached(edges, entry)
    for block, successors in edges.items():
        outflow = sum(count for _, count in successors)
        if successors and outflow != inflow[block]:
            return f"{inflow[block]} flow into {block}, but {outflow} out of it"
        if outflow and block not in reached:
            return f"no flow from the entry reaches {block}"
    return None


def _edges(ir: str, entries: int) -> Edges:
    nodes = dict(re.findall(r'^!(\d+) = !\{!"branch_weights", (.*)\}', ir, re.MULTILINE))
    edges: Edges = {}
    for block, body in re.findall(r"^(\w+):.*\n((?:  .*\n)+)", ir, re.MULTILINE):
        targets = re.findall(r"label %(\w+)", body)
        node = re.search(r"!prof !(\d+)$", body) if len(targets) > 1 else None
        weights = re.findall(r"i32 (-?\d+)", nodes[node[1]]) if node else ["0"] * len(targets)
        edges[block] = [(t, int(w) % 2**32) for t, w in zip(targets, weights, strict=True)]
    _fill_in_jumps(edges, entries)
    return edges


def _fill_in_jumps(edges: Edges, entries: int) -> None:
    """An unconditional jump has no weight, and passes on whatever enters its block."""
    inflow = Counter({next(iter(edges)): entries})
    order = TopologicalSorter[str](dict.fromkeys(edges, ()))
    for block, successors in edges.items():
        for target, count in successors:
            inflow[target] += count
            if len(successors) == 1:
                order.add(target, block)
    for block in order.static_order():
        if len(edges[block]) == 1:
            target, _ = edges[block][0]
            edges[block] = [(target, inflow[block])]
            inflow[target] += inflow[block]


def _reached(edges: Edges, entry: str) -> set[str]:
    reached, pending = {entry}, [entry]
    while pending:
        new = {target for target, count in edges[pending.pop()] if count} - reached
        reached |= new
        pending += new
    return reached
