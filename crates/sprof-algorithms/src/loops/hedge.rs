//! Softens branch weights, so that the code generator does not stake everything on the training.
//!
//! The register allocator moves its spills to wherever the weights are lowest. An arm that the
//! training never took, or a loop that it seldom entered and soon left, collects the spills of the
//! hot code around it. On other data, that may be where the time goes. Higher weights move the
//! spills out to its entry and exits, which costs the trained work next to nothing.

use super::{Branch, Loop, LoopForest, LoopId, Stretches};

/// The turns that LLVM supposes for a loop without a profile.
const STATIC_TURNS: f64 = 32.0;
/// No arm is rarer than `__builtin_expect` would make it. Well below that, the register allocator
/// takes a spill for free.
const RAREST_ARM: u64 = 2000;
/// However many arms a switch has, those that are raised take no more than this fraction of it.
const RAREST_ARMS_TOGETHER: u64 = 32;

/// Together, the children of a loop gain no more turns than it has itself, and none outgrows it.
/// What was hot in the training thus keeps the first claim to the registers.
pub fn stretches(forest: &LoopForest) -> Stretches {
    // The function itself is the parent of the outermost loops, and runs once.
    let family = |it: &Loop| it.parent.map_or(forest.loops.len(), LoopId::index);
    let budget = |it: &Loop| forest.loops.get(family(it)).map_or(1.0, |parent| parent.turns);
    let wish = |it: &Loop| ((it.entries * STATIC_TURNS).min(budget(it)) - it.turns).max(0.0);
    let mut wishes = vec![0.0; forest.loops.len() + 1];
    forest.loops.iter().for_each(|it| wishes[family(it)] += wish(it));
    let gain = |it: &Loop| wish(it) * (budget(it) / wishes[family(it)]).min(1.0);
    Stretches(forest.loops.iter().map(|it| (1.0 + gain(it) / it.turns).max(1.0)).collect())
}

/// The exits of a loop stay rare, since they say how hot it is.
pub fn raise_rare_arms(forest: &LoopForest, branch: Branch) -> Vec<u32> {
    let Branch { block, successors, weights } = branch;
    let total: u64 = weights.iter().copied().map(u64::from).sum();
    let floor = (total / RAREST_ARM.max(RAREST_ARMS_TOGETHER * weights.len() as u64)) as u32;
    let raise = |(&weight, &to): (&u32, _)| match forest.left(block, to).next() {
        Some(_) => weight,
        None => weight.max(floor),
    };
    weights.iter().zip(successors).map(raise).collect()
}
