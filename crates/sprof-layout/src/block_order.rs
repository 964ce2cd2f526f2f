//! Orders the blocks of a function by the ext-TSP score (Newell and Pupyrev, 2020).
//!
//! The score rewards a jump that becomes a fall-through, and less so one that stays short. Each
//! block starts as a chain of its own, and the two chains whose merge gains most are merged, until
//! no merge gains anything.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::mem;

use crate::graph::{Graph, Link};

const ENTRY: usize = 0;
/// What the shortest jump is worth, where a fall-through is worth 1.
const SHORT_JUMP: f64 = 0.1;
/// What the fall-through of a block with a single successor is worth. It saves an instruction too.
const SAVED_JUMP: f64 = 1.05;
/// The distances in bytes from which a jump is worth nothing.
const FORWARD_REACH: f64 = 1024.0;
const BACKWARD_REACH: f64 = 640.0;
/// Each cut that is tried takes time in proportion to the chain's length.
const LONGEST_CUT_CHAIN: usize = 256;
/// Smaller gains are rounding errors.
const LEAST_GAIN: f64 = 1e-6;

/// The first node is the entry, and stays first.
pub fn order(graph: &Graph) -> Vec<usize> {
    let mut chains = Chains::new(graph);
    let mut queue = BinaryHeap::from_iter((0..graph.nodes.len()).flat_map(|it| chains.offers(it)));
    // Each merge leaves one chain fewer, and only a merge adds offers.
    while let Some(offer) = queue.pop() {
        if chains.is_current(&offer) {
            let merged = chains.merge(offer.merge);
            queue.extend(chains.offers(merged));
        }
    }
    let mut order = mem::take(&mut chains.all[chains.places[ENTRY].chain].blocks);
    order.extend(graph.hottest_first(chains.all.into_iter().map(|chain| chain.blocks)));
    order
}

#[derive(Default)]
struct Chain {
    /// Empty once it has been merged. The result of a merge is a new chain.
    blocks: Vec<usize>,
    size: u64,
    inner_jumps: Vec<Link>,
    /// The jumps to and from each other chain.
    neighbours: BTreeMap<usize, Vec<Link>>,
}

#[derive(Clone, Copy)]
struct Place {
    chain: usize,
    position: usize,
    offset: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    Head,
    Tail,
    Other,
}

/// Cuts one chain into a head and a tail, and arranges those and another chain.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merge {
    cut_chain: usize,
    other: usize,
    /// The length of the head, which may be the whole chain.
    cut: usize,
    pieces: [Piece; 3],
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Offer {
    /// The bits of a positive number, which order as the number does.
    gain: u64,
    /// Among equal gains, the code generator's own order wins.
    age: Reverse<(usize, usize)>,
    merge: Merge,
}

struct Chains<'a> {
    graph: &'a Graph,
    all: Vec<Chain>,
    /// For each block.
    places: Vec<Place>,
    successor_counts: Vec<u32>,
}

impl<'a> Chains<'a> {
    fn new(graph: &'a Graph) -> Self {
        let blocks = 0..graph.nodes.len();
        let alone =
            |it: usize| Chain { blocks: vec![it], size: size(graph, it), ..Chain::default() };
        let mut all = Vec::from_iter(blocks.clone().map(alone));
        let mut successor_counts = vec![0; all.len()];
        for &jump in &graph.links {
            successor_counts[jump.from] += 1;
            if jump.from != jump.to {
                all[jump.from].neighbours.entry(jump.to).or_default().push(jump);
                all[jump.to].neighbours.entry(jump.from).or_default().push(jump);
            }
        }
        let places = blocks.map(|chain| Place { chain, position: 0, offset: 0 }).collect();
        Self { graph, all, places, successor_counts }
    }

    /// The best merge of the chain with each of its neighbours, where one gains anything.
    fn offers(&self, chain: usize) -> Vec<Offer> {
        let best_with = |&other: &usize| {
            let (gain, merge) = (self.merges(other, chain).chain(self.merges(chain, other)))
                .reduce(|best, next| if next.0 > best.0 + LEAST_GAIN { next } else { best })?;
            let age =
                Reverse((self.all[merge.cut_chain].blocks[0], self.all[merge.other].blocks[0]));
            (gain > LEAST_GAIN).then_some(Offer { gain: gain.to_bits(), age, merge })
        };
        self.all[chain].neighbours.keys().filter_map(best_with).collect()
    }

    fn is_current(&self, offer: &Offer) -> bool {
        [offer.merge.cut_chain, offer.merge.other].iter().all(|&it| !self.all[it].blocks.is_empty())
    }

    /// Each way to cut the first chain and merge it with the second, and its gain.
    fn merges(&self, cut_chain: usize, other: usize) -> impl Iterator<Item = (f64, Merge)> {
        use Piece::{Head, Other, Tail};
        let chain = &self.all[cut_chain];
        let (length, crossing) = (chain.blocks.len(), &chain.neighbours[&other]);
        let whole = Merge { cut_chain, other, cut: length, pieces: [Head, Tail, Other] };
        let cuts = self.promising_cuts(cut_chain, crossing);
        let before = if cuts.is_empty() { 0.0 } else { self.score(whole, &chain.inner_jumps) };
        let cuts =
            cuts.into_iter().flat_map(move |cut| {
                [[Head, Other, Tail], [Other, Tail, Head], [Tail, Head, Other]]
                    .map(|pieces| Merge { cut, pieces, ..whole })
            });
        let merges = [whole].into_iter().chain(cuts).filter(|&it| self.keeps_entry_first(it));
        merges.map(move |merge| {
            let inner = (merge != whole).then(|| self.score(merge, &chain.inner_jumps) - before);
            (self.score(merge, crossing) + inner.unwrap_or_default(), merge)
        })
    }

    /// The cuts that let one of the `crossing` jumps fall out of the chain, or into it.
    fn promising_cuts(&self, chain: usize, crossing: &[Link]) -> BTreeSet<usize> {
        let length = self.all[chain].blocks.len();
        let cut = |jump: &Link| match (self.places[jump.from], self.places[jump.to]) {
            (from, _) if from.chain == chain => from.position + 1,
            (_, to) => to.position,
        };
        let cuts = crossing.iter().map(cut).filter(|cut| (1..length).contains(cut));
        if length <= LONGEST_CUT_CHAIN { cuts.collect() } else { BTreeSet::new() }
    }

    fn keeps_entry_first(&self, merge: Merge) -> bool {
        ![merge.cut_chain, merge.other].contains(&self.places[ENTRY].chain)
            || self.blocks_of(merge, merge.pieces[0])[0] == ENTRY
    }

    fn blocks_of(&self, merge: Merge, piece: Piece) -> &[usize] {
        match piece {
            Piece::Head => &self.all[merge.cut_chain].blocks[..merge.cut],
            Piece::Tail => &self.all[merge.cut_chain].blocks[merge.cut..],
            Piece::Other => &self.all[merge.other].blocks,
        }
    }

    /// What the jumps would be worth after the merge.
    fn score(&self, merge: Merge, jumps: &[Link]) -> f64 {
        let chain = &self.all[merge.cut_chain];
        let head_size =
            chain.blocks.get(merge.cut).map_or(chain.size, |&it| self.places[it].offset);
        let sizes = [head_size, chain.size - head_size, self.all[merge.other].size];
        let (mut starts, mut end) = ([0; 3], 0);
        for piece in merge.pieces {
            starts[piece as usize] = end;
            end += sizes[piece as usize];
        }
        let address = |block: usize| match self.places[block] {
            place if place.chain == merge.other => starts[Piece::Other as usize] + place.offset,
            place if place.position < merge.cut => starts[Piece::Head as usize] + place.offset,
            place => starts[Piece::Tail as usize] + place.offset - head_size,
        };
        let worth = |jump: &Link| {
            let source_end = address(jump.from) + size(self.graph, jump.from);
            let is_only = self.successor_counts[jump.from] == 1;
            jump.count * worth_of_jump(address(jump.to) as f64 - source_end as f64, is_only)
        };
        jumps.iter().map(worth).sum()
    }

    /// Returns the new chain.
    fn merge(&mut self, merge: Merge) -> usize {
        let blocks = merge.pieces.map(|piece| self.blocks_of(merge, piece)).concat();
        let (id, mut chain) = (self.all.len(), Chain { blocks, ..Chain::default() });
        for (position, &block) in chain.blocks.iter().enumerate() {
            self.places[block] = Place { chain: id, position, offset: chain.size };
            chain.size += size(self.graph, block);
        }
        let between = self.all[merge.cut_chain].neighbours.remove(&merge.other);
        self.all[merge.other].neighbours.remove(&merge.cut_chain);
        chain.inner_jumps = between.unwrap_or_default();
        for old in [merge.cut_chain, merge.other] {
            let Chain { inner_jumps, neighbours, .. } = mem::take(&mut self.all[old]);
            chain.inner_jumps.extend(inner_jumps);
            for (neighbour, jumps) in neighbours {
                self.all[neighbour].neighbours.remove(&old);
                self.all[neighbour].neighbours.entry(id).or_default().extend(&jumps);
                chain.neighbours.entry(neighbour).or_default().extend(jumps);
            }
        }
        self.all.push(chain);
        id
    }
}

/// No block is taken to be empty, so that only the very next one counts as a fall-through.
fn size(graph: &Graph, block: usize) -> u64 {
    graph.nodes[block].size.max(1)
}

fn worth_of_jump(distance: f64, is_only_successor: bool) -> f64 {
    let reach = if distance > 0.0 { FORWARD_REACH } else { BACKWARD_REACH };
    match (distance == 0.0, is_only_successor) {
        (true, true) => SAVED_JUMP,
        (true, false) => 1.0,
        (false, _) => SHORT_JUMP * (1.0 - distance.abs() / reach).max(0.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::Node;

    fn graph(blocks: usize, jumps: &[(usize, usize, f64)]) -> Graph {
        let count = |block| jumps.iter().filter(|it| it.1 == block).map(|it| it.2).sum();
        Graph {
            nodes: (0..blocks).map(|block| Node { size: 16, count: count(block) }).collect(),
            links: jumps.iter().map(|&(from, to, count)| Link { from, to, count }).collect(),
        }
    }

    #[test]
    fn the_likely_arm_of_a_branch_falls_through() {
        let diamond = graph(4, &[(0, 1, 1.0), (0, 2, 99.0), (1, 3, 1.0), (2, 3, 99.0)]);
        assert_eq!(order(&diamond), [0, 2, 3, 1]);
    }

    #[test]
    fn a_chain_is_cut_to_take_in_an_arm_that_is_nearly_as_likely() {
        let triangle = graph(3, &[(0, 2, 55.0), (0, 1, 45.0), (1, 2, 45.0)]);
        assert_eq!(order(&triangle), [0, 1, 2]);
    }

    #[test]
    fn any_graph_gives_each_block_once_and_the_entry_first() {
        let mut dice = fastrand::Rng::with_seed(1);
        for blocks in (1..30).chain([400]) {
            let jump = |_| (dice.usize(..blocks), dice.usize(..blocks), dice.f64() * 100.0);
            let mut order = order(&graph(blocks, &Vec::from_iter((0..2 * blocks).map(jump))));
            assert_eq!(order[0], ENTRY);
            order.sort_unstable();
            assert_eq!(order, Vec::from_iter(0..blocks));
        }
    }
}
