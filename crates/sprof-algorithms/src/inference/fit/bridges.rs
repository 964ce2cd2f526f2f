//! Joins all islands of flow to the entry with two searches, however many there are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::inference::function::{ENTRY, FlowFunction, Jump};
use crate::inference::islands::{Lengths, taken_targets};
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
    let mut routes = [Side::Entry, Side::Exits].map(|side| Routes::new(function, side));
    for block in blocks.clone() {
        if is_island(block, &joined) {
            for routes in &mut routes {
                let passed = routes.book(function, block);
                extend_reachable(&mut joined, passed, |block| taken_targets(function, block));
            }
        }
    }
    routes.into_iter().for_each(|routes| routes.send(function));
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

/// The shortest routes between one side of the function and all blocks.
struct Routes {
    side: Side,
    /// Each block's first jump towards the side.
    steps: Vec<Option<usize>>,
    nearest_first: Vec<usize>,
    /// The units to be sent between each block and the side.
    units: Vec<u64>,
    is_booked: Vec<bool>,
}

impl Routes {
    /// Dijkstra's algorithm.
    fn new(function: &FlowFunction, side: Side) -> Self {
        let (count, lengths) = (function.blocks.len(), Lengths::new(function));
        let mut queue: BinaryHeap<_> = (0..count)
            .filter(|&block| match side {
                Side::Entry => block == ENTRY,
                Side::Exits => function.is_exit(block),
            })
            .map(|block| Reverse((0u64, block, None)))
            .collect();
        let (mut steps, mut nearest_first) = (vec![None; count], Vec::with_capacity(count));
        let mut is_settled = vec![false; count];
        while let Some(Reverse((distance, block, step))) = queue.pop() {
            if std::mem::replace(&mut is_settled[block], true) {
                continue;
            }
            steps[block] = step;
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
        Self { side, steps, nearest_first, units: vec![0; count], is_booked: vec![false; count] }
    }

    /// Plans one unit on a block's route. Yields the blocks on it that no earlier unit passes.
    fn book(&mut self, function: &FlowFunction, block: usize) -> impl Iterator<Item = usize> {
        let Self { side, steps, units, is_booked, .. } = self;
        units[block] += 1;
        let nearer = |&block: &usize| Some(side.ends(&function.jumps[steps[block]?]).0);
        std::iter::successors(Some(block), nearer)
            .take_while(|&block| !std::mem::replace(&mut is_booked[block], true))
    }

    fn send(mut self, function: &mut FlowFunction) {
        for &block in self.nearest_first.iter().rev() {
            if let Some(step) = self.steps[block] {
                let jump = &mut function.jumps[step];
                jump.count += self.units[block];
                self.units[self.side.ends(jump).0] += self.units[block];
            }
        }
    }
}
