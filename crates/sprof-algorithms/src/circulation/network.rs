//! A network whose arcs have convex, piecewise linear costs.

use crate::lists::Lists;

pub(crate) type Node = u32;
pub(crate) type Cost = i128;

/// One straight piece of an arc's cost curve. It starts where the one before it ends, or at 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment {
    pub end: u64,
    pub unit_cost: Cost,
}

/// A network in which every node is reachable from node 0.
#[derive(Default)]
pub(crate) struct Network {
    pub(super) ends: Vec<[Node; 2]>,
    pub(super) curves: Lists<Segment>,
}

impl Network {
    /// Adds an arc. The costs of its segments must not fall. Their last end is its capacity, which
    /// must be positive.
    pub fn add(&mut self, tail: Node, head: Node, curve: impl IntoIterator<Item = Segment>) {
        self.ends.push([tail, head]);
        self.curves.push(without_empty(curve.into_iter()));
    }

    pub(super) fn node_count(&self) -> usize {
        self.ends.as_flattened().iter().max().map_or(1, |&last| last as usize + 1)
    }
}

pub(super) fn without_empty(curve: impl Iterator<Item = Segment>) -> impl Iterator<Item = Segment> {
    let mut reached = 0;
    curve.filter(move |segment| {
        let is_empty = segment.end <= reached;
        reached = reached.max(segment.end);
        !is_empty
    })
}
