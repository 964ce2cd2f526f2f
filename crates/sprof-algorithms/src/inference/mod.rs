//! Flow inference: the consistent block and edge counts that are closest to the samples.
//!
//! A minimum-cost flow gives the counts. Two repairs follow: loops that nothing enters are joined
//! to the entry, and flow through unsampled regions is evened out.
//!
//! [`infer`] arrives at LLVM's counts. [`fit`] is free to find others, and is much faster for it.

mod fit;
mod function;
mod islands;
mod rebalance;
mod solver;

use crate::cfg::{Cfg, Edges, Weights};
pub use fit::{Evidence, fit};
use function::FlowFunction;

/// The stages to run, and what it costs to move a block's count from its sample by one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// Spread flow over equally cheap paths.
    pub even_flow_distribution: bool,
    /// Even out the flow through unsampled regions.
    pub rebalance_unknown: bool,
    /// Connect isolated flow to the entry.
    pub join_islands: bool,
    pub cost_block_inc: u32,
    pub cost_block_dec: u32,
    pub cost_entry_inc: u32,
    pub cost_entry_dec: u32,
    /// For raising a block that was sampled as 0.
    pub cost_zero_inc: u32,
    /// For raising a block that was not sampled.
    pub cost_unknown_inc: u32,
}

impl Default for Options {
    /// LLVM's defaults.
    fn default() -> Self {
        Self {
            even_flow_distribution: true,
            rebalance_unknown: true,
            join_islands: true,
            cost_block_inc: 10,
            cost_block_dec: 20,
            cost_entry_inc: 40,
            cost_entry_dec: 10,
            cost_zero_inc: 11,
            cost_unknown_inc: 0,
        }
    }
}

impl Options {
    /// The count that a block should have, and the unit costs of being above and below it.
    fn terms(&self, is_entry: bool, sample: Option<u64>) -> (u64, u32, u32) {
        match sample {
            None => (0, self.cost_unknown_inc, 0),
            // A function with samples was entered at least once.
            Some(count) if is_entry => (count.max(1), self.cost_entry_inc, self.cost_entry_dec),
            Some(0) => (0, self.cost_zero_inc, 0),
            Some(count) => (count, self.cost_block_inc, self.cost_block_dec),
        }
    }
}

/// The cost, and the length, of a jump that is not expected to be taken.
const UNLIKELY_COST: u32 = 1 << 30;

/// Infers all weights from the `sampled` ones, of which there is one per block.
///
/// Blocks that lie on no path from the entry to an exit weigh 0, even if they were sampled. The
/// time is roughly quadratic in the number of sampled blocks.
pub fn infer(cfg: &Cfg, sampled: &[Option<u64>], options: &Options) -> Weights {
    weigh_passable_part(cfg, sampled, |function| {
        solver::solve(function, options);
        if options.join_islands {
            islands::join(function);
        }
        if options.rebalance_unknown {
            rebalance::even_out_unknown_regions(function);
        }
    })
}

/// Has `solve` set the counts, unless the samples leave nothing to decide.
fn weigh_passable_part(
    cfg: &Cfg,
    sampled: &[Option<u64>],
    solve: impl FnOnce(&mut FlowFunction),
) -> Weights {
    if sampled.iter().all(|sample| sample.unwrap_or(0) == 0) {
        return Weights::zero(cfg);
    }
    let edges = Edges::new(cfg);
    let mut function = FlowFunction::new(cfg, &edges, sampled);
    if function.blocks.len() > 1 && function.blocks.iter().any(|block| block.count > 0) {
        solve(&mut function);
    }
    function.weights(cfg, &edges)
}

#[cfg(test)]
mod tests;
