//! Pricing: the order in which the simplex method tries arcs as entering arcs.
//!
//! After a pivot, the next profitable arc is usually nearby in the function. Trying the nearby arcs
//! first avoids a pass over all arcs for each pivot.

use std::collections::VecDeque;

use super::network::Node;

const BLOCK_SIZE: usize = 64;

/// A queue of blocks of neighbouring arcs.
pub(super) struct BlockPricing {
    arcs: Vec<usize>,
    block_of_arc: Vec<usize>,
    queue: VecDeque<usize>,
    is_queued: Vec<bool>,
    /// The positions in `arcs` that remain of the current block.
    current: std::ops::Range<usize>,
    has_pivoted: bool,
}

impl BlockPricing {
    pub fn new(ends: &[[Node; 2]]) -> Self {
        let mut arcs: Vec<_> = (0..ends.len()).collect();
        arcs.sort_by_key(|&arc| ends[arc][0].max(ends[arc][1]));
        let mut block_of_arc = vec![0; arcs.len()];
        arcs.iter()
            .enumerate()
            .for_each(|(position, &arc)| block_of_arc[arc] = position / BLOCK_SIZE);
        let is_queued = vec![false; arcs.len().div_ceil(BLOCK_SIZE)];
        let queue = VecDeque::new();
        Self { arcs, block_of_arc, queue, is_queued, current: 0..0, has_pivoted: true }
    }

    /// The next arc to try, or `None` once all have been tried without a pivot.
    pub fn next(&mut self) -> Option<usize> {
        if self.current.is_empty() {
            if self.queue.is_empty() && std::mem::take(&mut self.has_pivoted) {
                (0..self.is_queued.len()).for_each(|block| self.enqueue(block));
            }
            let block = self.queue.pop_front()?;
            self.is_queued[block] = false;
            self.current = block * BLOCK_SIZE..self.arcs.len().min((block + 1) * BLOCK_SIZE);
        }
        self.current.next().map(|position| self.arcs[position])
    }

    pub fn note_pivot(&mut self, arc: usize) {
        self.has_pivoted = true;
        let block = self.block_of_arc[arc];
        let nearby = block.saturating_sub(1)..self.is_queued.len().min(block + 2);
        nearby.for_each(|block| self.enqueue(block));
    }

    fn enqueue(&mut self, block: usize) {
        if !std::mem::replace(&mut self.is_queued[block], true) {
            self.queue.push_back(block);
        }
    }
}
