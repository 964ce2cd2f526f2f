//! Classic propagation: edge weights from block samples, by local rules that are applied until
//! nothing changes. It is quick, but does not promise that flow is conserved.

mod classes;

use crate::cfg::{BlockId, Cfg, Edges, Weights};
pub use classes::Structure;

/// Spreads the `sampled` weights, one per block, over the rest of the function.
///
/// The entry's class weighs `entry_weight`, whatever was sampled; LLVM uses the head count plus 1.
/// At most `max_sweeps` passes are made over the function.
pub fn propagate(
    cfg: &Cfg,
    structure: &Structure,
    sampled: &[Option<u64>],
    entry_weight: u64,
    max_sweeps: u32,
) -> Weights {
    let edges = Edges::new(cfg);
    let leaders = classes::leaders(cfg, structure);
    let mut state = Propagation {
        blocks: initial_weights(structure, &leaders, sampled, entry_weight),
        edges: vec![Estimate::default(); edges.ends.len()],
        graph: &edges,
        leaders,
        sweeps_left: max_sweeps,
    };
    state.run_to_fixpoint(Stage::Edges);
    // The first stage may have fixed edges from block weights that it raised later.
    state.edges.iter_mut().for_each(|edge| edge.known = false);
    state.run_to_fixpoint(Stage::Edges);
    state.run_to_fixpoint(Stage::EdgesAndBlocks);

    let blocks = state.blocks.iter().map(|block| block.weight).collect();
    Weights::new(&edges, blocks, |edge| state.edges[edge].weight)
}

/// A weight, which counts as a guess until it is known.
#[derive(Clone, Copy, Default)]
struct Estimate {
    weight: u64,
    known: bool,
}

/// Gives each block its class's largest sample, and each loop header that of its heaviest block.
fn initial_weights(
    structure: &Structure,
    leaders: &[BlockId],
    sampled: &[Option<u64>],
    entry_weight: u64,
) -> Vec<Estimate> {
    let mut blocks = vec![Estimate::default(); leaders.len()];
    for (leader, &sample) in leaders.iter().zip(sampled) {
        if let Some(weight) = sample {
            let class = &mut blocks[leader.index()];
            *class = Estimate { weight: class.weight.max(weight), known: true };
        }
    }
    if let Some(entry) = blocks.first_mut() {
        entry.weight = entry_weight;
    }
    for (block, leader) in leaders.iter().enumerate() {
        blocks[block] = blocks[leader.index()];
    }
    for (block, header) in structure.loop_header.iter().enumerate() {
        if let Some(header) = header.map(BlockId::index) {
            blocks[header].weight = blocks[header].weight.max(blocks[block].weight);
        }
    }
    blocks
}

/// What a sweep may declare known.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Edges,
    EdgesAndBlocks,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Incoming,
    Outgoing,
}

struct Propagation<'a> {
    graph: &'a Edges,
    leaders: Vec<BlockId>,
    /// A leader's entry stands for its class. The other members keep their initial weights.
    blocks: Vec<Estimate>,
    edges: Vec<Estimate>,
    sweeps_left: u32,
}

impl Propagation<'_> {
    /// Sweeps until there is no more progress, or the budget is spent.
    fn run_to_fixpoint(&mut self, stage: Stage) {
        let mut progress = true;
        while progress && self.sweeps_left > 0 {
            self.sweeps_left -= 1;
            progress = false;
            for block in 0..self.blocks.len() {
                progress |= self.visit(block, Side::Incoming, stage);
                progress |= self.visit(block, Side::Outgoing, stage);
            }
        }
    }

    /// Balances a block against the edges on one side of it. Returns whether that was progress.
    fn visit(&mut self, block: usize, side: Side, stage: Stage) -> bool {
        let edges = match side {
            Side::Incoming => &self.graph.incoming[block],
            Side::Outgoing => &self.graph.outgoing[block],
        };
        let (mut known_sum, mut unknown_count, mut unknown) = (0u64, 0, 0);
        for &edge in edges {
            match self.edges[edge as usize] {
                Estimate { weight, known: true } => known_sum = known_sum.wrapping_add(weight),
                _ => (unknown_count, unknown) = (unknown_count + 1, edge as usize),
            }
        }

        let class = &mut self.blocks[self.leaders[block].index()];
        if !class.known {
            class.known = stage == Stage::EdgesAndBlocks && known_sum > 0;
            let adopts_sum = class.known || (unknown_count == 0 && known_sum > class.weight);
            if adopts_sum {
                class.weight = known_sum;
            }
            return adopts_sum;
        }
        let weight = class.weight;
        match (unknown_count, edges) {
            (0, &[only]) if known_sum < weight => self.fix_edge(only as usize, weight),
            (0, _) => return false,
            (1, _) => {
                let rest = weight.saturating_sub(known_sum);
                self.fix_edge(unknown, rest.min(self.limit_at_far_end(unknown, side)));
            }
            _ if weight == 0 => {
                edges.iter().for_each(|&edge| self.fix_edge(edge as usize, 0));
                // LLVM does not count this as progress, so a stage can end with work left.
                return false;
            }
            _ => return side == Side::Incoming && self.fill_self_edge(block, known_sum),
        }
        true
    }

    /// No edge can weigh more than a known block at its other end.
    fn limit_at_far_end(&self, edge: usize, side: Side) -> u64 {
        let ends = self.graph.ends[edge];
        let far_end = if side == Side::Incoming { ends.source } else { ends.target };
        let class = self.blocks[self.leaders[far_end.index()].index()];
        if class.known { class.weight } else { u64::MAX }
    }

    /// Gives a block's self-edge, if it has one, what its known edges leave of its own weight.
    ///
    /// As in LLVM, this also applies once that edge is known and part of `known_sum`. It then
    /// swings between two values until the budget is spent.
    fn fill_self_edge(&mut self, block: usize, known_sum: u64) -> bool {
        let mut incoming = self.graph.incoming[block].iter().map(|&edge| edge as usize);
        let self_edge = incoming.find(|&edge| self.graph.ends[edge].source.index() == block);
        if let Some(edge) = self_edge {
            self.fix_edge(edge, self.blocks[block].weight.saturating_sub(known_sum));
        }
        self_edge.is_some()
    }

    fn fix_edge(&mut self, edge: usize, weight: u64) {
        self.edges[edge] = Estimate { weight, known: true };
    }
}

#[cfg(test)]
mod tests;
