//! Changes the branch weights of optimized code, so that its loops seem to take more turns.
//!
//! LLVM stores no count for a loop. It derives one from the probabilities of the exits.

pub mod hedge;
pub mod recount;

#[cfg(test)]
mod tests;

use std::iter;

use crate::cfg::BlockId;

/// The weights of a changed branch add up to about this.
const TOTAL_WEIGHT: f64 = (1u32 << 30) as f64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopId(pub u32);

impl LoopId {
    fn index(self) -> usize {
        self.0 as usize
    }
}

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
    /// A parent comes before its children.
    pub loops: Vec<Loop>,
    /// The innermost loop of each block.
    pub of_block: Vec<Option<LoopId>>,
}

/// The instruction that ends `block`, with one weight for each successor.
#[derive(Clone, Copy)]
pub struct Branch<'a> {
    pub block: BlockId,
    pub successors: &'a [BlockId],
    pub weights: &'a [u32],
}

/// For each loop, the factor by which its turns are to grow. None is under 1.
#[derive(Debug, PartialEq)]
pub struct Stretches(Vec<f64>);

impl Stretches {
    pub fn change_nothing(&self) -> bool {
        self.0.iter().all(|&it| it == 1.0)
    }
}

impl LoopForest {
    /// Makes each exit rarer by the stretches of the loops that it leaves. The other edges share
    /// what that frees. Gives nothing if the branch can stay as it is.
    pub fn stretch(&self, stretches: &Stretches, branch: Branch) -> Option<Vec<u32>> {
        let factor = |&to| self.left(branch.block, to).map(|it| stretches.0[it.index()]).product();
        // An edge of weight zero must be able to grow.
        let weights = branch.weights.iter().map(|&it| f64::from(it.max(1)));
        let edges: Vec<(f64, f64)> = weights.zip(branch.successors.iter().map(factor)).collect();
        let least = edges.iter().map(|&(_, factor)| factor).fold(f64::INFINITY, f64::min);
        if edges.iter().all(|&(_, factor)| factor == least) {
            return None;
        }
        let total: f64 = edges.iter().map(|&(weight, _)| weight).sum();
        let rarer = |&(weight, factor): &(f64, f64)| weight / total * least / factor;
        let (staying, leaving): (Vec<_>, Vec<_>) = edges.iter().partition(|it| it.1 == least);
        let sum = |edges: Vec<_>| edges.into_iter().map(rarer).sum::<f64>();
        let growth = (1.0 - sum(leaving)) / sum(staying);
        let probability =
            |edge: &(f64, f64)| rarer(edge) * if edge.1 == least { growth } else { 1.0 };
        Some(
            edges
                .iter()
                .map(|it| ((probability(it) * TOTAL_WEIGHT).round() as u32).max(1))
                .collect(),
        )
    }

    /// The loops that an edge leaves, from the innermost out.
    fn left(&self, from: BlockId, to: BlockId) -> impl Iterator<Item = LoopId> {
        let parent = |it: &LoopId| self.loops[it.index()].parent;
        // An edge that stays in a loop goes to one of its own blocks, or to a child's header.
        let target = self.of_block[to.index()];
        let keeps = move |it| target == Some(it) || target.as_ref().and_then(parent) == Some(it);
        iter::successors(self.of_block[from.index()], parent).take_while(move |&it| !keeps(it))
    }
}
