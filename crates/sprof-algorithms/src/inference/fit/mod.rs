//! Flow inference in near-linear time, with ties broken by a prior estimate of each jump's count.
//!
//! The counts are a circulation. Each block is an arc whose cost is least at its sample, each jump
//! is an arc between two blocks, and the exits lead back to the entry.

mod connect;
mod curves;
mod prior;

use super::function::{ENTRY, FlowFunction, solve_reachable_part};
use super::options::Options;
use crate::cfg::{Cfg, Weights};
use crate::circulation::{Network, Node};

/// What is known about a function's counts.
#[derive(Clone, Copy)]
pub struct Evidence<'e> {
    /// One for each block.
    pub sampled: &'e [Option<u64>],
    /// A static estimate: one weight for each successor slot of each block, in order. Without
    /// it, no successor is favoured.
    pub expected: Option<&'e [u32]>,
    /// Whether to allow for sampling error. Many small corrections are then cheaper than one large
    /// one, and a small count is less certain than a large one.
    pub is_noisy: bool,
}

/// Infers all weights from the evidence.
///
/// Unless the evidence is noisy, this solves the same problem as [`infer`](super::infer), at the
/// same least cost. The two options that even out that solver's flow have no part here.
pub fn fit(cfg: &Cfg, evidence: Evidence, options: &Options) -> Weights {
    solve_reachable_part(cfg, evidence.sampled, |function| {
        let prior = prior::jump_counts(function, cfg, evidence.expected);
        let flows = network(function, &prior, evidence.is_noisy, options).solve();
        let blocks = function.blocks.iter_mut().map(|block| &mut block.count);
        let jumps = function.jumps.iter_mut().map(|jump| &mut jump.count);
        blocks.chain(jumps).zip(flows).for_each(|(count, flow)| *count = flow);
        if options.join_islands {
            connect::join_islands(function);
        }
    })
}

/// The arcs of the blocks come first, then those of the jumps.
fn network(function: &FlowFunction, prior: &[u64], noisy: bool, options: &Options) -> Network {
    let node_in = |block: usize| 2 * block as Node;
    let node_out = |block: usize| node_in(block) + 1;
    let mut network = Network::default();
    for (index, block) in function.blocks.iter().enumerate() {
        let target = curves::Target::new(index == ENTRY, block.sample, options);
        match noisy {
            true => network.add(node_in(index), node_out(index), target.noisy_curve()),
            false => network.add(node_in(index), node_out(index), target.linear_curve()),
        }
    }
    for (jump, &count) in function.jumps.iter().zip(prior) {
        network.add(node_out(jump.source), node_in(jump.target), curves::of_jump(jump, count));
    }
    for exit in (0..function.blocks.len()).filter(|&block| function.is_exit(block)) {
        network.add(node_out(exit), node_in(ENTRY), curves::FREE);
    }
    network
}

#[cfg(test)]
mod tests;
