//! Minimum-cost circulations with convex costs.

mod agenda;
mod chains;
mod forest;
mod simplex;

use crate::lists::Lists;
use simplex::Simplex;

pub(crate) type Node = u32;
pub(crate) type Cost = i128;

/// One straight piece of an arc's cost curve. It starts where the one before it ends, or at 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment {
    pub end: u64,
    pub unit_cost: Cost,
}

/// A network in which node 0 leads to all others.
#[derive(Default)]
pub(crate) struct Network {
    ends: Vec<[Node; 2]>,
    curves: Lists<Segment>,
}

impl Network {
    /// Adds an arc. The costs of its segments must not fall. Their last end is its capacity, which
    /// must be positive.
    pub fn add(&mut self, tail: Node, head: Node, curve: impl IntoIterator<Item = Segment>) {
        self.ends.push([tail, head]);
        self.curves.push(without_empty(curve.into_iter()));
    }

    /// The flow on each arc, in the order they were added, in a circulation of least cost.
    pub fn solve(&self) -> Vec<u64> {
        let (contracted, chain_of_arc) = chains::contract(self);
        let mut simplex = Simplex::new(&contracted);
        simplex.optimize();
        chain_of_arc.into_iter().map(|chain| simplex.flow(chain)).collect()
    }

    fn node_count(&self) -> usize {
        self.ends.as_flattened().iter().max().map_or(1, |&last| last as usize + 1)
    }
}

fn without_empty(curve: impl Iterator<Item = Segment>) -> impl Iterator<Item = Segment> {
    let mut reached = 0;
    curve.filter(move |segment| {
        let is_empty = segment.end <= reached;
        reached = reached.max(segment.end);
        !is_empty
    })
}

#[cfg(test)]
mod tests;
