//! A flow network in residual form.

use std::ops::Range;

use crate::lists::Lists;

pub(super) type Node = u32;
pub(super) type ArcId = u32;

pub(super) const SOURCE: Node = 0;
pub(super) const SINK: Node = 1;

/// The capacity that stands for "no limit". Larger counts do run into it, as they do in LLVM.
pub(super) const UNBOUNDED: u64 = 1 << 50;

/// An arc to be created.
#[derive(Clone, Copy)]
pub(super) struct Pipe {
    pub tail: Node,
    pub head: Node,
    pub capacity: u64,
    pub cost: i64,
}

/// One direction of a pipe.
#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub head: Node,
    pub reverse: ArcId,
    pub cost: i64,
}

pub(super) struct Network {
    /// Each node's arcs, forward and reverse ones alike, in the order of their pipes.
    arcs: Lists<Arc>,
    spare: Vec<u64>,
    unbounded: Vec<bool>,
    forward_arcs: Vec<ArcId>,
    /// The most that one path or one round may carry.
    pub step_limit: u64,
}

impl Network {
    pub fn new(node_count: usize, pipes: &[Pipe]) -> Self {
        // Half 2p is the forward arc of pipe p, and half 2p + 1 its reverse.
        let tails = pipes.iter().flat_map(|pipe| [pipe.tail as usize, pipe.head as usize]);
        let halves: Lists<u32> = Lists::grouped(node_count, tails.zip(0..));
        let mut arc_of_half = vec![0; halves.items().len()];
        halves.items().iter().zip(0..).for_each(|(&half, arc)| arc_of_half[half as usize] = arc);

        let arcs = halves.map(|&half| {
            let (pipe, reverse) = (pipes[half as usize / 2], arc_of_half[half as usize ^ 1]);
            match half % 2 {
                0 => Arc { head: pipe.head, reverse, cost: pipe.cost },
                _ => Arc { head: pipe.tail, reverse, cost: -pipe.cost },
            }
        });
        let forward_arcs: Vec<ArcId> = arc_of_half.iter().copied().step_by(2).collect();
        let mut spare = vec![0; arc_of_half.len()];
        for (pipe, &arc) in pipes.iter().zip(&forward_arcs) {
            spare[arc as usize] = pipe.capacity;
        }
        let unbounded = spare.iter().map(|&capacity| capacity == UNBOUNDED).collect();
        Self { arcs, spare, unbounded, forward_arcs, step_limit: step_limit(pipes) }
    }

    pub fn node_count(&self) -> usize {
        self.arcs.len()
    }

    pub fn arcs_from(&self, node: Node) -> Range<ArcId> {
        let range = self.arcs.range(node as usize);
        range.start as ArcId..range.end as ArcId
    }

    pub fn arc(&self, arc: ArcId) -> Arc {
        self.arcs.items()[arc as usize]
    }

    pub fn tail(&self, arc: ArcId) -> Node {
        self.arc(self.arc(arc).reverse).head
    }

    pub fn spare(&self, arc: ArcId) -> u64 {
        self.spare[arc as usize]
    }

    pub fn is_unbounded(&self, arc: ArcId) -> bool {
        self.unbounded[arc as usize]
    }

    /// The flow in a pipe, given by its position among those that the network was made of.
    pub fn flow(&self, pipe: usize) -> u64 {
        self.spare(self.arc(self.forward_arcs[pipe]).reverse)
    }

    pub fn send(&mut self, arc: ArcId, amount: u64) {
        let reverse = self.arc(arc).reverse;
        self.spare[arc as usize] -= amount;
        self.spare[reverse as usize] += amount;
    }

    pub fn bottleneck(&self, path: &[ArcId]) -> u64 {
        path.iter().map(|&arc| self.spare(arc)).fold(self.step_limit, u64::min)
    }

    /// Sends as much along a path as it can take.
    pub fn fill(&mut self, path: &[ArcId]) {
        let amount = self.bottleneck(path);
        path.iter().for_each(|&arc| self.send(arc, amount));
    }
}

/// LLVM moves at most 2^50 in a step, so that a count near 2^63 takes thousands of searches. That
/// is followed as long as it stays affordable, and beyond that a step takes all it can.
fn step_limit(pipes: &[Pipe]) -> u64 {
    const AFFORDABLE_PIPE_VISITS: u64 = 1 << 25;
    let supplies = pipes.iter().filter(|pipe| pipe.tail == SOURCE);
    let full_steps: u64 = supplies.map(|pipe| pipe.capacity / UNBOUNDED).sum();
    let affordable = full_steps.saturating_mul(pipes.len() as u64) <= AFFORDABLE_PIPE_VISITS;
    if affordable { UNBOUNDED } else { u64::MAX }
}
