//! The order within a call cycle: top-down along a maximum spanning tree of its calls.

use std::cmp::{Ordering, Reverse};

use petgraph::unionfind::UnionFind;

use super::graph::{CallGraph, NodeId};
use crate::lists::{Lists, reachable};

/// All calls from one member to another. Members are numbered in order of discovery.
#[derive(Clone, Copy)]
struct Link {
    caller: u32,
    callee: u32,
    weight: u64,
}

impl Link {
    fn rank(&self) -> impl Ord + use<> {
        Reverse((self.weight, self.caller))
    }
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

    /// Takes the members of a component in order of discovery. Returns, callers first, at least
    /// those that are wanted.
    pub fn sort(&mut self, members: &[NodeId], is_wanted: &[bool]) -> Vec<NodeId> {
        let count = members.len();
        let mut links = self.links(members);
        links.sort_unstable_by_key(Link::rank);
        let by_name =
            |a: u32, b: u32| (self.graph.name_order)(members[a as usize], members[b as usize]);
        let mut tree = spanning_tree(count, &links, by_name);

        // The order of the wanted members depends only on their ancestors in the tree.
        let callers = Lists::grouped(count, tree.iter().map(|l| (l.callee as usize, l.caller)));
        let wanted = (0..count).filter(|&member| is_wanted[members[member].index()]);
        let matters = reachable(count, wanted, |m| callers[m].iter().map(|&m| m as usize));
        tree.retain(|link| matters[link.callee as usize]);
        let callees = Lists::grouped(count, tree.iter().map(|l| (l.caller as usize, l.callee)));
        let mut callers_left: Vec<_> = callers.ranges().map(|range| range.len() as u32).collect();

        let mut is_new_root: Vec<bool> =
            (0..count).map(|m| matters[m] && callers_left[m] == 0).collect();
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

/// Kruskal's algorithm, on links sorted by rank. Names break the remaining ties. They are slow to
/// compare, so the links that would close a cycle anyway are dropped first.
fn spanning_tree(
    count: usize,
    links: &[Link],
    by_name: impl Fn(u32, u32) -> Ordering,
) -> Vec<Link> {
    let mut sets = UnionFind::new(count);
    let (mut tree, mut candidates) = (Vec::with_capacity(count), Vec::<Link>::new());
    for tied in links.chunk_by(|a, b| a.rank() == b.rank()) {
        candidates
            .extend(tied.iter().filter(|l| sets.find_mut(l.caller) != sets.find_mut(l.callee)));
        candidates.sort_unstable_by(|a, b| by_name(a.callee, b.callee));
        tree.extend(candidates.drain(..).filter(|l| sets.union(l.caller, l.callee)));
    }
    tree
}
