//! The not-inlined merge, for calls that were inlined in the profiled binary but stay calls now.
//!
//! Their call-site samples were taken in the caller, and belong to the callee from here on.

use std::collections::BTreeMap;

use sprof_matching::{Survey, SurveyedFunction};
use sprof_profile::{Attributes, SamplesId};

use crate::module_samples::ModuleSamples;
use crate::scattered::{self, Scattered};

/// What to do with call-site samples that were not inlined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NotInlined {
    Merge,
    /// The callee may have been annotated already, so it can only be told of the calls.
    CountCalls,
}

/// What a callee has got, or is owed.
#[derive(Debug, PartialEq, Eq)]
pub enum Credit {
    Nothing,
    MergedInto(SamplesId),
    /// To add to its entry count.
    Calls(u64),
}

impl<'a> ModuleSamples<'a> {
    pub fn credit_callee(
        &mut self,
        instance: SamplesId,
        callee: &SurveyedFunction<'a>,
        policy: NotInlined,
    ) -> Credit {
        let (calls, samples) = (self.store().head_estimate(instance), &self.store()[instance]);
        if calls == 0 || samples.attributes.contains(Attributes::DUPLICATED_INTO_BASE) {
            return Credit::Nothing;
        }
        match policy {
            NotInlined::CountCalls => Credit::Calls(calls),
            // Copies of a call share an instance. The head count shows that it has been merged.
            NotInlined::Merge if samples.head != 0 => Credit::Nothing,
            NotInlined::Merge => {
                self.profile.store[instance].head = calls;
                Credit::MergedInto(self.merge(instance, callee))
            }
        }
    }

    /// Gives each function its [`scattered`] samples. Call this before any is annotated.
    pub fn gather_scattered(&mut self, survey: &Survey<'a>) {
        if !self.is_nested() || self.binding.flattens() {
            return;
        }
        // One set may lie inside another, so all are summed apart before any record grows.
        let mut sums = BTreeMap::new();
        for Scattered { owner, samples, id, within } in
            scattered::find(&mut self.profile, self.binding, survey)
        {
            self.adopt(samples, || id);
            let name = self.binding.name(self.binding.symbol_of(&survey[owner]));
            let store = &mut self.profile.store;
            let sum = *sums.entry(owner).or_insert_with(|| store.add_empty(name));
            let calls = if within.is_some() { store.head_estimate(samples) } else { 0 };
            store.merge(sum, samples, |_, call| call);
            (store[sum].name, store[sum].head) = (name, store[sum].head.saturating_add(calls));
        }
        sums.into_iter().for_each(|(owner, sum)| _ = self.merge(sum, &survey[owner]));
    }

    fn merge(&mut self, instance: SamplesId, callee: &SurveyedFunction<'a>) -> SamplesId {
        let binding = self.binding;
        let destination = self.record(binding.symbol_of(callee)).unwrap_or_else(|| {
            // Quirk: this ignores the callee's suffix policy, which its own search obeys.
            let symbol = binding.canonical(callee.symbol);
            let empty = || self.profile.store.add_empty(binding.name(symbol));
            *self.outlined.entry(symbol).or_insert_with(empty)
        });
        let store = &mut self.profile.store;
        store.merge(destination, instance, |samples, call| binding.locate_again(samples, call));
        store.mark_synthetic(destination);
        destination
    }
}
