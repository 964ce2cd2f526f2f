//! A function's control-flow graph, and weights for its blocks and edges.

use std::ops::Range;

use crate::lists::Lists;

/// A basic block, numbered in layout order. The entry is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

impl BlockId {
    pub const ENTRY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What flow inference needs to know about the instruction that ends a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terminator {
    /// The last successor is the unwind edge.
    Invoke,
    Unreachable,
    Other,
}

/// A control-flow graph. Nothing may branch to the entry.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    terminators: Vec<Terminator>,
    successors: Lists<BlockId>,
}

impl Cfg {
    /// Appends a block with one successor per slot of its terminator. Slots may share a target.
    pub fn push_block(
        &mut self,
        terminator: Terminator,
        successors: impl IntoIterator<Item = BlockId>,
    ) {
        self.terminators.push(terminator);
        self.successors.push(successors);
    }

    /// The number of blocks.
    pub fn len(&self) -> usize {
        self.terminators.len()
    }

    pub fn is_empty(&self) -> bool {
        self.terminators.is_empty()
    }

    /// All blocks, in layout order.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone + use<> {
        (0..self.len() as u32).map(BlockId)
    }

    pub fn terminator(&self, block: BlockId) -> Terminator {
        self.terminators[block.index()]
    }

    /// The target of each slot of the block's terminator.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.successors[block.index()]
    }

    /// Where the block's slots are, in a list of those of all blocks.
    pub(crate) fn slot_range(&self, block: BlockId) -> Range<usize> {
        self.successors.range(block.index())
    }
}

/// How often each block and each edge of a [`Cfg`] ran.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Weights {
    blocks: Vec<u64>,
    slots: Vec<u64>,
}

impl Weights {
    /// The weights of a function that never ran.
    pub fn zero(cfg: &Cfg) -> Self {
        Self { blocks: vec![0; cfg.len()], slots: vec![0; cfg.successors.items().len()] }
    }

    pub(crate) fn new(edges: &Edges, blocks: Vec<u64>, weight: impl Fn(usize) -> u64) -> Self {
        Self { blocks, slots: edges.of_slot.iter().map(|&edge| weight(edge as usize)).collect() }
    }

    pub fn block(&self, block: BlockId) -> u64 {
        self.blocks[block.index()]
    }

    /// The weight of each successor slot's edge. Slots that share a target each get all of it.
    pub fn slots(&self, cfg: &Cfg, block: BlockId) -> &[u64] {
        &self.slots[cfg.slot_range(block)]
    }
}

/// The distinct (source, target) pairs of a [`Cfg`], numbered by source and then by first slot.
pub(crate) struct Edges {
    pub ends: Vec<Ends>,
    /// Each block's incoming edges.
    pub incoming: Lists<u32>,
    /// Each block's outgoing edges.
    pub outgoing: Lists<u32>,
    of_slot: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Ends {
    pub source: BlockId,
    pub target: BlockId,
}

impl Edges {
    pub fn new(cfg: &Cfg) -> Self {
        let slot_count = cfg.successors.items().len();
        let mut ends = Vec::with_capacity(slot_count);
        let mut of_slot = Vec::with_capacity(slot_count);
        let mut outgoing = Lists::with_capacity(cfg.len(), slot_count);
        let mut latest_into: Vec<Option<u32>> = vec![None; cfg.len()];
        for source in cfg.blocks() {
            let first = ends.len() as u32;
            for &target in cfg.successors(source) {
                let latest = &mut latest_into[target.index()];
                if *latest < Some(first) {
                    *latest = Some(ends.len() as u32);
                    ends.push(Ends { source, target });
                }
                of_slot.extend(*latest);
            }
            outgoing.push(first..ends.len() as u32);
        }
        let incoming = Lists::grouped(cfg.len(), ends.iter().map(|e| e.target.index()).zip(0..));
        Self { ends, incoming, outgoing, of_slot }
    }
}
