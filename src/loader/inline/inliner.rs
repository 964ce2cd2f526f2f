//! Inlines or imports one chosen call at a time, and keeps the books.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fmt;

use rustc_hash::FxHashSet;
use sprof_inlining::runaway::{Guard, Permit};
use sprof_profile::probe::Factor;
use sprof_profile::{Guid, Name, SamplesId};
use sprof_report::Decision;
use sprof_samples::ImportRules;

use super::advisor::{Advisor, can_be_inlined};
use super::decisions::{CallFacts, Decisions};
use super::not_inlined::NotInlinedCalls;
use super::remarks::Remarks;
use crate::llvm::{Bodies, CallEditor, CallId, Function, InlineCost, RemarkEmitter};
use crate::loader::diagnostics;
use crate::loader::lookup::Lookup;
use crate::probes::Probe;

pub const NOT_HOT: &str = "the call is not hot";

#[derive(Default)]
pub struct Outcome<'a> {
    /// Whether any call was inlined.
    pub any: bool,
    /// What ThinLTO must import for the back end to inline.
    pub imports: BTreeMap<Guid, Name<'a>>,
    /// The call-site samples of calls that stay calls, each with its callee.
    pub not_inlined: Vec<(SamplesId, Function<'a>)>,
    /// Kept only for a report or a trace.
    pub decisions: Vec<Decision>,
}

pub struct Inliner<'s, 'a> {
    pub advisor: Advisor<'s, 'a>,
    pub lookup: Lookup<'s, 'a>,
    pub editor: CallEditor<'s, 'a>,
    pub remarks: Remarks<'a>,
    pub guard: Guard<CallId, Function<'a>>,
    pub not_inlined: NotInlinedCalls,
    pub decisions: Decisions<'a>,
    inlined: FxHashSet<SamplesId>,
    outcome: Outcome<'a>,
}

/// A call that is up for inlining.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub call: CallId,
    /// None if only the replay file asks for it.
    pub instance: Option<SamplesId>,
    /// How often the call ran. The classic inliner needs it only for promotion.
    pub count: u64,
    /// The share of the profile's call that this copy stands for.
    pub factor: Factor,
}

/// What can be done about a selected call.
pub enum Action<'a> {
    Inline(Function<'a>),
    Promote,
    /// Leave it to the ThinLTO back end, where the profile is applied again.
    Import,
    Nothing(&'static str),
}

impl<'s, 'a> Inliner<'s, 'a> {
    pub fn new(
        advisor: Advisor<'s, 'a>,
        lookup: Lookup<'s, 'a>,
        bodies: &'s mut Bodies<'a>,
        emitter: RemarkEmitter<'a>,
    ) -> Self {
        let is_explained = lookup.is_for_report() || log::log_enabled!(log::Level::Debug);
        Self {
            advisor,
            lookup,
            editor: CallEditor::new(bodies, advisor.analyses),
            remarks: Remarks::new(emitter, advisor.caller, advisor.settings.phase_in_remarks),
            guard: Guard::new(0),
            not_inlined: NotInlinedCalls::default(),
            decisions: Decisions::new(advisor.caller, is_explained),
            inlined: FxHashSet::default(),
            outcome: Outcome::default(),
        }
    }

    pub fn finish(mut self) -> Outcome<'a> {
        if self.guard.is_exhausted() {
            diagnostics::warn_inlining_limit(self.advisor.caller);
        }
        // A context that is not inlined is merged when its own function is annotated.
        for (id, instance) in self.not_inlined.iter().filter(|_| self.lookup.samples.is_nested()) {
            let call = self.editor.call(id);
            if let Some(callee) = call.callee().filter(|callee| callee.is_defined()) {
                self.remarks.not_repeated(call, callee);
                self.outcome.not_inlined.push((instance, callee));
            }
        }
        if self.advisor.settings.merge_indirect_targets && self.lookup.samples.is_nested() {
            self.list_indirect_targets();
        }
        Outcome { decisions: self.decisions.into_list(), ..self.outcome }
    }

    fn list_indirect_targets(&mut self) {
        for call in self.editor.body(self.advisor.caller).calls().filter(|call| call.is_indirect())
        {
            let instances = self.lookup.targets(call).instances.into_iter();
            for instance in instances.filter(|instance| !self.inlined.contains(instance)) {
                let callee = self.lookup.function(self.lookup.store()[instance].name);
                let callee = callee.filter(|callee| callee.is_defined());
                self.outcome.not_inlined.extend(callee.map(|callee| (instance, callee)));
            }
        }
    }

    pub fn action(&self, call: CallId) -> Action<'a> {
        let call = self.editor.call(call);
        match call.callee() {
            Some(callee) if callee == self.advisor.caller => {
                Action::Nothing("the call is recursive")
            }
            Some(callee) if can_be_inlined(callee) => Action::Inline(callee),
            // Promotion would change the code so much that the second annotation misfits.
            _ if self.advisor.settings.before_thin_link => Action::Import,
            _ if call.is_indirect() => Action::Promote,
            Some(callee) if callee.is_defined() => {
                Action::Nothing("the callee has no debug information")
            }
            _ => Action::Nothing("the callee is not defined in this module"),
        }
    }

    /// Inlines a direct call if all the rules agree, and returns the calls that replace it.
    pub fn try_inline(
        &mut self,
        candidate: Candidate,
        callee: Function<'a>,
    ) -> Option<Vec<CallId>> {
        let permit = self.permit(candidate, callee)?;
        self.inline_with(permit, candidate, callee, self.facts(candidate.call, candidate.instance))
    }

    pub fn permit(
        &mut self,
        Candidate { call: id, instance, .. }: Candidate,
        callee: Function<'a>,
    ) -> Option<Permit<Function<'a>>> {
        if !self.advisor.settings.enabled {
            self.leave(id, instance, "inlining is turned off");
            return None;
        }
        let call = self.editor.call(id);
        let is_listed = instance.is_some()
            || self.lookup.instance(call).is_some()
            || self.advisor.replay_verdict(call).is_some_and(|verdict| verdict.listed);
        let permit = self.guard.permit(id, callee, is_listed);
        if permit.is_none() {
            self.leave(id, instance, "inlining would not end");
        }
        permit
    }

    pub fn inline_with(
        &mut self,
        permit: Permit<Function<'a>>,
        candidate: Candidate,
        callee: Function<'a>,
        facts: Option<CallFacts<'a>>,
    ) -> Option<Vec<CallId>> {
        let call = self.editor.call(candidate.call);
        let (location, instance) = (call.location(), candidate.instance);
        let samples = instance.map(|id| &self.lookup.store()[id]);
        let verdict =
            self.advisor.verdict(call, self.editor.body(callee), candidate.count, samples);
        if matches!(verdict, InlineCost::Never(_)) {
            self.remarks.incompatible(call);
        }
        if !verdict.pays() {
            self.decisions.left(facts, verdict);
            return None;
        }
        let copies = (self.copy_body(candidate, callee, verdict))
            .map_err(|why| self.decisions.left(facts, why.to_string_lossy()))
            .ok()?;

        self.decisions.inlined(facts, verdict, &copies);
        self.outcome.any = true;
        self.inlined.extend(instance);
        self.not_inlined.remove(candidate.call);
        let has_own_location =
            |&copy: &CallId| (copy, self.editor.call(copy).location() != location);
        self.guard.record(permit, candidate.call, copies.iter().map(has_own_location));
        instance.into_iter().for_each(|instance| self.lookup.note_inlined(instance, location));
        if candidate.factor.is_partial() {
            for probe in copies.iter().filter_map(|&copy| Probe::of(*self.editor.call(copy))) {
                probe.set_factor(Factor(probe.factor.0 * candidate.factor.0));
            }
        }
        Some(copies)
    }

    /// Quirk: unless its block probes are scaled, each copy of a body claims their full counts.
    fn copy_body(
        &mut self,
        Candidate { call, factor, .. }: Candidate,
        callee: Function<'a>,
        cost: InlineCost,
    ) -> Result<Vec<CallId>, &'static CStr> {
        // LLVM does not say which probes it has copied, so the originals are scaled for a moment.
        let mut scaled = Vec::new();
        if self.advisor.settings.scale_inlined_probes && factor.is_partial() {
            let probes = self.editor.body(callee).instructions().filter_map(Probe::of);
            scaled
                .extend(probes.filter_map(|it| Some((it.scale(factor)?, self.editor.id(it.call)))));
        }
        let copies = self.editor.inline(call, cost, (self.remarks.emitter, self.remarks.pass));
        scaled.into_iter().for_each(|(saved, probe)| saved.restore(self.editor.call(probe)));
        copies
    }

    pub fn import_for(&mut self, id: CallId) {
        let call = self.editor.call(id);
        let is_replayed = self.advisor.is_replayed(call);
        let instances = match call.is_indirect() {
            true => self.lookup.targets(call).instances,
            false => Vec::from_iter(self.lookup.instance(call)),
        };
        if instances.is_empty() && is_replayed {
            let name = call.called_symbol().map(Name::Text);
            self.outcome.imports.extend(name.map(|name| (name.guid(), name)));
        }
        for &instance in &instances {
            self.leave(id, Some(instance), "left to the ThinLTO link");
        }
        let rules = ImportRules {
            hot_threshold: if is_replayed { 0 } else { self.advisor.hotness.thresholds.hot },
            obey_preinliner: self.advisor.settings.obey_preinliner,
        };
        let samples = self.lookup.samples;
        for name in samples.worth_importing(instances, rules) {
            if !self.lookup.function(name).is_some_and(Function::is_defined) {
                self.outcome.imports.insert(samples.binding().present_guid(name), name);
            }
        }
    }

    /// Notes why a call stays as it is.
    pub fn leave(&mut self, call: CallId, instance: Option<SamplesId>, reason: impl fmt::Display) {
        self.decisions.left(self.facts(call, instance), reason);
    }

    /// None if decisions are not being kept.
    pub fn facts(&self, id: CallId, instance: Option<SamplesId>) -> Option<CallFacts<'a>> {
        let call = self.decisions.are_kept().then(|| self.editor.call(id))?;
        let samples = instance.map(|id| &self.lookup.store()[id]);
        let named = samples.and_then(|samples| self.lookup.function(samples.name));
        let callee = call.callee().or(named).map(|callee| Name::Text(callee.name()));
        let position = call.location().map(|location| self.lookup.locator.position(location));
        Some(CallFacts {
            call: id,
            callee: callee.or(samples.map(|samples| samples.name))?,
            line: position.as_ref().map_or(0, |it| it.line),
            function_line: position.map_or(0, |it| it.subprogram.line()),
            samples: samples.map_or(0, |samples| samples.total),
            promoted: false,
        })
    }
}
