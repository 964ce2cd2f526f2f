use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use super::{Edge, NodeId, top_down};
use crate::testing::for_seeds;

type Calls = [(u32, u32, u64)];

fn edges(calls: &Calls) -> Vec<Edge> {
    calls
        .iter()
        .map(|&(a, b, weight)| Edge { caller: NodeId(a), callee: NodeId(b), weight })
        .collect()
}

/// Orders all nodes, with their numbers as their names.
fn order(count: u32, calls: &Calls, sort_members: bool) -> Vec<u32> {
    let all: Vec<_> = (0..count).map(NodeId).collect();
    let order = top_down(all.len(), &edges(calls), &all, |a, b| a.cmp(&b), sort_members);
    order.into_iter().map(|node| node.0).collect()
}

#[test]
fn callers_come_first_and_strangers_by_descending_name() {
    assert_eq!(order(0, &[], true), []);
    assert_eq!(order(3, &[], true), [2, 1, 0]);
    assert_eq!(order(3, &[(0, 2, 0)], true), [1, 0, 2]);
}

#[test]
fn a_cycle_is_cut_at_its_lightest_call() {
    let cycle = [(0, 1, 5), (1, 2, 9), (2, 0, 4), (2, 0, 4)];
    assert_eq!(order(3, &cycle, true), [1, 2, 0]);
    assert_eq!(order(3, &cycle, false), [0, 1, 2]);
}

#[test]
fn a_deep_cycle_needs_no_stack() {
    let count = 200_000;
    let cycle: Vec<_> = (0..count).map(|n| (n, (n + 1) % count, u64::from(count - n))).collect();
    assert!(order(count, &cycle, true).into_iter().eq(0..count));
}

#[test]
fn names_that_cannot_matter_are_not_compared() {
    let calls: Vec<_> = (2..1000).map(|callee| (callee / 2, callee, 1)).collect();
    let highest_compared = Cell::new(NodeId(0));
    let by_name = |a: NodeId, b: NodeId| {
        highest_compared.set(highest_compared.get().max(a).max(b));
        a.cmp(&b)
    };
    let wanted = [NodeId(2), NodeId(3), NodeId(2)];
    assert_eq!(top_down(1000, &edges(&calls), &wanted, by_name, true), [NodeId(3), NodeId(2)]);
    assert_eq!(highest_compared.get(), NodeId(3));
}

#[test]
fn matches_a_plain_search_of_the_whole_graph() {
    for_seeds(1000, |rng| {
        let count = rng.u32(1..80);
        let calls: Vec<_> = (0..rng.u32(..3 * count))
            .map(|_| (rng.u32(..count), rng.u32(..count), [0, 1, 2, u64::MAX][rng.usize(..4)]))
            .collect();
        // The reference works on names, and the subject on shuffled numbers.
        let mut ids: Vec<_> = (0..count).collect();
        rng.shuffle(&mut ids);
        let id = |name: u32| ids[name as usize];
        let name = |node: NodeId| ids.iter().position(|&id| id == node.0);
        let shuffled: Vec<_> = calls.iter().map(|&(a, b, w)| (id(a), id(b), w)).collect();
        let wanted: Vec<_> = (0..rng.u32(..count)).map(|_| NodeId(rng.u32(..count))).collect();
        let sort_members = rng.bool();

        let expected = reference(count, &calls, sort_members).into_iter().map(|n| NodeId(id(n)));
        let by_name = |a, b| name(a).cmp(&name(b));
        assert_eq!(
            top_down(count as usize, &edges(&shuffled), &wanted, by_name, sort_members),
            expected.filter(|node| wanted.contains(node)).collect::<Vec<_>>()
        );
    });
}

type Graph = Vec<BTreeMap<u32, u64>>;

fn reference(count: u32, calls: &Calls, sort_members: bool) -> Vec<u32> {
    let mut graph: Graph = vec![BTreeMap::new(); count as usize];
    for &(caller, callee, weight) in calls {
        let sum = graph[caller as usize].entry(callee).or_default();
        *sum = sum.wrapping_add(weight);
    }
    let mut components = Vec::new();
    for node in 0..count {
        tarjan(&graph, node, &mut Vec::new(), &mut components);
    }
    let arrange = |members| if sort_members { along_tree(&graph, members) } else { members };
    components.into_iter().rev().flat_map(arrange).collect()
}

/// Returns the lowest position in `open` that the node leads to.
fn tarjan(graph: &Graph, node: u32, open: &mut Vec<u32>, done: &mut Vec<Vec<u32>>) -> usize {
    if done.iter().any(|component| component.contains(&node)) {
        return usize::MAX;
    }
    if let Some(position) = open.iter().position(|&other| other == node) {
        return position;
    }
    let position = open.len();
    open.push(node);
    let callees = graph[node as usize].keys();
    let low = callees.fold(position, |low, &callee| low.min(tarjan(graph, callee, open, done)));
    if low == position {
        done.push(open.split_off(position));
    }
    low
}

fn along_tree(graph: &Graph, members: Vec<u32>) -> Vec<u32> {
    if members.len() == 1 {
        return members;
    }
    let mut links = Vec::new();
    for &caller in members.iter().rev() {
        let inner = graph[caller as usize].iter().filter(|(callee, _)| members.contains(callee));
        links.extend(inner.map(|(&callee, &weight)| (caller, callee, weight)));
    }
    links.sort_by_key(|link| Reverse(link.2));

    let mut parts: Vec<usize> = (0..graph.len()).collect();
    let mut tree = Vec::new();
    for &(caller, callee, _) in &links {
        let (a, b) = (parts[caller as usize], parts[callee as usize]);
        if a != b {
            parts.iter_mut().filter(|part| **part == a).for_each(|part| *part = b);
            tree.push((caller, callee));
        }
    }
    tree.sort();

    let mut queue = VecDeque::new();
    for &(caller, ..) in &links {
        if !queue.contains(&caller) && tree.iter().all(|link| link.1 != caller) {
            queue.push_back(caller);
        }
    }
    let mut order = Vec::new();
    while let Some(member) = queue.pop_front() {
        order.push(member);
        while let Some(index) = tree.iter().position(|link| link.0 == member) {
            let (_, callee) = tree.remove(index);
            if tree.iter().all(|link| link.1 != callee) {
                queue.push_back(callee);
            }
        }
    }
    order
}
