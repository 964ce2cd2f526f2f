//! Joins islands: loops in which flow circles although none enters from outside.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::function::{ENTRY, FlowFunction, Jump};
use super::options::UNLIKELY_COST;
use crate::lists::{extend_reachable, reachable};

/// Sends one more unit from the entry through each island to an exit.
pub(super) fn join(function: &mut FlowFunction) {
    let block_count = function.blocks.len();
    let mut joined = reachable(block_count, [ENTRY], |block| taken_targets(function, block));
    for island in 0..block_count {
        if joined[island] || function.blocks[island].count == 0 {
            continue;
        }
        let mut path = shortest_path(function, ENTRY, |block| block == island);
        path.extend(shortest_path(function, island, |block| function.is_exit(block)));

        let add_one = |count: &mut u64| *count = count.wrapping_add(1);
        add_one(&mut function.blocks[ENTRY].count);
        for &jump in &path {
            add_one(&mut function.jumps[jump].count);
            add_one(&mut function.blocks[function.jumps[jump].target].count);
        }
        let visited = path.iter().map(|&jump| function.jumps[jump].target);
        extend_reachable(&mut joined, visited, |block| taken_targets(function, block));
    }
}

pub(super) fn taken_targets(function: &FlowFunction, block: usize) -> impl Iterator<Item = usize> {
    function.jumps_from(block).iter().filter(|jump| jump.count > 0).map(|jump| jump.target)
}

/// The jumps from `start` to the nearest goal, last first, by Dijkstra's algorithm.
fn shortest_path(
    function: &FlowFunction,
    start: usize,
    is_goal: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let lengths = JumpLengths::new(function);
    let mut distances = vec![u64::MAX; function.blocks.len()];
    let mut parents: Vec<Option<usize>> = vec![None; function.blocks.len()];
    let mut queue = BinaryHeap::from([Reverse((0, start))]);
    distances[start] = 0;
    while let Some(Reverse((distance, block))) = queue.pop() {
        if is_goal(block) {
            let previous = |&jump: &usize| parents[function.jumps[jump].source];
            return std::iter::successors(parents[block], previous).collect();
        }
        if distance > distances[block] {
            continue;
        }
        for (index, jump) in function.blocks[block].jumps.clone().zip(function.jumps_from(block)) {
            let distance = distance.saturating_add(lengths.of(jump));
            if distance < distances[jump.target] {
                distances[jump.target] = distance;
                parents[jump.target] = Some(index);
                queue.push(Reverse((distance, jump.target)));
            }
        }
    }
    Vec::new()
}

/// Jump lengths that favour paths on which one more unit changes the branch probabilities least.
pub(super) struct JumpLengths {
    base: u64,
    /// Longer than any route over jumps that are taken.
    untaken: u64,
}

impl JumpLengths {
    const MIN_BASE: u64 = 10_000;

    pub fn new(function: &FlowFunction) -> Self {
        let span = 2 * (function.blocks.len() as u64 + 1);
        let base =
            function.blocks[ENTRY].count.min(u64::from(UNLIKELY_COST) / span).max(Self::MIN_BASE);
        Self { base, untaken: base * span }
    }

    pub fn of(&self, jump: &Jump) -> u64 {
        match jump.count {
            _ if jump.unlikely => UNLIKELY_COST.into(),
            0 => self.untaken,
            count => self.base + self.base / count,
        }
    }
}
