//! Flow inference: the consistent block and edge counts that are closest to the samples.
//!
//! A minimum-cost flow gives the counts. Two repairs follow: loops that nothing enters are joined
//! to the entry, and flow through unsampled regions is evened out.
//!
//! [`infer`] arrives at LLVM's counts. [`fit`] is free to find others, and is much faster for it.

mod fit;
mod function;
mod islands;
mod options;
mod rebalance;
mod solver;

use crate::cfg::{Cfg, Weights};
pub use fit::{Evidence, fit};
use function::solve_reachable_part;
pub use options::Options;

/// Infers all weights from the `sampled` ones, of which there is one per block.
///
/// Blocks that lie on no path from the entry to an exit weigh 0, even if they were sampled. The
/// time is roughly quadratic in the number of sampled blocks.
pub fn infer(cfg: &Cfg, sampled: &[Option<u64>], options: &Options) -> Weights {
    solve_reachable_part(cfg, sampled, |function| {
        solver::solve(function, options);
        if options.join_islands {
            islands::join(function);
        }
        if options.rebalance_unknown {
            rebalance::rebalance_unknown_subgraphs(function);
        }
    })
}

#[cfg(test)]
mod tests;
