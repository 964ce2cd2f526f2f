//! Repeats the inlining of the profiled binary, so that its samples fit the code again.
//!
//! [`classic`] and [`prioritized`] choose the calls. Both act through the [`Inliner`].

mod classic;
mod decisions;
mod imports;
mod leftovers;
mod prioritized;
mod promotion;
mod remarks;
mod verdict;

use std::collections::BTreeMap;
use std::ffi::CStr;

use sprof_policy::probe::Factor;
use sprof_policy::runaway::{Guard, Permit};
use sprof_profile::{Guid, Name, SamplesId};

use self::decisions::{Decisions, Effect, Subject};
pub use self::leftovers::DeferredEntryCounts;
use self::leftovers::Leftovers;
pub use self::verdict::direct_call_would_break;
use super::function::Turn;
use super::lookup::Lookup;
use super::{diagnostics, report, symbols};
use crate::llvm::{Call, Function, InlineCost, Phase};
use crate::probes::Probe;
use crate::settings::Inlining;

const NOT_HOT: &str = "the call is not hot";

pub struct Outcome<'a> {
    /// Whether any call was inlined.
    pub any: bool,
    /// What ThinLTO must import for the back end to inline.
    pub imports: BTreeMap<Guid, Name<'a>>,
}

pub fn run<'a>(
    turn: Turn<'_, 'a>,
    lookup: &mut Lookup<'_, 'a>,
    deferred: &mut DeferredEntryCounts<'a>,
) -> Outcome<'a> {
    let is_explained = lookup.catalog.journal.is_some() || log::log_enabled!(log::Level::Debug);
    let mut inliner = Inliner {
        turn,
        settings: &turn.loader.settings.inlining,
        lookup,
        guard: Guard::new(0),
        leftovers: Leftovers::default(),
        outcome: Outcome { any: false, imports: BTreeMap::new() },
        decisions: is_explained.then(Decisions::default),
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
    if let Some((journal, decisions)) =
        inliner.lookup.catalog.journal.as_mut().zip(inliner.decisions)
        && !decisions.list.is_empty()
    {
        let imports = inliner.outcome.imports.values().copied().collect();
        journal.inlinings.push(report::Inlining {
            function: turn.function,
            decisions: decisions.list,
            imports,
        });
    }
    inliner.outcome
}

struct Inliner<'s, 'c, 'a> {
    turn: Turn<'s, 'a>,
    settings: &'s Inlining,
    lookup: &'s mut Lookup<'c, 'a>,
    guard: Guard<Call<'a>, Function<'a>>,
    leftovers: Leftovers<'a>,
    outcome: Outcome<'a>,
    decisions: Option<Decisions<'a>>,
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
    Nothing(&'static str),
}

impl<'a> Inliner<'_, '_, 'a> {
    fn action(&self, call: Call<'a>) -> Action<'a> {
        match call.callee() {
            Some(callee) if callee == self.turn.function => {
                Action::Nothing("the call is recursive")
            }
            Some(callee) if symbols::is_available(callee) => Action::Inline(callee),
            // Promotion would change the code so much that the second annotation misfits.
            _ if self.turn.loader.settings.phase == Phase::ThinPreLink => Action::Import,
            _ if call.is_indirect() => Action::Promote,
            Some(callee) if callee.is_defined() => {
                Action::Nothing("the callee has no debug information")
            }
            _ => Action::Nothing("the callee is not defined in this module"),
        }
    }

    /// Inlines a direct call if all the rules agree, and returns the calls that replace it.
    fn try_inline(
        &mut self,
        candidate: Candidate<'a>,
        callee: Function<'a>,
    ) -> Option<Vec<Call<'a>>> {
        let permit = self.permit(candidate, callee)?;
        self.inline_with(
            permit,
            candidate,
            callee,
            self.subject(candidate.call, candidate.instance),
        )
    }

    fn permit(
        &mut self,
        candidate: Candidate<'a>,
        callee: Function<'a>,
    ) -> Option<Permit<Function<'a>>> {
        if !self.settings.enabled {
            self.leave(candidate.call, candidate.instance, "inlining is turned off");
            return None;
        }
        let call = candidate.call;
        let is_listed = candidate.instance.is_some()
            || self.lookup.instance(call).is_some()
            || self.replay_verdict(call).is_some_and(|verdict| verdict.listed);
        let permit = self.guard.permit(call, callee, is_listed);
        if permit.is_none() {
            self.leave(call, candidate.instance, "inlining would not end");
        }
        permit
    }

    fn inline_with(
        &mut self,
        permit: Permit<Function<'a>>,
        candidate: Candidate<'a>,
        callee: Function<'a>,
        subject: Option<Subject<'a>>,
    ) -> Option<Vec<Call<'a>>> {
        let call = candidate.call;
        let verdict = self.verdict(candidate, callee);
        if matches!(verdict, InlineCost::Never(_)) {
            self.remark_incompatible(call);
        }
        if !verdict.pays() {
            self.decide(subject, Effect::Left, verdict);
            return None;
        }
        let (location, block) = (call.location(), call.block());
        let copies = self
            .copy_body(candidate, callee)
            .map_err(|why| self.decide(subject, Effect::Left, why.to_string_lossy()))
            .ok()?;

        self.decide(subject, Effect::Inlined(&copies), verdict);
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
        if let Some(location) = location.filter(|_| candidate.instance.is_some()) {
            self.lookup.note_inlined_call(location);
        }
        if candidate.factor.is_partial() {
            for probe in copies.iter().filter_map(|&copy| Probe::of(*copy)) {
                probe.set_factor(Factor(probe.factor.0 * candidate.factor.0));
            }
        }
        Some(copies)
    }

    /// Quirk: unless its block probes are scaled, each copy of a body claims their full counts.
    fn copy_body(
        &self,
        candidate: Candidate<'a>,
        callee: Function<'a>,
    ) -> Result<Vec<Call<'a>>, &'static CStr> {
        let loader = self.turn.loader;
        // LLVM does not say which probes it has copied, so the originals are scaled for a moment.
        let _scaled = (loader.settings.improvements.scale_inlined_probes
            && candidate.factor.is_partial())
        .then(|| {
            Vec::from_iter(
                callee
                    .instructions()
                    .filter_map(|it| Probe::of(it)?.scale_for_now(candidate.factor)),
            )
        });
        loader.analyses.inline(candidate.call)
    }
}
