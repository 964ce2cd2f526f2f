//! Indirect call promotion: turns a hot target into a direct call, in order to inline it.

use sprof_inlining::value_profile::ValueProfile;
use sprof_profile::probe::Factor;
use sprof_profile::{Guid, SamplesId};

use super::advisor::can_be_inlined;
use super::decisions::CallFacts;
use super::inliner::{Candidate, Inliner};
use super::targets;
use crate::llvm::{CallId, Function};
use crate::loader::survey::is_eligible;
use crate::probes::Probe;

/// An indirect call whose targets are being promoted.
pub struct IndirectCall {
    pub call: CallId,
    pub factor: Factor,
    /// The calls that no promoted target accounts for yet.
    pub remaining: u64,
}

impl<'a> Inliner<'_, 'a> {
    /// Returns the new calls if the target was inlined too. If it is only promoted, its
    /// probe gets the share that `count` has in `whole`.
    pub fn try_promote(
        &mut self,
        site: &mut IndirectCall,
        instance: SamplesId,
        count: u64,
        whole: u64,
    ) -> Option<Vec<CallId>> {
        let (call, limit) = (site.call, self.advisor.settings.promotion.max_targets);
        let mut profile = self.editor.call(call).value_profile(limit);
        let callee = (self.promotable_callee(call, instance, &profile))
            .map_err(|why| self.leave(call, Some(instance), why))
            .ok()?;
        let candidate = Candidate { call, instance: Some(instance), count, factor: site.factor };
        let permit = self.permit(candidate, callee)?;

        targets::prepare(self.advisor.settings.promotion, callee);
        profile.mark(marker(callee));
        profile.keep_best(limit);
        self.editor.call(call).set_value_profile(&profile);
        let direct =
            self.editor.promote(call, callee, (count, site.remaining), self.remarks.emitter);
        site.remaining = site.remaining.wrapping_sub(count);

        let facts = self.facts(call, Some(instance)).map(|it| CallFacts { promoted: true, ..it });
        let copies =
            self.inline_with(permit, Candidate { call: direct, ..candidate }, callee, facts);
        if copies.is_none() {
            self.decisions.promoted(facts, direct);
            if let Some(probe) = Probe::of(*self.editor.call(direct)) {
                probe.set_factor(Factor::ratio(count, whole));
            }
        }
        copies
    }

    fn promotable_callee(
        &self,
        call: CallId,
        instance: SamplesId,
        history: &ValueProfile,
    ) -> Result<Function<'a>, &'static str> {
        let (caller, settings) = (self.advisor.caller, self.advisor.settings.promotion);
        let callee = (self.lookup.function(self.lookup.store()[instance].name))
            .filter(|callee| callee.is_defined())
            .ok_or("the target is not defined in this module")?;
        if callee == caller {
            Err("the call is recursive")
        } else if !can_be_inlined(callee) || !is_eligible(callee) {
            Err("the target is not compiled for the profile")
        } else if !history.allows_promotion(marker(callee), settings.max_targets) {
            Err("the call has this target already, or all the targets it may have")
        } else if !self.editor.call(call).can_promote_to(callee) {
            Err("the target has another type")
        } else if let Some(obstacle) =
            targets::obstacle(self.advisor.analyses, settings, caller, callee)
        {
            Err(obstacle)
        } else if callee.is_always_inline() && !caller.attributes_allow_inlining(callee) {
            // The cost model would not get to check this either.
            Err("the target's attributes conflict with the caller's")
        } else {
            Ok(callee)
        }
    }
}

/// Quirk: the mark uses the full symbol, which a suffix sets apart from the profile's name.
fn marker(callee: Function) -> Guid {
    Guid::of(callee.name())
}
