//! The classic inliner: every hot call, round after round.

use sprof_profile::probe::Factor;

use super::inliner::{Action, Candidate, Inliner, NOT_HOT};
use super::promotion::IndirectCall;
use crate::llvm::CallId;

impl Inliner<'_, '_> {
    /// A round follows only one that inlined something, and the guard bounds that.
    pub fn inline_in_rounds(&mut self) {
        loop {
            let selected = Vec::from_iter(self.candidates().into_iter().map(|it| self.select(it)));
            let mut progress = false;
            for call in selected.into_iter().rev().flatten() {
                progress |= self.handle(call);
            }
            if !progress {
                return;
            }
        }
    }

    /// For each block that has any, the calls with call-site samples and whether one is hot.
    fn candidates(&mut self) -> Vec<(Vec<CallId>, bool)> {
        let (advisor, store) = (self.advisor, self.lookup.store());
        let blocks = self.editor.body(advisor.caller).blocks().filter_map(|block| {
            let (mut calls, mut is_hot) = (Vec::new(), advisor.replay.is_some());
            for call in block.calls().filter(|call| !call.is_intrinsic()) {
                if let Some(instance) = self.lookup.instance(call) {
                    let id = self.editor.id(call);
                    if !self.lookup.samples.is_nested() || store.head_estimate(instance) > 0 {
                        self.not_inlined.insert(id, instance);
                    }
                    is_hot |= advisor.hotness.is_hot_call_site(&store[instance]);
                    calls.push(id);
                } else if advisor.is_replayed(call) {
                    calls.push(self.editor.id(call));
                }
            }
            (!calls.is_empty()).then_some((calls, is_hot))
        });
        blocks.collect()
    }

    /// Quirk: one hot call takes the cold ones of its block along.
    fn select(&mut self, (mut calls, is_hot): (Vec<CallId>, bool)) -> Vec<CallId> {
        calls.retain(|&call| {
            let is_selected = is_hot
                || (self.advisor.settings.by_size && self.advisor.is_cheap(self.editor.call(call)));
            match is_selected {
                true => self.remarks.attempt(self.editor.call(call), is_hot),
                false => self.leave(call, self.not_inlined.get(call), NOT_HOT),
            }
            is_selected
        });
        calls
    }

    /// Returns whether anything was inlined.
    fn handle(&mut self, call: CallId) -> bool {
        let instance = self.not_inlined.get(call);
        match self.action(call) {
            Action::Inline(callee) => {
                let candidate = Candidate { call, instance, count: 0, factor: Factor::FULL };
                return self.try_inline(candidate, callee).is_some();
            }
            Action::Promote => return self.promote_hot_call_sites(call),
            Action::Import => self.import_for(call),
            Action::Nothing(reason) => self.leave(call, instance, reason),
        }
        false
    }

    fn promote_hot_call_sites(&mut self, call: CallId) -> bool {
        let (targets, store) = (self.lookup.targets(self.editor.call(call)), self.lookup.store());
        let mut site = IndirectCall { call, factor: Factor::FULL, remaining: targets.total };
        let mut progress = false;
        for instance in targets.instances {
            let (count, whole) = (store.head_estimate(instance), site.remaining);
            if !self.advisor.hotness.is_hot_call_site(&store[instance]) {
                self.leave(call, Some(instance), NOT_HOT);
            } else if self.try_promote(&mut site, instance, count, whole).is_some() {
                self.not_inlined.remove(call);
                progress = true;
            }
        }
        progress
    }
}
