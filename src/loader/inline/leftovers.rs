//! Calls that were inlined in the profiled binary but stay calls now.
//!
//! Their samples were taken in the caller, and belong to the callee from here on.

use std::mem;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use sprof_profile::{Attributes, SamplesId};

use super::Inliner;
use crate::llvm::{Call, Function};

/// Calls with their instances, in the order in which they were met.
#[derive(Default)]
pub(super) struct Leftovers<'a> {
    /// A removed call leaves a gap, so that the others keep their positions.
    entries: Vec<Option<(Call<'a>, SamplesId)>>,
    positions: FxHashMap<Call<'a>, usize>,
}

impl<'a> Leftovers<'a> {
    /// A call that is listed already keeps its first instance.
    pub fn insert(&mut self, call: Call<'a>, instance: SamplesId) {
        self.positions.entry(call).or_insert_with(|| {
            self.entries.push(Some((call, instance)));
            self.entries.len() - 1
        });
    }

    pub fn get(&self, call: Call<'a>) -> Option<SamplesId> {
        self.entries[*self.positions.get(&call)?].map(|(_, instance)| instance)
    }

    pub fn remove(&mut self, call: Call<'a>) {
        if let Some(position) = self.positions.remove(&call) {
            self.entries[position] = None;
        }
    }
}

/// Calls to add to the entry counts of callees, once all of them have been annotated.
#[derive(Default)]
pub struct DeferredEntryCounts<'a>(IndexMap<Function<'a>, u64, FxBuildHasher>);

impl DeferredEntryCounts<'_> {
    pub fn apply(self) {
        for (callee, calls) in self.0 {
            callee.add_to_entry_count(calls);
        }
    }
}

impl<'a> Inliner<'_, '_, 'a> {
    pub(super) fn credit_leftovers(&mut self, deferred: &mut DeferredEntryCounts<'a>) {
        for (call, instance) in mem::take(&mut self.leftovers).entries.into_iter().flatten() {
            let Some(callee) = call.callee().filter(|callee| callee.is_defined()) else { continue };
            self.remark_not_repeated(call, callee);

            let calls = self.lookup.store().head_estimate(instance);
            let samples = &mut self.lookup.catalog.profile.store[instance];
            if calls == 0 || samples.attributes.contains(Attributes::DUPLICATED_INTO_BASE) {
                continue;
            }
            if !self.settings.merge_leftovers {
                let sum = deferred.0.entry(callee).or_default();
                *sum = sum.wrapping_add(calls);
            } else if samples.head == 0 {
                // Copies of a call share an instance. The head count shows that it has been merged.
                samples.head = calls;
                self.lookup.merge_into_callee(instance, callee);
            }
        }
    }
}
