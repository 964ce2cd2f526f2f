//! Keeps the reason for each decision, for the report and the trace.

use std::fmt;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use sprof_profile::{Name, SamplesId};
use sprof_report::Decision;

use super::Inliner;
use crate::llvm::Call;

/// What the inliner did about a call.
#[derive(Clone, Copy)]
pub(super) enum Effect<'r, 'a> {
    Left,
    /// With the calls that came in its place.
    Inlined(&'r [Call<'a>]),
}

/// The call that a decision is about, taken down while it still exists.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    /// The indirect one, in the case of a promotion.
    call: Call<'a>,
    callee: Name<'a>,
    line: u32,
    samples: u64,
    promoted: bool,
}

impl Subject<'_> {
    pub fn promoted(self) -> Self {
        Self { promoted: true, ..self }
    }
}

#[derive(Default)]
pub(super) struct Decisions<'a> {
    pub list: Vec<Decision>,
    /// A later round may decide again, and then has the last word.
    open: FxHashMap<Call<'a>, FxHashMap<Name<'a>, usize>>,
    parents: FxHashMap<Call<'a>, u32>,
}

impl<'a> Inliner<'_, '_, 'a> {
    /// None if nobody is asking.
    pub(super) fn subject(
        &self,
        call: Call<'a>,
        instance: Option<SamplesId>,
    ) -> Option<Subject<'a>> {
        self.decisions.as_ref()?;
        let samples = instance.map(|id| self.lookup.samples(id));
        let named = samples.and_then(|samples| self.turn.loader.symbols.resolve(samples.name));
        let callee = call.callee().or(named).map(|callee| Name::Text(callee.name()));
        Some(Subject {
            call,
            callee: callee.or(samples.map(|samples| samples.name))?,
            line: call.location().map_or(0, |location| location.position().line),
            samples: samples.map_or(0, |samples| samples.total),
            promoted: false,
        })
    }

    pub(super) fn leave(
        &mut self,
        call: Call<'a>,
        instance: Option<SamplesId>,
        reason: impl fmt::Display,
    ) {
        self.decide(self.subject(call, instance), Effect::Left, reason);
    }

    pub(super) fn decide(
        &mut self,
        subject: Option<Subject<'a>>,
        effect: Effect<'_, 'a>,
        reason: impl fmt::Display,
    ) {
        let Some((decisions, subject)) = self.decisions.as_mut().zip(subject) else { return };
        let Subject { call, callee, line, samples, promoted } = subject;
        log::debug!(
            "{}: call of {callee} on line {line}: {reason}",
            self.turn.function.name().as_bstr()
        );
        let decision = Decision {
            callee: callee.to_string(),
            parent: decisions.parents.get(&call).copied(),
            line,
            samples,
            promoted,
            inlined: matches!(effect, Effect::Inlined(_)),
            reason: reason.to_string(),
        };
        let index =
            *decisions.open.entry(call).or_default().entry(callee).or_insert(decisions.list.len());
        match decisions.list.get_mut(index) {
            Some(earlier) if earlier.promoted => {}
            Some(earlier) => *earlier = decision,
            None => decisions.list.push(decision),
        }
        if let Effect::Inlined(copies) = effect {
            // A new call may get the address of the one that is gone.
            for copy in copies {
                decisions.open.remove(copy);
                decisions.parents.insert(*copy, index as u32);
            }
        }
    }

    /// The direct call that a promotion left behind has been decided on already.
    pub(super) fn note_promoted_call(&mut self, subject: Option<Subject<'a>>, direct: Call<'a>) {
        if let Some((decisions, subject)) = self.decisions.as_mut().zip(subject) {
            let index = decisions
                .open
                .get(&subject.call)
                .and_then(|open| open.get(&subject.callee))
                .copied();
            decisions
                .open
                .insert(direct, index.map(|index| (subject.callee, index)).into_iter().collect());
        }
    }
}
