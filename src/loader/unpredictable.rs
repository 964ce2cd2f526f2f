//! Asks for conditional moves where the processor would often mispredict a branch.
//!
//! LLVM has to guess how well a branch is predicted, since its weights do not tell. So its x86 back
//! end even turns a conditional move in a loop into a branch, to shorten a chain of dependent
//! instructions. The recorder has run a predictor over the profiled build, and knows better.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use inkwell::values::InstructionOpcode;
use sprof_algorithms::hammock;
use sprof_profile::ProbeName;

use super::lookup::Lookup;
use super::weigh::FlowGraph;
use crate::llvm::{Block, Call, Instruction};
use crate::probes::Probe;

pub fn mark<'a>(
    graph: &FlowGraph<'_, 'a>,
    lookup: &mut Lookup<'_, 'a>,
    misses: &BTreeSet<ProbeName>,
) {
    if misses.is_empty() {
        return;
    }
    let FlowGraph { cfg, blocks, .. } = graph;
    let joins = LazyCell::new(|| graph.structure().immediate_post_dominator);
    for (id, &block) in cfg.blocks().zip(blocks) {
        let probes = block.instructions().filter_map(Probe::of);
        if !probes.filter_map(|it| lookup.probe_name(it)).any(|it| misses.contains(&it)) {
            continue;
        }
        // Without a branch of the block's own, the missed one was made from a select.
        if !is_choice(block.terminator()) {
            mark_choices(block);
        } else if let Some(arms) = joins[id.index()].and_then(|it| hammock::between(cfg, id, it)) {
            mark_hammock(block, &Vec::from_iter(arms.iter().map(|it| blocks[it.index()])));
        }
    }
}

/// The choices within the arms are marked too. They may have been predicted only by the outcome of
/// the first, which the predictor no longer sees once that is a conditional move.
fn mark_hammock(start: Block, arms: &[Block]) {
    if !arms.iter().flat_map(|it| it.instructions()).any(has_effect) {
        mark_choices(start);
        arms.iter().copied().for_each(mark_choices);
        // Some of LLVM's rewrites lose those marks, so the code before the branch gets one too.
        start.instructions().for_each(Instruction::keep_selects_beside);
    }
}

/// LLVM hands the mark on when it makes a select of a branch.
fn mark_choices(block: Block) {
    block.instructions().filter(|&it| is_choice(it)).for_each(Instruction::set_unpredictable);
}

/// Whether it has two ways to go, and no hint in the source which to expect.
fn is_choice(it: Instruction) -> bool {
    let is_fork = it.is_branch() && it.block().successors().count() == 2;
    (is_fork || it.opcode() == InstructionOpcode::Select) && !it.is_hinted()
}

/// An arm with an effect must not run unless it is chosen.
fn has_effect(it: Instruction) -> bool {
    use InstructionOpcode::{AtomicCmpXchg, AtomicRMW, Fence, Store};
    let is_arithmetic =
        |call: Call| call.is_intrinsic() && !call.called_name().starts_with(b"llvm.mem");
    let writes = matches!(it.opcode(), AtomicCmpXchg | AtomicRMW | Fence | Store);
    (writes || it.as_call().is_some_and(|call| !is_arithmetic(call))) && !it.handles_variable()
}
