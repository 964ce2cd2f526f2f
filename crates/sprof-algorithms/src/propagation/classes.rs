//! Classes of blocks that must run equally often.

use crate::cfg::{BlockId, Cfg};

/// Dominators, post-dominators and loops, with one entry per block.
#[derive(Clone, Debug, Default)]
pub struct Structure {
    /// `None` for the entry and for unreachable blocks.
    pub immediate_dominator: Vec<Option<BlockId>>,
    /// `None` for the children of the virtual exit.
    pub immediate_post_dominator: Vec<Option<BlockId>>,
    /// The header of the innermost loop.
    pub loop_header: Vec<Option<BlockId>>,
}

/// Returns the leader of each block's class.
///
/// A block belongs with one that dominates it, that it post-dominates, and that has the same
/// innermost loop. The first two conditions split a function into chains, in which each block is
/// the immediate dominator of the next and has it as its immediate post-dominator. A class is one
/// loop's part of a chain, and its first block leads it.
///
/// LLVM instead lets blocks claim their dominator subtrees in layout order, in quadratic time.
/// The first block of a class is always the last to claim, and takes over all the others.
pub(super) fn leaders(cfg: &Cfg, structure: &Structure) -> Vec<BlockId> {
    let next_in_chain = |block: &BlockId| {
        structure.immediate_post_dominator[block.index()]
            .filter(|next| structure.immediate_dominator[next.index()] == Some(*block))
    };
    let starts_chain = |block: &BlockId| {
        structure.immediate_dominator[block.index()]
            .is_none_or(|previous| next_in_chain(&previous) != Some(*block))
    };
    let loop_of =
        |block: BlockId| structure.loop_header[block.index()].map_or(cfg.len(), BlockId::index);

    let mut leaders: Vec<BlockId> = cfg.blocks().collect();
    let mut leader_in_loop: Vec<Option<BlockId>> = vec![None; cfg.len() + 1];
    for start in cfg.blocks().filter(starts_chain) {
        let chain = std::iter::successors(Some(start), next_in_chain);
        for block in chain.clone() {
            leaders[block.index()] = *leader_in_loop[loop_of(block)].get_or_insert(block);
        }
        chain.for_each(|block| leader_in_loop[loop_of(block)] = None);
    }
    leaders
}
