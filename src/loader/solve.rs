//! The solve stage: derives a count for every block and edge from the counts that were sampled.

use sprof_algorithms::cfg::{BlockId, Weights};
use sprof_algorithms::inference::{self, Evidence};
use sprof_algorithms::propagation;

use super::weigh::FlowGraph;
use crate::settings::{Solver, Solving};

/// Returns the weights, and the function's entry count.
pub fn run(graph: &FlowGraph, head: u64, settings: &Solving) -> (Weights, u64) {
    // A function with samples has run, whatever its head count says.
    let entries = match settings.saturate_entry_count {
        // The very largest count would mean "unknown".
        true => head.min(u64::MAX - 2) + 1,
        false => head.wrapping_add(1),
    };
    let FlowGraph { cfg, sampled, .. } = graph;
    let weights = match settings.solver {
        Solver::Propagation { max_sweeps } => {
            let structure = graph.structure();
            return (
                propagation::propagate(cfg, &structure, sampled, entries, max_sweeps),
                entries,
            );
        }
        Solver::Inference(ref options) => inference::infer(cfg, sampled, options),
        Solver::ScalableInference { ref options, static_prior, is_noisy } => {
            let expected = static_prior.then(|| graph.branch_probabilities());
            inference::fit(
                cfg,
                Evidence { sampled, expected: expected.as_deref(), is_noisy },
                options,
            )
        }
    };
    let inferred = weights.block(BlockId(0));
    (weights, if inferred > 0 { inferred } else { entries })
}
