//! The classic inliner: every hot call, round after round.

use sprof_policy::probe::Factor;

use super::promotion::Site;
use super::remarks::Motive;
use super::{Action, Candidate, Inliner, NOT_HOT};
use crate::llvm::{Block, Call};

impl<'a> Inliner<'_, '_, 'a> {
    /// A round follows only one that inlined something, and the guard bounds that.
    pub(super) fn inline_in_rounds(&mut self) {
        loop {
            let blocks = self.turn.function.blocks();
            let selected: Vec<_> =
                blocks.map(|block| self.select(block)).filter(|calls| !calls.is_empty()).collect();
            let mut progress = false;
            for call in selected.into_iter().rev().flatten() {
                progress |= self.handle(call);
            }
            if !progress {
                return;
            }
        }
    }

    fn select(&mut self, block: Block<'a>) -> Vec<Call<'a>> {
        let mut is_hot = self.turn.loader.replay.is_some();
        let mut candidates = Vec::new();
        for call in block.calls().filter(|call| !call.is_intrinsic()) {
            if let Some(instance) = self.lookup.instance(call) {
                if self.turn.loader.traits.context_sensitive
                    || self.lookup.store().head_estimate(instance) > 0
                {
                    self.leftovers.insert(call, instance);
                }
                is_hot |= self.turn.is_worthy(self.lookup.samples(instance));
                candidates.push(call);
            } else if self.is_replayed(call) {
                candidates.push(call);
            }
        }
        // Quirk: one hot call takes the cold ones of its block along.
        if !is_hot {
            for call in Vec::from_iter(
                candidates
                    .extract_if(.., |&mut call| !(self.settings.by_size && self.is_cheap(call))),
            ) {
                self.leave(call, self.leftovers.get(call), NOT_HOT);
            }
        }
        for &call in &candidates {
            self.remark_attempt(call, if is_hot { Motive::Hotness } else { Motive::Size });
        }
        candidates
    }

    /// Returns whether anything was inlined.
    fn handle(&mut self, call: Call<'a>) -> bool {
        match self.action(call) {
            Action::Inline(callee) => {
                let candidate = Candidate {
                    call,
                    instance: self.leftovers.get(call),
                    count: 0,
                    factor: Factor::FULL,
                };
                self.try_inline(candidate, callee).is_some()
            }
            Action::Promote => self.promote_worthy_targets(call),
            Action::Import => {
                self.import_for(call);
                false
            }
            Action::Nothing(reason) => {
                self.leave(call, self.leftovers.get(call), reason);
                false
            }
        }
    }

    fn promote_worthy_targets(&mut self, call: Call<'a>) -> bool {
        let targets = self.lookup.targets(call);
        let mut site = Site { call, factor: Factor::FULL, remaining: targets.total };
        let mut progress = false;
        for instance in targets.instances {
            if !self.turn.is_worthy(self.lookup.samples(instance)) {
                self.leave(call, Some(instance), NOT_HOT);
                continue;
            }
            let (count, whole) = (self.lookup.store().head_estimate(instance), site.remaining);
            if self.try_promote(&mut site, instance, count, whole).is_some() {
                self.leftovers.remove(call);
                progress = true;
            }
        }
        progress
    }
}
