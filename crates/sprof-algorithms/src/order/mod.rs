//! The order in which functions are processed: callers before callees.
//!
//! A profile may name a thousand times as many functions as the module defines, and comparing two
//! long names is slow. So names are never sorted as a whole, only where a choice depends on them.

mod components;
mod graph;
mod members;

use std::cmp::Ordering;

use crate::lists::{Lists, reachable};
use components::Components;
use graph::{Call, CallGraph};
pub use graph::{Edge, NodeId};

/// Returns each of the `wanted` nodes once, in processing order.
///
/// Strongly connected components come in the reverse of the order in which Tarjan's search
/// completes them, when it takes start nodes and callees in `name_order`. The members of one come
/// in order of discovery or, with `sort_members`, along its heaviest calls.
///
/// Edges may come in any order, and parallel ones add up. `name_order` must be a total order in
/// which no two nodes are equal.
pub fn top_down(
    node_count: usize,
    edges: &[Edge],
    wanted: &[NodeId],
    name_order: impl Fn(NodeId, NodeId) -> Ordering,
    sort_members: bool,
) -> Vec<NodeId> {
    let mut is_wanted = vec![false; node_count];
    wanted.iter().for_each(|node| is_wanted[node.index()] = true);
    let wanted_count = is_wanted.iter().filter(|&&wanted| wanted).count();

    // From any other node the search finds only more such nodes, so it need not go there.
    let matters = leads_to(node_count, edges, wanted);
    let calls = edges.iter().filter(|edge| matters[edge.callee.index()]);
    let calls = calls.map(|e| (e.caller.index(), Call { callee: e.callee, weight: e.weight }));
    let graph = CallGraph { calls: Lists::grouped(node_count, calls), name_order };
    let starts = (0..node_count as u32).map(NodeId).filter(|node| matters[node.index()]);

    let mut components = Components::new(&graph, starts.collect());
    let mut sorter = members::Sorter::new(&graph);
    let mut bottom_up = Vec::with_capacity(wanted_count);
    let keep = |node: &&NodeId| is_wanted[node.index()];
    while bottom_up.len() < wanted_count
        && let Some(members) = components.next_component()
    {
        if sort_members && members.iter().filter(keep).nth(1).is_some() {
            bottom_up.extend(sorter.sort(members, &is_wanted).iter().filter(keep).rev());
        } else {
            bottom_up.extend(members.iter().filter(keep).rev());
        }
    }
    bottom_up.reverse();
    bottom_up
}

/// Marks the nodes from which one of `targets` can be reached.
fn leads_to(node_count: usize, edges: &[Edge], targets: &[NodeId]) -> Vec<bool> {
    let callers = Lists::grouped(node_count, edges.iter().map(|e| (e.callee.index(), e.caller)));
    reachable(node_count, targets.iter().map(|node| node.index()), |node| {
        callers[node].iter().map(|caller| caller.index())
    })
}

#[cfg(test)]
mod tests;
