//! Softens branch weights, so that the code generator does not stake everything on the training.
//!
//! The register allocator moves its spills to wherever the weights are lowest. An arm that the
//! training never took, or a loop that it seldom entered and soon left, collects the spills of the
//! hot code around it. On other data, that may be where the time goes. Higher weights move the
//! spills out to its entry and exits, which costs the trained work next to nothing.

use crate::cfg::BlockId;

/// The turns that LLVM supposes for a loop without a profile.
const STATIC_TURNS: f64 = 32.0;
/// No arm is rarer than `__builtin_expect` would make it. Well below that, the register allocator
/// takes a spill for free.
const RAREST_ARM: u64 = 2000;
/// However many arms a switch has, those that are raised take no more than this fraction of it.
const RAREST_ARMS_TOGETHER: u64 = 32;
/// The weights of a changed branch add up to about this.
const TOTAL_WEIGHT: f64 = (1u32 << 30) as f64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopId(pub u32);

/// A natural loop. Its frequencies are for one call of the function.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub parent: Option<LoopId>,
    /// How often it is entered from outside.
    pub entries: f64,
    /// How often its header runs.
    pub turns: f64,
}

/// The loops of one function.
#[derive(Clone, Debug)]
pub struct LoopForest {
    pub loops: Vec<Loop>,
    /// The innermost loop of each block.
    pub of_block: Vec<Option<LoopId>>,
}

impl LoopForest {
    /// New weights for the branch that ends `block`, if it needs any. There is one weight for each
    /// successor.
    pub fn hedge(
        &self,
        block: BlockId,
        successors: &[BlockId],
        weights: &[u32],
    ) -> Option<Vec<u32>> {
        let own = self.of_block[block.index()];
        let exits: Vec<_> =
            successors.iter().map(|&it| own.is_some_and(|own| self.leaves(own, it))).collect();
        let stretch = own.map_or(1.0, |it| self.stretch(it));
        let stretched = make_exits_rarer(weights, &exits, stretch);
        let hedged = raise_rare_arms(stretched.as_deref().unwrap_or(weights), &exits);
        (hedged != weights).then_some(hedged)
    }

    fn get(&self, id: LoopId) -> Loop {
        self.loops[id.0 as usize]
    }

    /// The factor by which the loop's turns are to grow. A loop never becomes hotter than the code
    /// around it, so what was hot in the training keeps the first claim to the registers.
    fn stretch(&self, id: LoopId) -> f64 {
        let Loop { parent, entries, turns } = self.get(id);
        let surroundings = parent.map_or(1.0, |parent| self.get(parent).turns);
        (entries * STATIC_TURNS).min(surroundings) / turns
    }

    /// An edge that stays in a loop goes to one of its own blocks, or to a child's header.
    fn leaves(&self, id: LoopId, successor: BlockId) -> bool {
        !self.of_block[successor.index()]
            .is_some_and(|it| it == id || self.get(it).parent == Some(id))
    }
}

/// Divides the probability of each exit by `factor`. The other edges share what that frees.
fn make_exits_rarer(weights: &[u32], exits: &[bool], factor: f64) -> Option<Vec<u32>> {
    // An edge of weight zero must be able to grow.
    let edges = || weights.iter().map(|&it| f64::from(it.max(1))).zip(exits);
    let sum = |of_exits| edges().filter(|&(_, &it)| it == of_exits).map(|it| it.0).sum::<f64>();
    let (leaving, staying) = (sum(true), sum(false));
    let exit_scale = 1.0 / ((leaving + staying) * factor);
    let other_scale = (1.0 - leaving * exit_scale) / staying;
    let weigh = |(weight, &is_exit): (f64, &bool)| {
        (weight * if is_exit { exit_scale } else { other_scale } * TOTAL_WEIGHT).ceil() as u32
    };
    (factor > 1.0 && leaving > 0.0 && staying > 0.0).then(|| edges().map(weigh).collect())
}

/// The exits of a loop stay rare, since they say how hot it is.
fn raise_rare_arms(weights: &[u32], exits: &[bool]) -> Vec<u32> {
    let total: u64 = weights.iter().copied().map(u64::from).sum();
    let floor = (total / RAREST_ARM.max(RAREST_ARMS_TOGETHER * weights.len() as u64)) as u32;
    weights
        .iter()
        .zip(exits)
        .map(|(&it, &is_exit)| if is_exit { it } else { it.max(floor) })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTSIDE: BlockId = BlockId(0);
    const OUTER: BlockId = BlockId(1);
    const INNER: BlockId = BlockId(2);

    /// A loop of 1,000 turns, and in it one that takes two turns each time that it is entered.
    fn nest(entries: f64) -> LoopForest {
        let outer = Loop { parent: None, entries: 1.0, turns: 1000.0 };
        let inner = Loop { parent: Some(LoopId(0)), entries, turns: 2.0 * entries };
        LoopForest {
            loops: vec![outer, inner],
            of_block: vec![None, Some(LoopId(0)), Some(LoopId(1))],
        }
    }

    fn inner_turns(entries: f64) -> Option<f64> {
        let weights = nest(entries).hedge(INNER, &[INNER, OUTER], &[50, 50])?;
        Some((f64::from(weights[0] + weights[1]) / f64::from(weights[1])).round())
    }

    #[test]
    fn a_seldom_entered_loop_gets_the_turns_of_one_without_a_profile() {
        assert_eq!(inner_turns(3.0), Some(32.0));
    }

    #[test]
    fn a_loop_never_becomes_hotter_than_its_surroundings() {
        assert_eq!(inner_turns(200.0), Some(5.0));
        assert_eq!(inner_turns(500.0), None);
        assert_eq!(nest(3.0).hedge(OUTER, &[OUTER, OUTSIDE], &[999, 1]), None);
    }

    #[test]
    fn entering_a_child_is_no_exit() {
        let mut forest = nest(0.001);
        forest.loops[0] = Loop { parent: None, entries: 0.01, turns: 0.02 };
        assert_eq!(forest.hedge(OUTER, &[INNER, OUTER], &[1, 9]), None);
        assert!(forest.hedge(OUTER, &[INNER, OUTSIDE], &[1, 9]).is_some());
    }

    #[test]
    fn an_unsampled_arm_is_raised_but_not_the_exit_of_a_hot_loop() {
        let hedged = nest(3.0).hedge(OUTER, &[OUTER, INNER, OUTSIDE], &[2_000_000, 1, 1]);
        assert_eq!(hedged.unwrap(), [2_000_000, 1000, 1]);
    }

    #[test]
    fn the_unsampled_arms_of_a_large_switch_stay_rare_together() {
        let weights = [vec![3_200_000], vec![0; 999]].concat();
        let raised = raise_rare_arms(&weights, &[false; 1000]);
        assert_eq!(raised[1..].iter().sum::<u32>(), 99_900);
    }

    #[test]
    fn the_edges_that_stay_keep_their_ratio() {
        let weights = make_exits_rarer(&[10, 30, 40], &[false, false, true], 4.0).unwrap();
        assert_eq!(weights, [7 << 25, 21 << 25, 4 << 25]);
    }
}
