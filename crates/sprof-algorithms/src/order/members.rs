//! The order within a call cycle: top-down along a maximum spanning tree of its calls.

use std::cmp::{Ordering, Reverse};

use super::graph::{CallGraph, NodeId};
use crate::lists::Lists;

/// All calls from one member to another. Members are numbered in order of discovery.
#[derive(Clone, Copy)]
struct Link {
    caller: u32,
    callee: u32,
    weight: u64,
}

pub(super) struct Sorter<'a, F> {
    graph: &'a CallGraph<F>,
    /// Each node's number in the component being sorted.
    member_of: Vec<Option<u32>>,
}

impl<'a, F: Fn(NodeId, NodeId) -> Ordering> Sorter<'a, F> {
    pub fn new(graph: &'a CallGraph<F>) -> Self {
        Self { graph, member_of: vec![None; graph.calls.len()] }
    }

    /// Takes the members of a component in order of discovery, and returns them callers first.
    pub fn sort(&mut self, members: &[NodeId]) -> Vec<NodeId> {
        let mut links = self.links(members);
        let by_name =
            |a: u32, b: u32| (self.graph.name_order)(members[a as usize], members[b as usize]);
        links.sort_unstable_by(|a, b| {
            let rank = |link: &Link| Reverse((link.weight, link.caller));
            rank(a).cmp(&rank(b)).then_with(|| by_name(a.callee, b.callee))
        });

        let mut sets = UnionFind::new(members.len());
        let tree: Vec<_> = links.iter().filter(|l| sets.union(l.caller, l.callee)).collect();
        let callees =
            Lists::grouped(members.len(), tree.iter().map(|l| (l.caller as usize, l.callee)));
        let mut callers_left = vec![0u32; members.len()];
        tree.iter().for_each(|link| callers_left[link.callee as usize] += 1);

        let mut is_new_root: Vec<bool> = callers_left.iter().map(|&count| count == 0).collect();
        let mut queue: Vec<u32> = (links.iter().map(|link| link.caller))
            .filter(|&caller| std::mem::take(&mut is_new_root[caller as usize]))
            .collect();
        let mut served = 0;
        while let Some(&member) = queue.get(served) {
            served += 1;
            let released = queue.len();
            queue.extend(callees[member as usize].iter().filter(|&&callee| {
                callers_left[callee as usize] -= 1;
                callers_left[callee as usize] == 0
            }));
            queue[released..].sort_unstable_by(|&a, &b| by_name(a, b));
        }
        queue.into_iter().map(|member| members[member as usize]).collect()
    }

    /// The calls that stay within the component, with parallel ones added up.
    fn links(&mut self, members: &[NodeId]) -> Vec<Link> {
        for (node, member) in members.iter().zip(0..) {
            self.member_of[node.index()] = Some(member);
        }
        let mut links: Vec<Link> = Vec::new();
        let mut latest_into = vec![usize::MAX; members.len()];
        for (node, caller) in members.iter().zip(0..) {
            let own_start = links.len();
            for call in &self.graph.calls[node.index()] {
                let Some(callee) = self.member_of[call.callee.index()] else { continue };
                let latest = &mut latest_into[callee as usize];
                if (own_start..links.len()).contains(latest) {
                    links[*latest].weight = links[*latest].weight.wrapping_add(call.weight);
                } else {
                    *latest = links.len();
                    links.push(Link { caller, callee, weight: call.weight });
                }
            }
        }
        members.iter().for_each(|node| self.member_of[node.index()] = None);
        links
    }
}

/// Disjoint sets, with path halving.
struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect() }
    }

    /// Unites the sets of `a` and `b`, and returns whether they were apart.
    fn union(&mut self, a: u32, b: u32) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b) as usize] = a.min(b);
        a != b
    }

    fn find(&mut self, mut item: u32) -> u32 {
        while self.parents[item as usize] != item {
            let grandparent = self.parents[self.parents[item as usize] as usize];
            self.parents[item as usize] = grandparent;
            item = grandparent;
        }
        item
    }
}
