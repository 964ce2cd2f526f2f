//! Tarjan's search for strongly connected components, in name order and one component at a time.

use std::cmp::Ordering;

use super::graph::{CallGraph, NodeId};

/// The number of a node that the search has not found yet. Others count from 1.
const UNSEEN: u32 = 0;
/// The number of a node whose component is complete. It lowers no other node's link.
const COMPLETE: u32 = u32::MAX;
/// The factor by which each batch of start nodes is larger than the one before.
const BATCH_GROWTH: usize = 32;

/// A node on the search path.
struct Frame {
    node: NodeId,
    /// The lowest number that the node's subtree has a call to.
    low_link: u32,
    /// Where the node's own part of `Components::pending` starts.
    pending_start: usize,
    /// The node's position in `Components::open`.
    open_start: usize,
    /// Whether all its pending callees are in order, and not just the first.
    is_sorted: bool,
}

pub(super) struct Components<'a, F> {
    graph: &'a CallGraph<F>,
    numbers: Vec<u32>,
    discovered: u32,
    path: Vec<Frame>,
    /// The nodes still to try, the next one last: start nodes, then each frame's callees.
    pending: Vec<NodeId>,
    /// The nodes of incomplete components, in order of discovery.
    open: Vec<NodeId>,
    component: Vec<NodeId>,
    /// The start nodes whose names come after those in `pending`, unsorted.
    later_starts: Vec<NodeId>,
    batch_size: usize,
}

impl<'a, F: Fn(NodeId, NodeId) -> Ordering> Components<'a, F> {
    pub fn new(graph: &'a CallGraph<F>, starts: Vec<NodeId>) -> Self {
        Self {
            graph,
            numbers: vec![UNSEEN; graph.calls.len()],
            discovered: 0,
            path: Vec::new(),
            pending: Vec::new(),
            open: Vec::new(),
            component: Vec::new(),
            later_starts: starts,
            batch_size: 1,
        }
    }

    /// The members of the next component to be completed, in order of discovery.
    pub fn next_component(&mut self) -> Option<&[NodeId]> {
        loop {
            if self.pending.len() > self.path.last().map_or(0, |frame| frame.pending_start) {
                // A callee that was found meanwhile is a descendant, so its link is counted.
                let node = self.pending.pop()?;
                if self.numbers[node.index()] == UNSEEN {
                    self.enter(node);
                }
            } else if let Some(frame) = self.path.pop() {
                if self.leave(frame) {
                    return Some(&self.component);
                }
            } else if self.later_starts.is_empty() {
                return None;
            } else {
                self.take_starts();
            }
        }
    }

    fn enter(&mut self, node: NodeId) {
        self.discovered += 1;
        self.numbers[node.index()] = self.discovered;
        let mut low_link = self.discovered;
        let pending_start = self.pending.len();
        for call in &self.graph.calls[node.index()] {
            match self.numbers[call.callee.index()] {
                UNSEEN => self.pending.push(call.callee),
                number => low_link = low_link.min(number),
            }
        }
        let callees = &mut self.pending[pending_start..];
        if let Some(last) = callees.len().checked_sub(1) {
            callees.select_nth_unstable_by(last, descending(self.graph));
        }
        let open_start = self.open.len();
        self.path.push(Frame { node, low_link, pending_start, open_start, is_sorted: false });
        self.open.push(node);
    }

    /// Sorts the callees that the search did not come across below the first one.
    fn sort_remaining_callees(&mut self, start: usize) {
        let seen = |node: &mut NodeId| self.numbers[node.index()] != UNSEEN;
        self.pending.extract_if(start.., seen).for_each(drop);
        self.pending[start..].sort_unstable_by(descending(self.graph));
    }

    /// Returns whether leaving the node completes a component.
    fn leave(&mut self, frame: Frame) -> bool {
        if let Some(parent) = self.path.last_mut() {
            parent.low_link = parent.low_link.min(frame.low_link);
            if !std::mem::replace(&mut parent.is_sorted, true) {
                let start = parent.pending_start;
                self.sort_remaining_callees(start);
            }
        }
        let is_root = frame.low_link == self.numbers[frame.node.index()];
        if is_root {
            self.component.clear();
            self.component.extend(self.open.drain(frame.open_start..));
            self.component.iter().for_each(|member| self.numbers[member.index()] = COMPLETE);
        }
        is_root
    }

    /// Queues the next few start nodes. The first few usually lead to most of the others, which
    /// then need no sorting.
    fn take_starts(&mut self) {
        self.later_starts.retain(|node| self.numbers[node.index()] == UNSEEN);
        let split = self.later_starts.len().saturating_sub(self.batch_size);
        self.batch_size = self.batch_size.saturating_mul(BATCH_GROWTH);
        if split > 0 {
            self.later_starts.select_nth_unstable_by(split, descending(self.graph));
        }
        self.pending.extend(self.later_starts.drain(split..));
        self.pending.sort_unstable_by(descending(self.graph));
    }
}

fn descending<F: Fn(NodeId, NodeId) -> Ordering>(
    graph: &CallGraph<F>,
) -> impl Fn(&NodeId, &NodeId) -> Ordering {
    |&a, &b| if a == b { Ordering::Equal } else { (graph.name_order)(b, a) }
}
