//! Whether one call may be inlined, and whether that pays.

use std::ffi::CStr;

use sprof_policy::replay::{Frame, Verdict};
use sprof_profile::Attributes;

use super::{Candidate, Inliner};
use crate::llvm::{Call, CostAnalysis, Function, InlineCost};
use crate::loader::function::Turn;
use crate::loader::symbols::is_eligible;

const TARGET_CONFLICT: &CStr = c"conflicting target features";

/// Whether a direct call would force `callee` into a function that cannot hold it.
///
/// Source code may reach an `always_inline` function for another processor through a pointer.
/// Once that call is direct, LLVM inlines it without a check and the back end dies.
pub fn direct_call_would_break<'a>(turn: Turn<'_, 'a>, callee: Function<'a>) -> bool {
    callee.is_always_inline()
        && callee.is_defined()
        && !turn.loader.analyses.targets_allow_inlining(turn.function, callee)
}

impl<'a> Inliner<'_, '_, 'a> {
    pub(super) fn verdict(&self, candidate: Candidate<'a>, callee: Function<'a>) -> InlineCost {
        let verdict = match self.replay_verdict(candidate.call) {
            Some(Verdict { inline: true, .. }) => replayed(self.turn.function, callee),
            Some(Verdict { inline: false, .. }) => InlineCost::Never(c"not previously inlined"),
            None => self.weigh(candidate),
        };
        // The cost model checks this too, but not on the paths that lead to "always".
        let analyses = self.turn.loader.analyses;
        match verdict {
            InlineCost::Always(_)
                if !analyses.targets_allow_inlining(self.turn.function, callee) =>
            {
                InlineCost::Never(TARGET_CONFLICT)
            }
            verdict => verdict,
        }
    }

    fn weigh(&self, candidate: Candidate<'a>) -> InlineCost {
        let (loader, settings) = (self.turn.loader, self.settings);
        // Quirk: a count equal to the threshold is hot for promotion, but not here.
        let is_cold = settings.prioritized && candidate.count <= loader.thresholds.hot;
        if is_cold && !settings.by_size {
            return InlineCost::Never(c"cold callsite");
        }
        let analysis = CostAnalysis::Whole { allow_recursion: settings.allow_recursion };
        match loader.analyses.inline_cost(candidate.call, analysis) {
            InlineCost::Variable { .. } if self.is_pre_inlined(candidate) => {
                InlineCost::Always(c"preinliner")
            }
            InlineCost::Variable { cost, .. } => {
                let threshold =
                    if is_cold { settings.cold_threshold } else { settings.hot_threshold };
                InlineCost::Variable { cost, threshold }
            }
            absolute => absolute,
        }
    }

    /// The profile generator's decision holds only for the samples that it saw.
    fn is_pre_inlined(&self, candidate: Candidate<'a>) -> bool {
        let instance = candidate.instance.map(|id| self.lookup.samples(id));
        self.settings.obey_preinliner
            && instance.is_some_and(|i| {
                !i.synthetic && i.attributes.contains(Attributes::SHOULD_BE_INLINED)
            })
    }

    pub(super) fn is_cheap(&self, call: Call<'a>) -> bool {
        match self.turn.loader.analyses.inline_cost(call, CostAnalysis::Quick) {
            InlineCost::Always(_) => true,
            InlineCost::Never(_) => false,
            InlineCost::Variable { cost, .. } => cost <= self.settings.cold_threshold,
        }
    }

    pub(super) fn is_replayed(&self, call: Call<'a>) -> bool {
        self.replay_verdict(call).is_some_and(|verdict| verdict.inline)
    }

    pub(super) fn replay_verdict(&self, call: Call<'a>) -> Option<Verdict> {
        let replay = self.turn.loader.replay.as_ref()?;
        let frames =
            call.location().into_iter().flat_map(|location| location.frames()).map(|position| {
                Frame {
                    function: position.subprogram.symbol(),
                    line_offset: position.line_offset,
                    column: position.column,
                    discriminator: position.base_discriminator,
                }
            });
        replay.verdict(self.turn.function.name(), call.called_name(), frames)
    }
}

/// Replay overrides preferences such as `noinline`, but not what would give broken code.
fn replayed<'a>(caller: Function<'a>, callee: Function<'a>) -> InlineCost {
    // The check of attributes also fails a callee that merely has no use for the profile.
    let conflicts = || is_eligible(callee) && !caller.attributes_allow_inlining(callee);
    match callee.inlining_obstacle() {
        Some(obstacle) if obstacle != c"recursive call" => InlineCost::Never(obstacle),
        _ if !callee.is_always_inline() && callee.is_interposable() => {
            InlineCost::Never(c"interposable")
        }
        _ if !callee.is_always_inline() && conflicts() => {
            InlineCost::Never(c"conflicting attributes")
        }
        _ => InlineCost::Always(c"previously inlined"),
    }
}
