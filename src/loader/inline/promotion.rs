//! Turns a hot target of an indirect call into a direct call, in order to inline it.

use sprof_policy::probe::Factor;
use sprof_policy::value_profile::ValueProfile;
use sprof_profile::{Guid, SamplesId};

use super::decisions::Subject;
use super::{Candidate, Inliner, direct_call_would_break};
use crate::llvm::{Call, Function};
use crate::loader::symbols::{is_available, is_eligible};
use crate::probes::Probe;

/// An indirect call whose targets are being promoted.
pub(super) struct Site<'a> {
    pub call: Call<'a>,
    pub factor: Factor,
    /// The calls that no promoted target accounts for yet.
    pub remaining: u64,
}

impl<'a> Inliner<'_, '_, 'a> {
    /// Returns the new calls if the target was inlined too. If it is only promoted, its
    /// probe gets the share that `count` has in `whole`.
    pub(super) fn try_promote(
        &mut self,
        site: &mut Site<'a>,
        instance: SamplesId,
        count: u64,
        whole: u64,
    ) -> Option<Vec<Call<'a>>> {
        let (call, limit) = (site.call, self.turn.loader.settings.promotion.max_targets);
        let mut profile = call.value_profile(limit);
        let callee = self
            .promotable_callee(call, instance, &profile)
            .map_err(|why| self.leave(call, Some(instance), why))
            .ok()?;
        let candidate = Candidate { call, instance: Some(instance), count, factor: site.factor };
        let permit = self.permit(candidate, callee)?;

        profile.mark(marker(callee));
        profile.keep_best(limit);
        call.set_value_profile(&profile);
        let direct = call.promote(callee, count, site.remaining, self.turn.remarks);
        site.remaining = site.remaining.wrapping_sub(count);

        let subject = self.subject(call, Some(instance)).map(Subject::promoted);
        let copies =
            self.inline_with(permit, Candidate { call: direct, ..candidate }, callee, subject);
        if copies.is_none() {
            self.note_promoted_call(subject, direct);
            if let Some(probe) = Probe::of(*direct) {
                probe.set_factor(Factor::ratio(count, whole));
            }
        }
        copies
    }

    fn promotable_callee(
        &self,
        call: Call<'a>,
        instance: SamplesId,
        history: &ValueProfile,
    ) -> Result<Function<'a>, &'static str> {
        let loader = self.turn.loader;
        let callee = loader.symbols.resolve(self.lookup.samples(instance).name);
        match callee
            .filter(|callee| callee.is_defined())
            .ok_or("the target is not defined in this module")?
        {
            callee if callee == self.turn.function => Err("the call is recursive"),
            callee if !is_available(callee) || !is_eligible(callee) => {
                Err("the target is not compiled for the profile")
            }
            callee
                if !history
                    .allows_promotion(marker(callee), loader.settings.promotion.max_targets) =>
            {
                Err("the call has this target already, or all the targets it may have")
            }
            callee if !call.can_promote_to(callee) => Err("the target has another type"),
            callee if direct_call_would_break(self.turn, callee) => {
                Err("the target needs other processor features")
            }
            // The cost model would not get to check this either.
            callee
                if callee.is_always_inline()
                    && !self.turn.function.attributes_allow_inlining(callee) =>
            {
                Err("the target's attributes conflict with the caller's")
            }
            callee => Ok(callee),
        }
    }
}

/// Quirk: the mark uses the full symbol, which a suffix sets apart from the profile's name.
fn marker(callee: Function) -> Guid {
    Guid::of(callee.name())
}
