//! Whether one call may be inlined, and whether that pays.

use std::ffi::CStr;

use sprof_inlining::replay::{Frame, Replay, Verdict};
use sprof_profile::{Attributes, Samples};

use crate::llvm::{Analyses, Body, Call, CostAnalysis, Function, InlineCost};
use crate::loader::hotness::Hotness;
use crate::loader::survey::is_eligible;
use crate::recursion::{FRAME_TOO_LARGE, StackGuard};
use crate::settings::Inlining;

const TARGET_CONFLICT: &CStr = c"conflicting target features";

/// Whether there is a body to inline, with the debug information to annotate it by.
pub fn can_be_inlined(function: Function) -> bool {
    function.is_defined() && function.subprogram().is_some()
}

/// Judges the calls of one function.
#[derive(Clone, Copy)]
pub struct Advisor<'s, 'a> {
    pub caller: Function<'a>,
    pub analyses: Analyses<'a>,
    pub settings: &'s Inlining,
    pub hotness: Hotness,
    pub replay: Option<&'s Replay>,
    pub stack: Option<&'s StackGuard>,
}

impl<'a> Advisor<'_, 'a> {
    /// `body` is the callee's, `count` is how often the call ran, and `instance` its call-site samples.
    pub(super) fn verdict(
        &self,
        call: Call<'_, 'a>,
        body: Body<'_, 'a>,
        count: u64,
        instance: Option<&Samples>,
    ) -> InlineCost {
        let callee = body.function();
        let verdict = match self.replay_verdict(call) {
            Some(Verdict { inline: true, .. }) => replayed(self.caller, callee),
            Some(Verdict { inline: false, .. }) => InlineCost::Never(c"not previously inlined"),
            None if self.is_left_to_llvm(body, instance) => {
                InlineCost::Never(c"left to LLVM's inliner")
            }
            None => self.cost(call, count, instance),
        };
        // The cost model checks this too, but not on the paths that lead to "always".
        match verdict {
            InlineCost::Always(_) if !self.analyses.targets_allow_inlining(self.caller, callee) => {
                InlineCost::Never(TARGET_CONFLICT)
            }
            verdict if verdict.pays() && self.endangers_stack(call, callee) => {
                InlineCost::Never(FRAME_TOO_LARGE)
            }
            verdict => verdict,
        }
    }

    /// The plain build's frames are the measure, so whatever that build inlines is allowed.
    fn endangers_stack(&self, call: Call<'_, 'a>, callee: Function<'a>) -> bool {
        let is_plain = || {
            !call.looks_promoted() && self.analyses.inline_cost(call, CostAnalysis::Quick).pays()
        };
        self.stack.is_some_and(|stack| stack.forbids(self.caller, callee)) && !is_plain()
    }

    /// A loop that is inlined before it has been optimized loses, among others, its unswitching.
    fn is_left_to_llvm(&self, callee: Body<'_, 'a>, instance: Option<&Samples>) -> bool {
        let Some(limit) = self.settings.max_callee_size else { return false };
        let has_loop = || callee.block_relatives().any(|block| block.loop_header.is_some());
        let is_large =
            || callee.instructions().filter(|it| !it.handles_variable()).nth(limit).is_some();
        !callee.function().is_always_inline()
            && !self.is_pre_inlined(instance)
            && (is_large() || has_loop())
    }

    fn cost(&self, call: Call<'_, 'a>, count: u64, instance: Option<&Samples>) -> InlineCost {
        let settings = self.settings;
        // Quirk: a count equal to the threshold is hot for promotion, but not here.
        let is_cold = settings.prioritized && count <= self.hotness.thresholds.hot;
        if is_cold && !settings.by_size {
            return InlineCost::Never(c"cold callsite");
        }
        let analysis = CostAnalysis::Whole { allow_recursion: settings.allow_recursion };
        match self.analyses.inline_cost(call, analysis) {
            InlineCost::Variable { .. } if self.is_pre_inlined(instance) => {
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
    fn is_pre_inlined(&self, instance: Option<&Samples>) -> bool {
        self.settings.obey_preinliner
            && instance.is_some_and(|i| {
                !i.synthetic && i.attributes.contains(Attributes::SHOULD_BE_INLINED)
            })
    }

    pub(super) fn is_cheap(&self, call: Call<'_, 'a>) -> bool {
        match self.analyses.inline_cost(call, CostAnalysis::Quick) {
            InlineCost::Always(_) => true,
            InlineCost::Never(_) => false,
            InlineCost::Variable { cost, .. } => cost <= self.settings.cold_threshold,
        }
    }

    pub(super) fn is_replayed(&self, call: Call<'_, 'a>) -> bool {
        self.replay_verdict(call).is_some_and(|verdict| verdict.inline)
    }

    pub(super) fn replay_verdict(&self, call: Call<'_, 'a>) -> Option<Verdict> {
        let replay = self.replay?;
        let frames =
            call.location().into_iter().flat_map(|location| location.frames()).map(|position| {
                Frame {
                    function: position.subprogram.symbol(),
                    line_offset: position.line_offset,
                    column: position.column,
                    discriminator: position.base_discriminator,
                }
            });
        replay.verdict(self.caller.name(), call.called_name(), frames)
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
