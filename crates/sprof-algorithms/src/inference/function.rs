//! The part of a function that flow can pass through, and the counts found for it so far.

use std::ops::Range;

use crate::cfg::{BlockId, Cfg, Edges, Ends, Terminator, Weights};
use crate::lists::{Lists, reachable};

pub(super) const ENTRY: usize = 0;

pub(super) struct Block {
    pub original: BlockId,
    pub sample: Option<u64>,
    /// Starts as the sample.
    pub count: u64,
    /// The outgoing jumps. An exit has none.
    pub jumps: Range<usize>,
}

pub(super) struct Jump {
    original: u32,
    pub source: usize,
    pub target: usize,
    pub unlikely: bool,
    pub count: u64,
}

/// The blocks on paths from the entry to an exit, in layout order, and the edges among them.
pub(super) struct FlowFunction {
    pub blocks: Vec<Block>,
    pub jumps: Vec<Jump>,
    incoming: Lists<u32>,
}

impl FlowFunction {
    pub fn new(cfg: &Cfg, edges: &Edges, sampled: &[Option<u64>]) -> Self {
        let numbers = number_reachable_blocks(cfg, edges);
        let mut blocks = Vec::with_capacity(cfg.len());
        let mut jumps = Vec::with_capacity(edges.ends.len());
        for (original, &sample) in cfg.blocks().zip(sampled) {
            let Some(source) = numbers[original.index()] else { continue };
            let first = jumps.len();
            jumps.extend(edges.outgoing[original.index()].iter().filter_map(|&edge| {
                let ends = edges.ends[edge as usize];
                let target = numbers[ends.target.index()]?;
                let unlikely = is_unlikely(cfg, ends);
                Some(Jump { original: edge, source, target, unlikely, count: 0 })
            }));
            let count = sample.unwrap_or(0);
            blocks.push(Block { original, sample, count, jumps: first..jumps.len() });
        }
        let incoming = Lists::grouped(blocks.len(), jumps.iter().map(|j| j.target).zip(0..));
        Self { blocks, jumps, incoming }
    }

    pub fn is_exit(&self, block: usize) -> bool {
        self.blocks[block].jumps.is_empty()
    }

    pub fn jumps_from(&self, block: usize) -> &[Jump] {
        &self.jumps[self.blocks[block].jumps.clone()]
    }

    /// The numbers of the incoming jumps.
    pub fn jumps_into(&self, block: usize) -> impl ExactSizeIterator<Item = usize> {
        self.incoming[block].iter().map(|&jump| jump as usize)
    }

    pub fn inflow(&self, block: usize) -> u64 {
        total_count(self.jumps_into(block).map(|jump| &self.jumps[jump]))
    }

    pub fn outflow(&self, block: usize) -> u64 {
        total_count(self.jumps_from(block))
    }

    /// The counts in terms of the whole function, with 0 for all that was left out.
    pub fn weights(&self, cfg: &Cfg, edges: &Edges) -> Weights {
        let mut block_weights = vec![0; cfg.len()];
        self.blocks.iter().for_each(|block| block_weights[block.original.index()] = block.count);
        let mut edge_weights = vec![0; edges.ends.len()];
        self.jumps.iter().for_each(|jump| edge_weights[jump.original as usize] = jump.count);
        Weights::new(edges, block_weights, |edge| edge_weights[edge])
    }
}

/// Calls `solve` on the blocks that lie between the entry and an exit, if any of them has samples.
pub(super) fn solve_reachable_part(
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

pub(super) fn total_count<'a>(jumps: impl IntoIterator<Item = &'a Jump>) -> u64 {
    jumps.into_iter().fold(0, |sum, jump| sum.wrapping_add(jump.count))
}

/// Numbers the blocks that the entry leads to and that lead to an exit.
fn number_reachable_blocks(cfg: &Cfg, edges: &Edges) -> Vec<Option<usize>> {
    let entered = reachable(cfg.len(), [ENTRY], |block| {
        edges.outgoing[block].iter().map(|&edge| edges.ends[edge as usize].target.index())
    });
    let exits = (0..cfg.len()).filter(|&block| edges.outgoing[block].is_empty());
    let left = reachable(cfg.len(), exits, |block| {
        edges.incoming[block].iter().map(|&edge| edges.ends[edge as usize].source.index())
    });
    let mut numbers = 0..;
    (entered.into_iter().zip(left))
        .map(|(entered, left)| if entered && left { numbers.next() } else { None })
        .collect()
}

fn is_unlikely(cfg: &Cfg, Ends { source, target }: Ends) -> bool {
    let unwinds = cfg.terminator(source) == Terminator::Invoke
        && matches!(cfg.successors(source), &[normal, unwind] if target == unwind && target != normal);
    unwinds || cfg.terminator(target) == Terminator::Unreachable
}
