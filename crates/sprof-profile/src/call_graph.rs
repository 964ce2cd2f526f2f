//! The calls that a context-free profile records.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use sprof_algorithms::order::{Edge, NodeId};

use crate::Name;
use crate::name_table::{NameId, NameTable};
use crate::table::Table;

/// How many recent edges are remembered, so that a parallel edge can be added to one of them.
const RECENT_EDGES: usize = 1 << 13;

/// A node for each name, and an edge for each call target and each inlined instance.
pub struct CallGraph<'p> {
    names: &'p NameTable,
    nodes: Vec<Name<'p>>,
    /// By name id: one more than the node's number, or 0.
    node_of_name: Vec<u32>,
    edges: Vec<Edge>,
}

impl<'p> CallGraph<'p> {
    pub(crate) fn new(table: &Table, names: &'p NameTable) -> Self {
        let node_of_name = vec![0; names.len()];
        let mut graph = Self { names, nodes: Vec::new(), node_of_name, edges: Vec::new() };
        let estimates = table.head_estimates();
        let mut recent = vec![None; names.len().next_power_of_two().min(RECENT_EDGES)];
        for (_, node) in table.nodes() {
            let caller = graph.ensure_node(node.name);
            let calls = table.calls(node).iter().map(|call| (call.name, call.count));
            let inlined =
                table.children(node).iter().map(|it| (it.name, estimates[it.node.index()]));
            calls.chain(inlined).for_each(|(name, weight)| {
                let callee = graph.ensure_node(name);
                graph.add_edge(Edge { caller, callee, weight }, &mut recent);
            });
        }
        graph
    }

    #[inline]
    fn ensure_node(&mut self, name: NameId) -> NodeId {
        let number = &mut self.node_of_name[name.index()];
        if *number == 0 {
            self.nodes.push(self.names.get(name));
            *number = self.nodes.len() as u32;
        }
        NodeId(*number - 1)
    }

    /// Every instance of a function repeats its calls. A small cache of positions in `edges` finds
    /// most of the repeats, at far less cost than a set of all edges.
    #[inline]
    fn add_edge(&mut self, edge: Edge, recent: &mut [Option<((NodeId, NodeId), u32)>]) {
        let ends = (edge.caller, edge.callee);
        let slot = &mut recent[FxBuildHasher.hash_one(ends) as usize & (recent.len() - 1)];
        match *slot {
            Some((recent_ends, position)) if recent_ends == ends => {
                let weight = &mut self.edges[position as usize].weight;
                *weight = weight.wrapping_add(edge.weight);
            }
            _ => {
                *slot = Some((ends, self.edges.len() as u32));
                self.edges.push(edge);
            }
        }
    }

    /// Nodes are numbered from 0, not in name order.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn name(&self, node: NodeId) -> Name<'p> {
        self.nodes[node.index()]
    }

    pub fn find(&self, name: Name<'_>) -> Option<NodeId> {
        self.node_of_name[self.names.find(name)?.index()].checked_sub(1).map(NodeId)
    }

    /// Not sorted, and with parallel edges.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }
}
