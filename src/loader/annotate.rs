//! Writes a function's weights and value profiles into its IR.

use std::cmp::Reverse;

use inkwell::values::InstructionOpcode;
use rustc_hash::FxHashMap;
use sprof_algorithms::cfg::{BlockId, Weights};
use sprof_profile::Guid;

use super::function::Turn;
use super::inline;
use super::lookup::{Lookup, wrapping_sum};
use super::weights::FlowGraph;
use crate::llvm::{Call, Remark};
use crate::probes::Probe;
use crate::settings::Solver;

pub fn write<'a>(
    turn: Turn<'_, 'a>,
    lookup: &mut Lookup<'_, 'a>,
    graph: &FlowGraph<'a>,
    weights: &Weights,
) {
    let settings = &turn.loader.settings.annotation;
    for (id, block) in graph.cfg.blocks().zip(&graph.blocks) {
        let calls = block.calls().filter(|call| call.opcode() != InstructionOpcode::CallBr);
        match weights.block(id) {
            0 if settings.overwrite_weights || settings.blocks_accurate => {
                calls.for_each(annotate_dead_call)
            }
            0 => {}
            weight => calls.for_each(|call| annotate_call(turn, lookup, call, weight)),
        }
        annotate_branch(turn, graph, id, weights.slots(&graph.cfg, id));
    }
}

fn annotate_dead_call(call: Call) {
    if call.is_indirect() { call.clear_profile() } else { call.set_weights(&[0]) }
}

fn annotate_call<'a>(turn: Turn<'_, 'a>, lookup: &mut Lookup<'_, 'a>, call: Call<'a>, weight: u64) {
    if call.callee().is_none() {
        annotate_targets(turn, lookup, call);
    } else if !call.is_intrinsic() {
        // Quirk: a count above 32 bits wraps round.
        let clamps = turn.loader.settings.improvements.scale_large_counts;
        call.set_weights(&[if clamps { clamp(weight) } else { weight as u32 }]);
    }
}

fn annotate_targets<'a>(turn: Turn<'_, 'a>, lookup: &mut Lookup<'_, 'a>, call: Call<'a>) {
    let loader = turn.loader;
    let Some((targets, inlined_calls)) =
        lookup.called_targets(call).filter(|(targets, _)| !targets.is_empty())
    else {
        return;
    };
    let probe =
        Probe::of(*call).filter(|probe| loader.traits.probe_based && probe.factor.is_partial());
    let share = |count| probe.map_or(count, |probe| probe.factor.scale(count));
    // Quirk: the inlined calls are not scaled, and include those promoted just now.
    let counts = targets.iter().map(|target| share(target.count)).chain([inlined_calls]);
    let total = match loader.settings.improvements.scale_large_counts {
        true => counts.fold(0, u64::saturating_add),
        false => wrapping_sum(counts),
    };
    let limit = loader.settings.promotion.max_targets;
    if total == 0 {
        if loader.settings.annotation.overwrite_weights {
            call.clear_profile();
        }
    } else if limit > 0 {
        let mut profile = call.value_profile(limit);
        profile.recount(
            targets
                .iter()
                .map(|target| (loader.naming.present_guid(target.name), share(target.count))),
            total,
        );
        // LLVM's own promotion pass would walk into the trap that ours has avoided.
        let callees = targets.iter().filter_map(|target| loader.symbols.resolve(target.name));
        for callee in callees.filter(|&callee| inline::direct_call_would_break(turn, callee)) {
            profile.mark(Guid::of(callee.name()));
        }
        profile.keep_best(limit);
        call.set_value_profile(&profile);
    }
}

fn annotate_branch<'a>(turn: Turn<'_, 'a>, graph: &FlowGraph<'a>, block: BlockId, edges: &[u64]) {
    use InstructionOpcode::{Br, IndirectBr, Switch};
    let terminator = graph.blocks[block.index()].terminator();
    if edges.len() == 1 || !matches!(terminator.opcode(), Br | Switch | IndirectBr) {
        return;
    }
    let settings = &turn.loader.settings.annotation;
    let successors = graph.cfg.successors(block);
    let edges = narrow(edges, turn.loader.settings.improvements.scale_large_counts);
    let slots = match settings.solver {
        // Propagation leaves an edge at 0 when it knows nothing, so none may look impossible.
        Solver::Propagation { .. } => edges.iter().map(|count| count.saturating_add(1)).collect(),
        Solver::Inference(_) => split_shared_edges(successors, &edges),
    };
    terminator.check_expectations(&slots);

    let busiest = successors.iter().zip(&edges).min_by_key(|&(_, count)| Reverse(count));
    match busiest {
        Some((successor, &count))
            if count > 0 && (replaces_weights(turn) || !terminator.has_weights()) =>
        {
            terminator.set_weights(&slots);
            turn.remarks.emit(|| {
                let destination = graph.blocks[successor.index()].first_real_instruction();
                Remark::passed(c"sample-profile", "PopularDest", destination)
                    .text("most popular destination for conditional branches at ")
                    .location("CondBranchesLoc", terminator.location())
            });
        }
        _ if settings.overwrite_weights => terminator.clear_profile(),
        _ => {}
    }
}

/// Quirk: a `__builtin_expect` outranks the samples, and later passes then derive counts for
/// the blocks behind it that can be far from the sampled ones.
fn replaces_weights(turn: Turn) -> bool {
    let settings = &turn.loader.settings;
    // The weights that a link finds are those of the compile, which saw the code as it was written.
    settings.annotation.overwrite_weights
        || (settings.improvements.overrule_hints && !settings.phase.is_post_link())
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
