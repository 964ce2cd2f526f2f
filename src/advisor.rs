//! Tells LLVM's own inliner, which runs after the loader, how to judge each call.
//!
//! Left alone, it takes a call without samples for a cold one and refuses to inline it, which
//! slows down any work that the training missed. Hot calls do harm too: a small function grows by
//! its hot callee, and is then no longer inlined where it has no samples. So the inliner can be run
//! in two rounds. The first repeats the plain build, and the second adds what the counts ask for.

use sprof_settings::{Improvements, Setting};

use crate::llvm::{Bodies, InlineRule, Module, PlainCosts};
use crate::stack::{FRAME_TOO_LARGE, StackGuard};

#[derive(Clone, Copy, PartialEq)]
enum Round {
    /// LLVM's one round, by the counts.
    Only,
    /// The calls that a build without a profile inlines.
    Plain,
    /// The calls that are worth it by their counts.
    Hot,
}

/// Serves one run of the inliner over a module.
pub struct Advisor {
    round: Round,
    stack: Option<StackGuard>,
}

impl Advisor {
    pub fn new<'ir>(
        module: Module<'ir>,
        bodies: &Bodies<'ir>,
        improvements: Improvements,
        is_second_round: bool,
    ) -> Self {
        let round = match (improvements[Setting::KeepPlainInlining], is_second_round) {
            (false, _) => Round::Only,
            (true, false) => Round::Plain,
            (true, true) => Round::Hot,
        };
        let needs_guard = improvements[Setting::BoundStackGrowth] && round != Round::Plain;
        Self { round, stack: needs_guard.then(|| StackGuard::new(module, bodies)) }
    }

    pub fn advise(&self, costs: PlainCosts) -> InlineRule {
        let call = costs.call;
        match self.round {
            Round::Plain if call.looks_promoted() => {
                InlineRule::Refuse(c"a promoted call is left to the second round")
            }
            Round::Plain => InlineRule::WithoutProfile,
            Round::Hot if !call.function().has_entry_count() => {
                InlineRule::Refuse(c"the caller has no samples")
            }
            Round::Only | Round::Hot if self.endangers_stack(costs) => {
                InlineRule::Refuse(FRAME_TOO_LARGE)
            }
            Round::Only | Round::Hot => InlineRule::WithProfile,
        }
    }

    /// The plain build's frames are the measure, so whatever that build inlines is allowed.
    fn endangers_stack(&self, costs: PlainCosts) -> bool {
        let call = costs.call;
        let is_plain =
            || self.round == Round::Only && !call.looks_promoted() && costs.pays_without_profile();
        let guarded = self.stack.as_ref().zip(call.callee());
        guarded.is_some_and(|(stack, callee)| stack.forbids(call.function(), callee)) && !is_plain()
    }
}
