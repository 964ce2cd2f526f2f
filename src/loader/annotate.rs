//! The annotate stage: writes a function's weights and value profiles into its IR.

use std::cmp::Reverse;

use inkwell::values::InstructionOpcode;
use rustc_hash::FxHashMap;
use sprof_algorithms::cfg::{BlockId, Weights};
use sprof_profile::Guid;
use sprof_samples::wrapping_sum;

use super::inline::targets;
use super::lookup::Lookup;
use super::weigh::FlowGraph;
use crate::llvm::{Analyses, Call, Remark, RemarkEmitter};
use crate::settings::{Annotation, Promotion};

pub struct Writer<'s, 'a> {
    pub graph: &'s FlowGraph<'s, 'a>,
    pub analyses: Analyses<'a>,
    pub settings: &'s Annotation,
    pub remarks: RemarkEmitter<'a>,
}

impl<'a> Writer<'_, 'a> {
    pub fn write(&self, weights: &Weights, lookup: &mut Lookup<'_, 'a>) {
        let FlowGraph { cfg, blocks, .. } = self.graph;
        for (id, block) in cfg.blocks().zip(blocks) {
            let calls = block.calls().filter(|call| call.opcode() != InstructionOpcode::CallBr);
            match weights.block(id) {
                0 if self.settings.overwrite_weights || self.settings.blocks_accurate => {
                    calls.for_each(annotate_dead_call)
                }
                0 => {}
                weight => calls.for_each(|call| self.annotate_call(call, weight, lookup)),
            }
            self.annotate_branch(id, weights.slots(cfg, id));
        }
    }

    fn annotate_call(&self, call: Call<'_, 'a>, weight: u64, lookup: &mut Lookup<'_, 'a>) {
        if call.callee().is_none() {
            self.annotate_targets(call, lookup);
        } else if !call.is_intrinsic() {
            // Quirk: a count above 32 bits wraps round.
            let clamps = self.settings.scale_large_counts;
            call.set_weights(&[if clamps { clamp(weight) } else { weight as u32 }]);
        }
    }

    fn annotate_targets(&self, call: Call<'_, 'a>, lookup: &mut Lookup<'_, 'a>) {
        let Some((targets @ [_, ..], inlined_calls)) = lookup.called_targets(call) else { return };
        let probe = lookup.locator.probe(call).filter(|probe| probe.factor.is_partial());
        let share = |count| probe.map_or(count, |probe| probe.factor.scale(count));
        // Quirk: the inlined calls are not scaled, and include those promoted just now.
        let counts = targets.iter().map(|target| share(target.count)).chain([inlined_calls]);
        let total = match self.settings.scale_large_counts {
            true => counts.fold(0, u64::saturating_add),
            false => wrapping_sum(counts),
        };
        let promotion @ Promotion { max_targets: limit, .. } = self.settings.promotion;
        if total == 0 && self.settings.overwrite_weights {
            call.clear_profile();
        }
        if total == 0 || limit == 0 {
            return;
        }
        let (mut profile, binding) = (call.value_profile(limit), lookup.samples.binding());
        let pairs = targets.iter().map(|it| (binding.present_guid(it.name), share(it.count)));
        profile.recount(pairs, total);
        // LLVM's own promotion pass would walk into the traps that ours avoids.
        for callee in targets.iter().filter_map(|target| lookup.function(target.name)) {
            match targets::obstacle(self.analyses, promotion, self.graph.body.function(), callee) {
                Some(_) => profile.mark(Guid::of(callee.name())),
                None => targets::prepare(promotion, callee),
            }
        }
        profile.keep_best(limit);
        call.set_value_profile(&profile);
    }

    fn annotate_branch(&self, block: BlockId, edges: &[u64]) {
        let (graph, settings) = (self.graph, self.settings);
        let terminator = graph.blocks[block.index()].terminator();
        if edges.len() == 1 || !terminator.chooses_successor() {
            return;
        }
        let successors = graph.cfg.successors(block);
        let edges = narrow(edges, settings.scale_large_counts);
        let mut slots = match settings.zero_is_unknown {
            true => edges.iter().map(|count| count.saturating_add(1)).collect(),
            false => split_shared_edges(successors, &edges),
        };
        terminator.check_expectations(&slots);
        if settings.zero_is_rare {
            slots.iter_mut().for_each(|weight| *weight = (*weight).max(1));
        }

        let is_confirmed = || terminator.is_hinted() && confirms(&slots, &terminator.weights());
        let is_overruled = || settings.overrule_hints && !is_confirmed();
        let is_free = || settings.overwrite_weights || !terminator.has_weights() || is_overruled();
        match successors.iter().zip(&edges).min_by_key(|&(_, count)| Reverse(count)) {
            Some((busiest, &count)) if count > 0 && is_free() => {
                terminator.set_weights(&slots);
                self.remarks.emit(|| {
                    let destination = graph.blocks[busiest.index()].first_real_instruction();
                    Remark::passed(c"sample-profile", "PopularDest", destination)
                        .text("most popular destination for conditional branches at ")
                        .location("CondBranchesLoc", terminator.location())
                });
            }
            _ if settings.overwrite_weights => terminator.clear_profile(),
            _ => {}
        }
    }
}

/// Whether the counts are as one-sided as the hint says. It then stays, so that later passes treat
/// the branch as they do without a profile.
fn confirms(counts: &[u32], hint: &[u32]) -> bool {
    let [(likely, expected), (unlikely, doubted)] = match (counts, hint) {
        (&[first, second], &[a, b]) if a >= b => [(first, a), (second, b)],
        (&[first, second], &[a, b]) => [(second, b), (first, a)],
        _ => return false,
    };
    // The smallest weight stands for no samples.
    u64::from(unlikely.saturating_sub(1)) * u64::from(expected)
        <= u64::from(likely) * u64::from(doubted)
}

fn annotate_dead_call(call: Call) {
    if call.is_indirect() { call.clear_profile() } else { call.set_weights(&[0]) }
}

fn clamp(count: u64) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

/// Fits the counts of one branch into 32 bits.
///
/// Quirk: unless they are scaled, each is clamped on its own, which loses their ratio.
fn narrow(counts: &[u64], scale: bool) -> Vec<u32> {
    let largest = counts.iter().copied().max().filter(|_| scale).unwrap_or(0);
    let divisor = largest / u64::from(u32::MAX) + 1;
    counts.iter().map(|count| clamp(count.div_ceil(divisor))).collect()
}

/// Divides an edge's count among the slots that lead to the same block, earliest first.
fn split_shared_edges(successors: &[BlockId], edges: &[u32]) -> Vec<u32> {
    if matches!(successors, [first, second] if first != second) {
        return edges.to_vec();
    }
    let mut slots_to = FxHashMap::<BlockId, u32>::default();
    let ranks: Vec<u32> = (successors.iter())
        .map(|&successor| *slots_to.entry(successor).and_modify(|slots| *slots += 1).or_insert(1))
        .collect();
    let shares = successors.iter().zip(edges).zip(ranks).map(|((successor, count), rank)| {
        let slots = slots_to[successor];
        count / slots + u32::from(rank <= count % slots)
    });
    shares.collect()
}
