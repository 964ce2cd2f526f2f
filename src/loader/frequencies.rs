//! Brings the counts that LLVM will derive from the branch weights close to the solved ones.
//!
//! Later passes see no block counts. They multiply the entry count by frequencies that follow
//! from the weights, which is inexact for a loop with several headers or a rarely sampled exit.

use inkwell::values::InstructionOpcode;
use sprof_algorithms::cfg::Weights;

use super::weigh::FlowGraph;

/// Without these weights, LLVM shares the turns of such a loop evenly among its headers.
pub fn weigh_irreducible_loops(graph: &FlowGraph, weights: &Weights) {
    let FlowGraph { cfg, blocks, body, .. } = graph;
    let frequencies = cfg.blocks().zip(body.block_frequencies());
    let headers = frequencies.filter(|(_, it)| it.heads_irreducible_loop).map(|(id, _)| id);
    // The targets of a computed goto become headers once the code generator has copied the jump.
    let jumps = (cfg.blocks())
        .filter(|id| blocks[id.index()].terminator().opcode() == InstructionOpcode::IndirectBr);
    for id in headers.chain(jumps.flat_map(|id| cfg.successors(id).iter().copied())) {
        blocks[id.index()].set_loop_header_weight(weights.block(id));
    }
}

/// The entry count with which the derived counts have the same sum as the solved ones.
pub fn calibrated_entry_count(graph: &FlowGraph, weights: &Weights) -> u64 {
    let solved: f64 = graph.cfg.blocks().map(|id| weights.block(id) as f64).sum();
    let per_entry: f64 = graph.body.block_frequencies().iter().map(|it| it.per_entry).sum();
    // A function with samples has run, and the very largest count would mean "unknown".
    ((solved / per_entry).round() as u64).clamp(1, u64::MAX - 1)
}
