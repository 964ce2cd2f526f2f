//! Tells LLVM's own inliner, which runs after the loader, how to judge each call.
//!
//! Left alone, it takes a call without samples for a cold one and refuses to inline it, which
//! slows down any work that the training missed. Hot calls do harm too: a small function grows by
//! its hot callee, and is then no longer inlined where it has no samples. So the inliner can be run
//! in two rounds. The first repeats the plain build, and the second adds what the counts ask for.
//!
//! Within a small recursion the two change places. Whichever calls are inlined first there rule out
//! the others, and the plain build picks them by chance.

use sprof_settings::{Improvements, Setting};

use crate::llvm::{Bodies, InlineRule, Module, PlainCosts};
use crate::recursion::{CallGraph, Cycles, FRAME_TOO_LARGE, PointerTargets, StackGuard};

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
    cycles: Cycles,
    targets: PointerTargets,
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
        let graph = CallGraph::of(module, bodies);
        let stack = improvements[Setting::BoundStackGrowth].then(|| StackGuard::new(&graph));
        Self { round, cycles: Cycles::new(&graph), targets: PointerTargets::new(&graph), stack }
    }

    pub fn advise(&self, costs: PlainCosts) -> InlineRule {
        let call = costs.call;
        if let Some(stack) = &self.stack {
            stack.note_caller(call.function());
        }
        let is_sampled = call.function().has_entry_count();
        let is_in_cycle =
            is_sampled && call.callee().is_some_and(|it| self.cycles.join(call.function(), it));
        match self.round {
            Round::Plain if self.is_promoted(costs) => {
                InlineRule::Refuse(c"a promoted call is left to the second round")
            }
            Round::Plain if !is_in_cycle => InlineRule::WithoutProfile,
            Round::Hot if !is_sampled => InlineRule::Refuse(c"the caller has no samples"),
            Round::Hot if is_in_cycle && self.is_plain(costs) => InlineRule::WithoutProfile,
            _ if self.endangers_stack(costs) => InlineRule::Refuse(FRAME_TOO_LARGE),
            _ => InlineRule::WithProfile,
        }
    }

    /// The plain build's frames are the measure, so whatever that build inlines is allowed.
    fn endangers_stack(&self, costs: PlainCosts) -> bool {
        let call = costs.call;
        let guarded = self.stack.as_ref().zip(call.callee());
        guarded.is_some_and(|(stack, callee)| stack.forbids(call.function(), callee))
            && (self.round == Round::Hot || !self.is_plain(costs))
    }

    fn is_plain(&self, costs: PlainCosts) -> bool {
        !self.is_promoted(costs) && costs.pays_without_profile()
    }

    /// The first test spares most calls the second, which walks all uses of the callee.
    fn is_promoted(&self, PlainCosts { call, .. }: PlainCosts) -> bool {
        call.callee().is_some_and(|it| self.targets.may_have(it)) && call.looks_promoted()
    }
}
