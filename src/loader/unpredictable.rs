//! Asks for conditional moves where the processor would often mispredict a branch.
//!
//! LLVM has to guess how well a branch is predicted, since its weights do not tell. So its x86 back
//! end even turns a conditional move in a loop into a branch, to shorten a chain of dependent
//! instructions. The recorder has run a predictor over the profiled build, and knows better.

use std::cell::LazyCell;

use inkwell::values::InstructionOpcode;
use sprof_algorithms::hammock;
use sprof_profile::Misses;

use super::lookup::Lookup;
use super::weigh::FlowGraph;
use crate::llvm::{Block, Instruction};
use crate::probes::Probe;

/// The choices within the arms of a missed branch are marked too. They may have been predicted
/// only by its outcome, which the predictor no longer sees once it is a conditional move.
pub fn mark<'a>(graph: &FlowGraph<'_, 'a>, lookup: &mut Lookup<'_, 'a>, misses: &Misses) {
    if misses.0.is_empty() {
        return;
    }
    let FlowGraph { cfg, blocks, .. } = graph;
    let joins = LazyCell::new(|| graph.structure().immediate_post_dominator);
    for (id, &block) in cfg.blocks().zip(blocks) {
        let probes = block.instructions().filter_map(Probe::of);
        if !probes.filter_map(|it| lookup.probe_name(it)).any(|it| misses.0.contains(&it)) {
            continue;
        }
        let arms = joins[id.index()].and_then(|join| hammock::between(cfg, id, join));
        let arms = Vec::from_iter(arms.into_iter().flatten().map(|it| blocks[it.index()]));
        let may_fold = !arms.is_empty() && arms.iter().copied().all(only_computes);
        let arms = arms.into_iter().filter(|_| may_fold);
        // LLVM hands the mark on when it makes a select of a branch.
        let is_choice = |it: &Instruction| {
            it.opcode() == InstructionOpcode::Select || (may_fold && is_open_branch(*it))
        };
        let choices = arms.chain([block]).flat_map(Block::instructions).filter(is_choice);
        choices.for_each(Instruction::set_unpredictable);
        // Some of its rewrites lose that mark, so the code that leads up to the branch gets one too.
        if may_fold && is_open_branch(block.terminator()) {
            block.instructions().for_each(Instruction::keep_selects_beside);
        }
    }
}

fn only_computes(block: Block) -> bool {
    let stores = block.instructions().any(|it| it.opcode() == InstructionOpcode::Store);
    !stores && block.calls().all(|call| call.is_intrinsic())
}

/// Whether it has two ways to go, and no hint in the source which to expect.
fn is_open_branch(instruction: Instruction) -> bool {
    instruction.is_branch()
        && instruction.block().successors().count() == 2
        && !instruction.is_hinted()
}
