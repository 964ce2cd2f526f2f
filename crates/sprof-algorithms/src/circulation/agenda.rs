//! The order in which the simplex method tries arcs.
//!
//! A step mostly opens further steps nearby in the function. Trying those first saves going round
//! all arcs again for each link in such a chain of events.

use std::collections::VecDeque;

use super::network::Node;

const BATCH: usize = 64;

/// A queue of batches of neighbouring arcs.
pub(super) struct Agenda {
    arcs: Vec<usize>,
    batch_of_arc: Vec<usize>,
    queue: VecDeque<usize>,
    is_queued: Vec<bool>,
    /// The positions in `arcs` that are left of the batch in hand.
    current: std::ops::Range<usize>,
    has_changed: bool,
}

impl Agenda {
    pub fn new(ends: &[[Node; 2]]) -> Self {
        let mut arcs: Vec<_> = (0..ends.len()).collect();
        arcs.sort_by_key(|&arc| ends[arc][0].max(ends[arc][1]));
        let mut batch_of_arc = vec![0; arcs.len()];
        arcs.iter().enumerate().for_each(|(position, &arc)| batch_of_arc[arc] = position / BATCH);
        let is_queued = vec![false; arcs.len().div_ceil(BATCH)];
        let queue = VecDeque::new();
        Self { arcs, batch_of_arc, queue, is_queued, current: 0..0, has_changed: true }
    }

    /// The next arc to try, or None once all have been tried with no change in between.
    pub fn next(&mut self) -> Option<usize> {
        if self.current.is_empty() {
            if self.queue.is_empty() && std::mem::take(&mut self.has_changed) {
                (0..self.is_queued.len()).for_each(|batch| self.enqueue(batch));
            }
            let batch = self.queue.pop_front()?;
            self.is_queued[batch] = false;
            self.current = batch * BATCH..self.arcs.len().min((batch + 1) * BATCH);
        }
        self.current.next().map(|position| self.arcs[position])
    }

    pub fn note_change(&mut self, arc: usize) {
        self.has_changed = true;
        let batch = self.batch_of_arc[arc];
        let nearby = batch.saturating_sub(1)..self.is_queued.len().min(batch + 2);
        nearby.for_each(|batch| self.enqueue(batch));
    }

    fn enqueue(&mut self, batch: usize) {
        if !std::mem::replace(&mut self.is_queued[batch], true) {
            self.queue.push_back(batch);
        }
    }
}
