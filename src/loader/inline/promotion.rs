//! Turns a hot target of an indirect call into a direct call, in order to inline it.

use sprof_policy::probe::Factor;
use sprof_profile::{Guid, SamplesId};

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
        let callee = self.promotable_callee(call, instance)?;
        // Quirk: the mark uses the full symbol, which a suffix sets apart from the profile's.
        let guid = Guid::of(callee.name());
        let mut profile = call.value_profile(limit);
        if !profile.allows_promotion(guid, limit) {
            return None;
        }
        let candidate = Candidate { call, instance: Some(instance), count, factor: site.factor };
        let permit = self.permit(candidate, callee)?;

        profile.mark(guid);
        profile.keep_best(limit);
        call.set_value_profile(&profile);
        let direct = call.promote(callee, count, site.remaining, self.turn.remarks);
        site.remaining = site.remaining.wrapping_sub(count);

        let copies = self.inline_with(permit, Candidate { call: direct, ..candidate }, callee);
        if copies.is_none()
            && let Some(probe) = Probe::of(*direct)
        {
            probe.set_factor(Factor::ratio(count, whole));
        }
        copies
    }

    fn promotable_callee(&self, call: Call<'a>, instance: SamplesId) -> Option<Function<'a>> {
        let callee = self.turn.loader.symbols.resolve(self.lookup.samples(instance).name)?;
        let is_fit = is_available(callee) && is_eligible(callee) && callee != self.turn.function;
        (is_fit && call.can_promote_to(callee) && !direct_call_would_break(self.turn, callee))
            .then_some(callee)
    }
}
