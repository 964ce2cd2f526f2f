//! Brings the counts that LLVM will derive from the branch weights close to the solved ones.
//!
//! Later passes see no block counts. They multiply the entry count by frequencies that follow
//! from the weights, which is inexact for a loop with several headers or a rarely sampled exit.

use sprof_algorithms::cfg::Weights;

use super::weigh::FlowGraph;

/// The entry count with which the derived counts have the same sum as the solved ones.
pub fn calibrated_entry_count(graph: &FlowGraph, weights: &Weights) -> u64 {
    let solved: f64 = graph.cfg.blocks().map(|id| weights.block(id) as f64).sum();
    let per_entry: f64 = graph.body.block_frequencies().iter().sum();
    // A function with samples has run, and the very largest count would mean "unknown".
    ((solved / per_entry).round() as u64).clamp(1, u64::MAX - 1)
}
