//! Finds the loops whose derived count has fallen far below what was sampled in them.
//!
//! An inlined callee brings error checks whose weights are mere guesses, and jump threading turns
//! them into exits. An exit of 1% limits a loop to a hundred turns, though it may have taken
//! millions, and everything in it then looks cold. Its calls still carry their own counts.

use super::{LoopForest, Stretches};
use crate::cfg::BlockId;

/// A smaller difference may be noise, or a count that inlining has scaled roughly.
const LEAST_STRETCH: f64 = 2.0;
/// Calls with a lower count were never reached, so their own counts belong to some other copy.
const LEAST_COUNT: f64 = 0.5;
/// If the calls run in a smaller share of the turns, the weight of their arm may be what is wrong.
const LEAST_SHARE_OF_TURNS: f64 = 1.0 / 16.0;

/// A call that has a count of its own.
pub struct CountedCall {
    pub count: u64,
    /// A pass that copies a call gives each copy the whole count. These are the blocks of all
    /// copies, each with how often LLVM takes it to run in one call of the function.
    pub copies: Vec<(BlockId, f64)>,
}

/// The sums over the calls in a loop's own blocks.
#[derive(Clone, Copy, Default)]
struct Calls {
    sampled: f64,
    frequency: f64,
}

/// The calls are compared with their own blocks and not with the header, which in an interpreter
/// runs many times as often as any of them.
pub fn stretches(forest: &LoopForest, entry_count: u64, calls: &[CountedCall]) -> Stretches {
    let (mut own, mut with_ancestors) = (Vec::new(), Vec::<f64>::new());
    for (it, Calls { sampled, frequency }) in forest.loops.iter().zip(sum_up(forest, calls)) {
        let inherited = it.parent.map_or(1.0, |parent| with_ancestors[parent.index()]);
        let frequency = frequency.max(it.turns * LEAST_SHARE_OF_TURNS);
        let derived = frequency * inherited * entry_count as f64;
        let needed = sampled / derived;
        let stretch = if derived >= LEAST_COUNT && needed >= LEAST_STRETCH { needed } else { 1.0 };
        own.push(stretch);
        with_ancestors.push(stretch * inherited);
    }
    Stretches(own)
}

fn sum_up(forest: &LoopForest, calls: &[CountedCall]) -> Vec<Calls> {
    let mut sums = vec![Calls::default(); forest.loops.len()];
    for CountedCall { count, copies } in calls {
        let of_all: f64 = copies.iter().map(|(_, frequency)| frequency).sum();
        for &(block, frequency) in copies.iter().filter(|_| of_all > 0.0) {
            if let Some(id) = forest.of_block[block.index()] {
                sums[id.index()].sampled += *count as f64 * frequency / of_all;
                sums[id.index()].frequency += frequency;
            }
        }
    }
    sums
}
