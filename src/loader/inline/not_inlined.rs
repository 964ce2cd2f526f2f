//! The calls that have call-site samples and have not been inlined so far.

use rustc_hash::FxHashMap;
use sprof_profile::SamplesId;

use crate::llvm::CallId;

/// Calls with their samples, in the order in which they were met.
#[derive(Default)]
pub struct NotInlinedCalls {
    /// A removed call leaves a gap, so that the others keep their positions.
    entries: Vec<Option<(CallId, SamplesId)>>,
    positions: FxHashMap<CallId, usize>,
}

impl NotInlinedCalls {
    /// A call that is listed already keeps its first samples.
    pub fn insert(&mut self, call: CallId, instance: SamplesId) {
        self.positions.entry(call).or_insert_with(|| {
            self.entries.push(Some((call, instance)));
            self.entries.len() - 1
        });
    }

    pub fn get(&self, call: CallId) -> Option<SamplesId> {
        self.entries[*self.positions.get(&call)?].map(|(_, instance)| instance)
    }

    pub fn remove(&mut self, call: CallId) {
        if let Some(position) = self.positions.remove(&call) {
            self.entries[position] = None;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (CallId, SamplesId)> {
        self.entries.iter().flatten().copied()
    }
}
