//! Finds the loops whose derived count has fallen far below what was sampled in them.
//!
//! An inlined callee brings error checks whose weights are mere guesses, and jump threading turns
//! them into exits. An exit of 1% limits a loop to a hundred turns, though it may have taken
//! millions, and everything in it then looks cold. Its calls still carry their own counts.

use super::{LoopForest, Stretches};
use crate::cfg::BlockId;

/// A smaller difference may be noise, or a count that inlining has scaled roughly.
const LEAST_STRETCH: f64 = 2.0;
/// A loop with a lower count was never entered, so the counts in it belong to some other copy.
const LEAST_COUNT: f64 = 0.5;

/// `counts` says how often some of the blocks are known to have run. No block of a loop's own runs
/// more often than the header.
pub fn stretches(
    forest: &LoopForest,
    entry_count: u64,
    counts: impl IntoIterator<Item = (BlockId, u64)>,
) -> Stretches {
    let mut sampled = vec![0; forest.loops.len()];
    for (block, count) in counts {
        if let Some(id) = forest.of_block[block.index()] {
            sampled[id.index()] = count.max(sampled[id.index()]);
        }
    }
    let (mut own, mut with_ancestors) = (Vec::new(), Vec::<f64>::new());
    for (it, sampled) in forest.loops.iter().zip(sampled) {
        let inherited = it.parent.map_or(1.0, |parent| with_ancestors[parent.index()]);
        let derived = it.turns * inherited * entry_count as f64;
        let needed = sampled as f64 / derived;
        let stretch = if derived >= LEAST_COUNT && needed >= LEAST_STRETCH { needed } else { 1.0 };
        own.push(stretch);
        with_ancestors.push(stretch * inherited);
    }
    Stretches(own)
}
