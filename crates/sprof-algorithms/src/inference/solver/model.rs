//! The network whose cheapest maximum flow gives a function's counts.
//!
//! Each block has an *in* and an *out* node. A sample of w is w units that the source puts on
//! *out* and the sink takes off *in*, as if they had passed through the block. Further flow from
//! *in* to *out* raises the block's count, and flow the other way lowers it.

use super::network::{Edge, Network, Node, SINK, SOURCE, UNBOUNDED};
use crate::inference::function::{ENTRY, FlowFunction};
use crate::inference::options::{Options, UNLIKELY_COST};

/// Flow that leaves the function returns to its entry through these two.
const START: Node = 2;
const END: Node = 3;
const FIRST_BLOCK_NODE: Node = 4;

fn node_in(block: usize) -> Node {
    FIRST_BLOCK_NODE + 2 * block as Node
}

fn node_out(block: usize) -> Node {
    node_in(block) + 1
}

/// The edges that move a block's count away from its sample.
struct AuxiliaryEdges {
    raise: usize,
    lower: Option<usize>,
}

pub(super) struct Model {
    pub network: Network,
    auxiliary: Vec<AuxiliaryEdges>,
    first_jump_edge: usize,
}

impl Model {
    /// The order in which edges are added here breaks the solver's ties.
    pub fn new(function: &FlowFunction, options: &Options) -> Self {
        let mut edges = Vec::with_capacity(5 * function.blocks.len() + function.jumps.len() + 1);
        let mut add = |tail, head, capacity, cost| {
            edges.push(Edge { tail, head, capacity, cost });
            edges.len() - 1
        };
        let mut auxiliary = Vec::with_capacity(function.blocks.len());
        for (index, block) in function.blocks.iter().enumerate() {
            let (inlet, outlet) = (node_in(index), node_out(index));
            if index == ENTRY {
                add(START, inlet, UNBOUNDED, 0);
            } else if function.is_exit(index) {
                add(outlet, END, UNBOUNDED, 0);
            }
            let (weight, raise_cost, lower_cost) =
                options.block_costs(index == ENTRY, block.sample);
            // LLVM's capacities are signed, and a negative one carries nothing.
            let supply = if weight.cast_signed() < 0 { 0 } else { weight };
            let raise = add(inlet, outlet, UNBOUNDED, raise_cost);
            let lower = (supply > 0).then(|| {
                let lower = add(outlet, inlet, supply, lower_cost);
                add(SOURCE, outlet, supply, 0);
                add(inlet, SINK, supply, 0);
                lower
            });
            auxiliary.push(AuxiliaryEdges { raise, lower });
        }
        for jump in &function.jumps {
            let cost = if jump.unlikely { UNLIKELY_COST } else { 0 };
            add(node_out(jump.source), node_in(jump.target), UNBOUNDED, cost);
        }
        let first_jump_edge = add(END, START, UNBOUNDED, 0) - function.jumps.len();
        let network = Network::new(node_in(function.blocks.len()) as usize, &edges);
        Self { network, auxiliary, first_jump_edge }
    }

    pub fn write_counts(&self, function: &mut FlowFunction) {
        let flow = |edge| self.network.flow(edge);
        for (jump, edge) in function.jumps.iter_mut().zip(self.first_jump_edge..) {
            jump.count = flow(edge);
            if jump.source == jump.target {
                // LLVM reads the net flow between two nodes, and a block's own edges join the same
                // two as its self-loop.
                let AuxiliaryEdges { raise, lower } = self.auxiliary[jump.source];
                jump.count = (jump.count + lower.map_or(0, flow)).saturating_sub(flow(raise));
            }
        }
        for block in 0..function.blocks.len() {
            function.blocks[block].count = function.inflow(block).max(function.outflow(block));
        }
    }
}
