//! Joins all islands of flow to the entry with two searches, however many there are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::inference::function::{ENTRY, FlowFunction, Jump};
use crate::inference::islands::{JumpLengths, taken_targets};
use crate::lists::{extend_reachable, reachable};

/// Sends one more unit from the entry through each island to an exit.
pub(super) fn join_islands(function: &mut FlowFunction) {
    let blocks = 0..function.blocks.len();
    let mut joined = reachable(blocks.len(), [ENTRY], |block| taken_targets(function, block));
    let is_island =
        |block: usize, joined: &[bool]| !joined[block] && function.blocks[block].count > 0;
    if !blocks.clone().any(|block| is_island(block, &joined)) {
        return;
    }
    let mut trees = [Side::Entry, Side::Exits].map(|side| ShortestPathTree::new(function, side));
    for block in blocks.clone() {
        if is_island(block, &joined) {
            for tree in &mut trees {
                let passed = tree.reserve(function, block);
                extend_reachable(&mut joined, passed, |block| taken_targets(function, block));
            }
        }
    }
    trees.into_iter().for_each(|tree| tree.send(function));
    for block in blocks {
        function.blocks[block].count = function.inflow(block).max(function.outflow(block));
    }
}

#[derive(Clone, Copy)]
enum Side {
    Entry,
    Exits,
}

impl Side {
    /// The end of a jump that is nearer to this side, and the other one.
    fn ends(self, jump: &Jump) -> (usize, usize) {
        match self {
            Self::Entry => (jump.source, jump.target),
            Self::Exits => (jump.target, jump.source),
        }
    }
}

/// The shortest paths between the entry, or the exits, and all blocks.
struct ShortestPathTree {
    side: Side,
    /// Each block's first jump towards the side.
    parents: Vec<Option<usize>>,
    nearest_first: Vec<usize>,
    /// The units to be sent between each block and the side.
    units: Vec<u64>,
    is_reserved: Vec<bool>,
}

impl ShortestPathTree {
    /// Dijkstra's algorithm.
    fn new(function: &FlowFunction, side: Side) -> Self {
        let (count, lengths) = (function.blocks.len(), JumpLengths::new(function));
        let mut queue: BinaryHeap<_> = (0..count)
            .filter(|&block| match side {
                Side::Entry => block == ENTRY,
                Side::Exits => function.is_exit(block),
            })
            .map(|block| Reverse((0u64, block, None)))
            .collect();
        let (mut parents, mut nearest_first) = (vec![None; count], Vec::with_capacity(count));
        let mut is_settled = vec![false; count];
        while let Some(Reverse((distance, block, parent))) = queue.pop() {
            if std::mem::replace(&mut is_settled[block], true) {
                continue;
            }
            parents[block] = parent;
            nearest_first.push(block);
            for index in function.blocks[block].jumps.clone().chain(function.jumps_into(block)) {
                let jump = &function.jumps[index];
                let (near, far) = side.ends(jump);
                if near == block {
                    let distance = distance.saturating_add(lengths.of(jump));
                    queue.push(Reverse((distance, far, Some(index))));
                }
            }
        }
        Self {
            side,
            parents,
            nearest_first,
            units: vec![0; count],
            is_reserved: vec![false; count],
        }
    }

    /// Reserves one unit on a block's path. Yields the blocks on it that no earlier unit passes.
    fn reserve(&mut self, function: &FlowFunction, block: usize) -> impl Iterator<Item = usize> {
        let Self { side, parents, units, is_reserved, .. } = self;
        units[block] += 1;
        let nearer = |&block: &usize| Some(side.ends(&function.jumps[parents[block]?]).0);
        std::iter::successors(Some(block), nearer)
            .take_while(|&block| !std::mem::replace(&mut is_reserved[block], true))
    }

    fn send(mut self, function: &mut FlowFunction) {
        for &block in self.nearest_first.iter().rev() {
            if let Some(parent) = self.parents[block] {
                let jump = &mut function.jumps[parent];
                jump.count += self.units[block];
                self.units[self.side.ends(jump).0] += self.units[block];
            }
        }
    }
}
