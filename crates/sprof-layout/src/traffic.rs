//! How often the blocks of an optimized program ran, and the layouts that follow from that.

use std::collections::BTreeMap;

use crate::graph::{Graph, Link, Node};
use crate::{BlockNumber, Identity, Label, Layout, block_order, function_order};

#[derive(Default)]
pub struct Traffic {
    functions: BTreeMap<Identity, FunctionTraffic>,
    calls: BTreeMap<(Identity, Identity), f64>,
}

#[derive(Default)]
struct FunctionTraffic {
    blocks: BTreeMap<BlockNumber, Node>,
    jumps: BTreeMap<(BlockNumber, BlockNumber), f64>,
}

impl Traffic {
    /// Counts runs of a block of `size` bytes.
    pub fn add_runs(&mut self, label: Label, size: u64, count: f64) {
        let function = self.functions.entry(label.function).or_default();
        function.blocks.entry(label.block).or_insert(Node { size, count: 0.0 }).count += count;
    }

    /// Counts a jump or a fall-through within a function, or else a call or a tail call.
    pub fn add_transfers(&mut self, from: Label, to: Label, count: f64) {
        if from.function == to.function {
            let function = self.functions.entry(to.function).or_default();
            *function.jumps.entry((from.block, to.block)).or_default() += count;
        } else if to.block == BlockNumber::ENTRY {
            *self.calls.entry((from.function, to.function)).or_default() += count;
        }
    }

    /// In the order of their ranks.
    pub fn layouts(&self) -> Vec<Layout> {
        let nodes = self.functions.iter().map(|(&identity, traffic)| (identity, traffic.as_node()));
        let order = order_by(&nodes.collect(), &self.calls, function_order::order);
        let layout = |(rank, function)| Layout {
            function,
            rank,
            hot_blocks: self.functions[&function].block_order(),
        };
        (0..).zip(order).map(layout).collect()
    }
}

impl FunctionTraffic {
    /// The function's count is the mean of its hot bytes' counts.
    fn as_node(&self) -> Node {
        Node::of_all(self.blocks.values().copied())
    }

    fn block_order(&self) -> Vec<BlockNumber> {
        let mut blocks = self.blocks.clone();
        // A function may have been entered only before the recording's first sample of it.
        blocks.entry(BlockNumber::ENTRY).or_default();
        order_by(&blocks, &self.jumps, block_order::order)
    }
}

/// Numbers the nodes for an algorithm that orders a graph.
fn order_by<Name: Ord + Copy>(
    nodes: &BTreeMap<Name, Node>,
    links: &BTreeMap<(Name, Name), f64>,
    algorithm: fn(&Graph) -> Vec<usize>,
) -> Vec<Name> {
    let names = Vec::from_iter(nodes.keys().copied());
    let index = |name| names.binary_search(name).ok();
    let links = links.iter().filter_map(|((from, to), &count)| {
        Some(Link { from: index(from)?, to: index(to)?, count })
    });
    let graph = Graph { nodes: nodes.values().copied().collect(), links: links.collect() };
    algorithm(&graph).into_iter().map(|index| names[index]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Key, Shape};

    fn label(key: u64, block: u32) -> Label {
        Label { function: Identity { key: Key(key), shape: Shape(0) }, block: BlockNumber(block) }
    }

    #[test]
    fn a_callee_follows_its_caller_and_a_block_its_likely_predecessor() {
        let mut traffic = Traffic::default();
        for (key, block, count) in [(9, 0, 100.0), (9, 1, 1.0), (9, 5, 99.0), (1, 2, 500.0)] {
            traffic.add_runs(label(key, block), 16, count);
        }
        traffic.add_transfers(label(9, 0), label(9, 1), 1.0);
        traffic.add_transfers(label(9, 0), label(9, 5), 99.0);
        traffic.add_transfers(label(9, 5), label(1, 0), 99.0);
        let lines = Vec::from_iter(traffic.layouts().iter().map(Layout::to_string));
        let expected = [
            "# sprof.layout.v1 0000000000000009 00000000 0 0 5 1",
            "# sprof.layout.v1 0000000000000001 00000000 1 0 2",
        ];
        assert_eq!(lines, expected);
    }
}
