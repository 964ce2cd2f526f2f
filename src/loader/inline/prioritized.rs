//! The prioritized inliner: the hottest calls first, until the function is large enough.

use std::cmp::{Ordering, Reverse};

use inkwell::values::InstructionOpcode;
use sprof_algorithms::heap::Heap;
use sprof_inlining::runaway::Guard;
use sprof_profile::Guid;
use sprof_profile::probe::Factor;

use super::inliner::{Action, Candidate, Inliner, NOT_HOT};
use super::promotion::IndirectCall;
use crate::llvm::{Call, CallId, Function};
use crate::probes::Probe;

/// A size limit up to this one ends recursion soon enough by itself.
const MODEST_SIZE_LIMIT: u32 = 20_000;

/// Larger ranks go first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    count: u64,
    is_only_replayed: bool,
    /// Stands for the callee's size.
    records: Reverse<usize>,
    callee: Option<Guid>,
}

struct Queued(Rank, Candidate);

impl Ord for Queued {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl PartialOrd for Queued {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Queued {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Queued {}

/// Tells whether the function is below its size limit, mostly without counting it again.
struct SizeBudget<'a> {
    function: Function<'a>,
    limit: u32,
    upper_bound: u64,
}

impl<'a> SizeBudget<'a> {
    fn has_room(&mut self) -> bool {
        if self.upper_bound >= self.limit.into() {
            self.upper_bound = self.function.instruction_count().into();
        }
        self.upper_bound < self.limit.into()
    }

    /// Allows for the most that promoting and inlining can add.
    ///
    /// The square covers lifetime markers, of which each local and argument may get one at
    /// each exit. An invoke can also have the phis of its landing pad copied.
    fn charge(&mut self, call: Call<'_, 'a>, callee: Function<'a>) {
        const GLUE: u64 = 16;
        let mut size =
            u64::from(callee.instruction_count()) + u64::from(call.argument_count()) + GLUE;
        if call.opcode() == InstructionOpcode::Invoke {
            size += call.block().successors().flat_map(|block| block.instructions()).count() as u64;
        }
        self.upper_bound = self.upper_bound.saturating_add(size.saturating_mul(size));
    }
}

impl<'a> Inliner<'_, 'a> {
    /// The queue grows only by inlining, and the guard bounds that.
    pub fn inline_by_priority(&mut self) {
        let function = self.advisor.caller;
        let mut queue = Heap::new(self.advisor.settings.ties);
        let calls = self.editor.body(function).calls().filter(|call| !call.is_intrinsic());
        self.offer(&mut queue, calls.map(|call| self.editor.id(call)).collect());
        if queue.is_empty() {
            return;
        }
        let size = function.instruction_count();
        let mut budget =
            SizeBudget { function, limit: self.size_limit(size), upper_bound: size.into() };
        if budget.limit <= MODEST_SIZE_LIMIT {
            self.guard = Guard::new(budget.limit);
        }

        let mut is_full = false;
        while let Some(Queued(_, candidate)) = queue.pop() {
            is_full = is_full || !budget.has_room();
            if is_full {
                self.leave(
                    candidate.call,
                    candidate.instance,
                    "the caller has reached its size limit",
                );
                continue;
            }
            match self.action(candidate.call) {
                Action::Inline(callee) => {
                    budget.charge(self.editor.call(candidate.call), callee);
                    match (self.try_inline(candidate, callee), candidate.instance) {
                        (Some(copies), _) => self.offer(&mut queue, copies),
                        (None, Some(instance)) => self.not_inlined.insert(candidate.call, instance),
                        (None, None) => {}
                    }
                }
                Action::Promote => self.promote_hot_targets(candidate, &mut queue, &mut budget),
                Action::Import => self.import_for(candidate.call),
                Action::Nothing(reason) => self.leave(candidate.call, candidate.instance, reason),
            }
        }
    }

    fn size_limit(&self, size: u32) -> u32 {
        let settings = self.advisor.settings;
        match self.advisor.replay {
            Some(_) => u32::MAX,
            None => size
                .wrapping_mul(settings.growth_limit)
                .min(settings.max_size_limit)
                .max(settings.min_size_limit),
        }
    }

    fn offer(&mut self, queue: &mut Heap<Queued>, calls: Vec<CallId>) {
        let calls = calls.into_iter().map(|id| (id, self.editor.call(id)));
        for (id, call) in calls.filter(|(_, call)| !call.is_intrinsic()) {
            let instance = self.lookup.instance(call);
            if instance.is_none() && !self.advisor.is_replayed(call) {
                continue;
            }
            let factor = Probe::of(*call).map_or(Factor::FULL, |probe| probe.factor);
            let count =
                instance.map_or(0, |id| factor.scale(self.lookup.store().head_estimate(id)));
            let samples = instance.map(|id| &self.lookup.store()[id]);
            let rank = Rank {
                count,
                is_only_replayed: samples.is_none(),
                records: Reverse(samples.map_or(0, |samples| samples.records().len())),
                callee: samples.map(|samples| samples.name.guid()),
            };
            queue.push(Queued(rank, Candidate { call: id, instance, count, factor }));
        }
    }

    fn promote_hot_targets(
        &mut self,
        candidate: Candidate,
        queue: &mut Heap<Queued>,
        budget: &mut SizeBudget<'a>,
    ) {
        let Candidate { call, factor, .. } = candidate;
        let settings = &self.advisor.settings.promotion;
        let targets = self.lookup.targets(self.editor.call(call));
        let mut site = IndirectCall { call, factor, remaining: factor.scale(targets.total) };
        let mut inlined = 0;
        for instance in targets.instances {
            let count = factor.scale(self.lookup.store().head_estimate(instance));
            // Quirk: the count is this copy's share, but the total is that of all copies.
            let is_minor =
                count.wrapping_mul(100) < targets.total.wrapping_mul(settings.min_share.into());
            let is_hot = self.advisor.hotness.thresholds.is_hot(count);
            if !is_hot || (is_minor && inlined >= settings.exempt_targets) {
                // The targets are sorted, so the rest are refused too.
                self.leave(
                    call,
                    Some(instance),
                    if is_hot { "the target has too small a share" } else { NOT_HOT },
                );
                continue;
            }
            if let Some(callee) = self.lookup.function(self.lookup.store()[instance].name) {
                budget.charge(self.editor.call(call), callee);
            }
            match self.try_promote(&mut site, instance, count, targets.total) {
                Some(copies) => {
                    self.offer(queue, copies);
                    inlined += 1;
                }
                None => self.not_inlined.insert(call, instance),
            }
        }
    }
}
