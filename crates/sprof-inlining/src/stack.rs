//! How much a profile may add to each stack frame.
//!
//! An inlined callee's variables stay on the stack for as long as its caller runs. That is
//! harmless once, but a recursion pays for them at every level. A module cannot see a recursion
//! that goes through another module or a pointer, so it must assume one wherever there is room.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// Even the smallest frame may take this many bytes, which is room for a few scalars.
pub const LEAST_ALLOWANCE: u64 = 64;
/// A larger frame may grow by this fraction of itself as well.
const OWN_FRAME_DIVISOR: u64 = 4;

/// One function of a module.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The size of its variables.
    pub bytes: u64,
    /// The positions of the functions that it calls.
    pub callees: Vec<usize>,
    /// It may run code that the module does not show.
    pub calls_out: bool,
    /// Such code may call it.
    pub is_called_from_outside: bool,
    /// No other module can name it, so LLVM inlines its last call however large it is.
    pub is_local: bool,
}

/// For each function, the largest frame of a callee that a profile may have inlined into it.
///
/// The limit is for each callee and not for their sum, because variables that are not in use at
/// the same time share their place.
pub fn allowances(frames: &[Frame]) -> Vec<u64> {
    let allowance = |(frame, may_recur): (&Frame, bool)| match may_recur {
        true => LEAST_ALLOWANCE + frame.bytes / OWN_FRAME_DIVISOR,
        false => u64::MAX,
    };
    frames.iter().zip(may_recur(frames)).map(allowance).collect()
}

/// The groups of two to `most` functions that call each other within the module.
pub fn cycles(frames: &[Frame], most: usize) -> Vec<Vec<usize>> {
    let mut graph = call_graph(frames);
    graph.remove_node(NodeIndex::new(frames.len()));
    let groups = kosaraju_scc(&graph).into_iter().filter(|it| (2..=most).contains(&it.len()));
    groups.map(|members| members.into_iter().map(NodeIndex::index).collect()).collect()
}

/// Marks the functions whose code may end up in a recursion.
fn may_recur(frames: &[Frame]) -> Vec<bool> {
    let graph = call_graph(frames);
    let is_cycle =
        |members: &Vec<_>| members.len() > 1 || graph.contains_edge(members[0], members[0]);
    let cycles = kosaraju_scc(&graph).into_iter().filter(is_cycle);
    let mut pending: Vec<_> =
        cycles.flatten().map(NodeIndex::index).filter(|&it| it < frames.len()).collect();
    let mut marks = vec![false; frames.len()];
    while let Some(function) = pending.pop() {
        if !std::mem::replace(&mut marks[function], true) {
            pending.extend(frames[function].callees.iter().filter(|&&it| frames[it].is_local));
        }
    }
    marks
}

/// The last node stands for all code outside the module.
fn call_graph(frames: &[Frame]) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    let nodes: Vec<_> = frames.iter().map(|_| graph.add_node(())).collect();
    let outside = graph.add_node(());
    for (frame, &node) in frames.iter().zip(&nodes) {
        graph.extend_with_edges(frame.callees.iter().map(|&callee| (node, nodes[callee])));
        graph.extend_with_edges(frame.calls_out.then_some((node, outside)));
        graph.extend_with_edges(frame.is_called_from_outside.then_some((outside, node)));
    }
    graph
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANY: u64 = u64::MAX;

    fn calling(callees: &[usize]) -> Frame {
        Frame { callees: callees.to_vec(), ..Frame::default() }
    }

    #[test]
    fn only_the_members_of_a_cycle_are_limited() {
        let frames =
            [calling(&[1, 3]), calling(&[2]), calling(&[1, 4]), calling(&[3]), calling(&[])];
        assert_eq!(allowances(&frames), [ANY, 64, 64, 64, ANY]);
    }

    #[test]
    fn a_cycle_may_close_outside_the_module() {
        let exported = |callees| Frame { is_called_from_outside: true, ..calling(callees) };
        let calls_out = || Frame { calls_out: true, ..Frame::default() };
        let frames = [exported(&[1]), calls_out(), exported(&[]), calls_out()];
        assert_eq!(allowances(&frames), [64, 64, ANY, ANY]);
    }

    #[test]
    fn a_local_callee_may_be_inlined_into_the_cycle() {
        let local = |callees| Frame { is_local: true, ..calling(callees) };
        let frames = [calling(&[0, 1]), local(&[2, 3]), local(&[]), calling(&[4]), local(&[])];
        assert_eq!(allowances(&frames), [64, 64, 64, ANY, ANY]);
    }

    #[test]
    fn a_large_frame_may_grow_in_proportion() {
        let frames =
            [Frame { bytes: 4000, ..calling(&[0]) }, Frame { bytes: ANY, ..calling(&[1]) }];
        assert_eq!(allowances(&frames), [1064, ANY / 4 + 64]);
    }

    #[test]
    fn a_long_chain_needs_no_deep_stack() {
        let length = 200_000;
        let frames: Vec<_> = (0..length).map(|it| calling(&[(it + 1) % length])).collect();
        assert!(allowances(&frames).iter().all(|&it| it == 64));
    }

    #[test]
    fn a_cycle_lies_within_the_module_and_has_a_few_functions() {
        let open = Frame { calls_out: true, is_called_from_outside: true, ..Frame::default() };
        let [a, b, c, d, e, f] = [1, 0, 2, 4, 5, 3].map(|callee| calling(&[callee]));
        let mut found = cycles(&[a, b, c, d, e, f, open.clone(), open], 2);
        found.iter_mut().for_each(|it| it.sort());
        assert_eq!(found, [[0, 1]]);
    }
}
