//! The calls that a context-free profile records.

use sprof_algorithms::order::{Edge, NodeId};

use crate::Name;
use crate::name_table::{NameId, NameTable};
use crate::table::Table;

/// A node for each name, and an edge for each call target and each inlined instance.
pub struct CallGraph<'p> {
    names: &'p NameTable,
    nodes: Vec<NameId>,
    /// By name id.
    node_of_name: Vec<Option<NodeId>>,
    edges: Vec<Edge>,
}

impl<'p> CallGraph<'p> {
    pub(crate) fn new(table: &Table, names: &'p NameTable) -> Self {
        let node_of_name = vec![None; names.len()];
        let mut graph = Self { names, nodes: Vec::new(), node_of_name, edges: Vec::new() };
        let estimates = table.head_estimates();
        for (_, node) in table.nodes() {
            let caller = graph.ensure_node(node.name);
            for call in table.calls(node) {
                graph.add_edge(caller, call.name, call.count);
            }
            for child in table.children(node) {
                graph.add_edge(caller, child.name, estimates[child.node.index()]);
            }
        }
        graph
    }

    fn ensure_node(&mut self, name: NameId) -> NodeId {
        *self.node_of_name[name.index()].get_or_insert_with(|| {
            self.nodes.push(name);
            NodeId(self.nodes.len() as u32 - 1)
        })
    }

    fn add_edge(&mut self, caller: NodeId, callee: NameId, weight: u64) {
        let callee = self.ensure_node(callee);
        self.edges.push(Edge { caller, callee, weight });
    }

    /// Nodes are numbered from 0, not in name order.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn name(&self, node: NodeId) -> Name<'p> {
        self.names.get(self.nodes[node.0 as usize])
    }

    pub fn find(&self, name: Name<'_>) -> Option<NodeId> {
        self.node_of_name[self.names.find(name)?.index()]
    }

    /// Not sorted, and with parallel edges.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }
}
