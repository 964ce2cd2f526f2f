//! Follows single branches and calls from trace to trace, for the hints in a profile.

use std::collections::{BTreeMap, BTreeSet};

use sprof_profile::Lengths;
use sprof_symbolize::Place;

use super::predictor::Predictor;
use super::walk::{Sample, Walker};

/// Only so much of each trace is looked at, which keeps the cost small.
const BRANCHES_OF_TRACE: usize = 1 << 12;
const STEPS_OF_TRACE: usize = 1 << 14;

#[derive(Default)]
pub struct Habits {
    predictor: Predictor<Place>,
    library_calls: BTreeMap<Place, Lengths>,
}

impl Habits {
    /// The walker must have walked the sample.
    pub fn observe(&mut self, walker: &mut Walker, sample: &Sample) {
        let trace = &sample.trace[..sample.trace.len().min(STEPS_OF_TRACE)];
        let start = Sample { trace, ..*sample };
        for (branch, is_taken) in walker.branches(&start).take(BRANCHES_OF_TRACE) {
            self.predictor.observe(branch, is_taken);
        }
        for (call, length) in walker.library_calls(&start) {
            self.library_calls.entry(call).or_default().count(length);
        }
    }

    /// The branches that are often missed, and the third arguments of the calls of libraries.
    pub fn finish(self) -> (BTreeSet<Place>, BTreeMap<Place, Lengths>) {
        (self.predictor.often_missed().collect(), self.library_calls)
    }
}
