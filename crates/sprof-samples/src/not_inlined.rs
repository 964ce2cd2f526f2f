//! The not-inlined merge, for calls that were inlined in the profiled binary but stay calls now.
//!
//! Their call-site samples were taken in the caller, and belong to the callee from here on.

use sprof_matching::SurveyedFunction;
use sprof_profile::{Attributes, SamplesId};

use crate::module_samples::ModuleSamples;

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

    fn merge(&mut self, instance: SamplesId, callee: &SurveyedFunction<'a>) -> SamplesId {
        let binding = self.binding;
        let destination = self.record(callee.canonical).unwrap_or_else(|| {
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
