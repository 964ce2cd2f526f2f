//! Repeats the inlining of the profiled binary, so that its samples fit the code again.
//!
//! [`classic`] and [`prioritized`] choose the calls. Both act through the [`Inliner`].

mod classic;
mod imports;
mod leftovers;
mod prioritized;
mod promotion;
mod remarks;
mod verdict;

use std::collections::BTreeSet;

use bstr::ByteSlice;
use sprof_policy::probe::Factor;
use sprof_policy::runaway::{Guard, Permit};
use sprof_profile::{Guid, SamplesId};

pub use self::leftovers::DeferredEntryCounts;
use self::leftovers::Leftovers;
pub use self::verdict::direct_call_would_break;
use super::function::Turn;
use super::lookup::Lookup;
use super::{diagnostics, symbols};
use crate::llvm::{Call, Function, InlineCost, Phase};
use crate::probes::Probe;
use crate::settings::Inlining;

pub struct Outcome {
    /// Whether any call was inlined.
    pub any: bool,
    /// What ThinLTO must import for the back end to inline.
    pub imports: BTreeSet<Guid>,
}

pub fn run<'a>(
    turn: Turn<'_, 'a>,
    lookup: &mut Lookup<'_, 'a>,
    deferred: &mut DeferredEntryCounts<'a>,
) -> Outcome {
    let mut inliner = Inliner {
        turn,
        settings: &turn.loader.settings.inlining,
        lookup,
        guard: Guard::new(0),
        leftovers: Leftovers::default(),
        outcome: Outcome { any: false, imports: BTreeSet::new() },
    };
    if inliner.settings.prioritized {
        inliner.inline_by_priority();
    } else {
        inliner.inline_in_rounds();
    }
    if inliner.guard.is_exhausted() {
        diagnostics::warn_inlining_limit(turn.loader.module, turn.function);
    }
    // A context that is not inlined reaches its function's base at that function's turn.
    if !turn.loader.traits.context_sensitive {
        inliner.credit_leftovers(deferred);
    }
    inliner.outcome
}

struct Inliner<'s, 'c, 'a> {
    turn: Turn<'s, 'a>,
    settings: &'s Inlining,
    lookup: &'s mut Lookup<'c, 'a>,
    guard: Guard<Call<'a>, Function<'a>>,
    leftovers: Leftovers<'a>,
    outcome: Outcome,
}

/// A call that is up for inlining.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    call: Call<'a>,
    /// None if only the replay file asks for it.
    instance: Option<SamplesId>,
    /// How often the call ran. The classic inliner needs it only for promotion.
    count: u64,
    /// The share of the profile's call that this copy stands for.
    factor: Factor,
}

/// What can be done about a selected call.
enum Action<'a> {
    Inline(Function<'a>),
    Promote,
    /// Leave it to the ThinLTO back end, where the profile is applied again.
    Import,
    Nothing,
}

impl<'a> Inliner<'_, '_, 'a> {
    fn action(&self, call: Call<'a>) -> Action<'a> {
        match call.callee() {
            Some(callee) if callee == self.turn.function => Action::Nothing,
            Some(callee) if symbols::is_available(callee) => Action::Inline(callee),
            // Promotion would change the code so much that the second annotation misfits.
            _ if self.turn.loader.settings.phase == Phase::ThinPreLink => Action::Import,
            _ if call.is_indirect() => Action::Promote,
            _ => Action::Nothing,
        }
    }

    /// Inlines a direct call if all the rules agree, and returns the calls that replace it.
    fn try_inline(
        &mut self,
        candidate: Candidate<'a>,
        callee: Function<'a>,
    ) -> Option<Vec<Call<'a>>> {
        let permit = self.permit(candidate, callee)?;
        self.inline_with(permit, candidate, callee)
    }

    fn permit(
        &mut self,
        candidate: Candidate<'a>,
        callee: Function<'a>,
    ) -> Option<Permit<Function<'a>>> {
        if !self.settings.enabled {
            return None;
        }
        let call = candidate.call;
        let is_listed = candidate.instance.is_some()
            || self.lookup.instance(call).is_some()
            || self.replay_verdict(call).is_some_and(|verdict| verdict.listed);
        self.guard.permit(call, callee, is_listed)
    }

    fn inline_with(
        &mut self,
        permit: Permit<Function<'a>>,
        candidate: Candidate<'a>,
        callee: Function<'a>,
    ) -> Option<Vec<Call<'a>>> {
        let call = candidate.call;
        let verdict = self.verdict(candidate, callee);
        log::debug!(
            "{}: call of {}: {verdict:?}",
            self.turn.function.name().as_bstr(),
            callee.name().as_bstr()
        );
        match verdict {
            InlineCost::Never(_) => {
                self.remark_incompatible(call);
                return None;
            }
            InlineCost::Variable { cost, threshold } if cost >= threshold => return None,
            InlineCost::Always(_) | InlineCost::Variable { .. } => {}
        }

        let (location, block) = (call.location(), call.block());
        let copies = self.turn.loader.analyses.inline(call).ok()?;
        self.outcome.any = true;
        self.leftovers.remove(call);
        self.guard.record(
            permit,
            call,
            copies.iter().map(|&copy| (copy, copy.location() != location)),
        );
        self.turn.remarks.emit_inlined(self.remark_pass(), location, block, callee, verdict);
        if let Some((contexts, instance)) =
            self.lookup.catalog.contexts.as_mut().zip(candidate.instance)
        {
            contexts.mark_inlined(instance);
        }
        // Quirk: only the calls are scaled. Each copy of the body claims its full block counts.
        if candidate.factor.is_partial() {
            for probe in copies.iter().filter_map(|&copy| Probe::of(*copy)) {
                probe.set_factor(Factor(probe.factor.0 * candidate.factor.0));
            }
        }
        Some(copies)
    }
}
