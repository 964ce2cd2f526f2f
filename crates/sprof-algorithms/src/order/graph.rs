//! The profiled call graph.

use crate::lists::Lists;

/// A function in the profiled call graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Sampled calls from one function to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub caller: NodeId,
    pub callee: NodeId,
    pub weight: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Call {
    pub callee: NodeId,
    pub weight: u64,
}

pub(super) struct CallGraph<F> {
    /// Each node's calls, in no particular order and with repeats.
    pub calls: Lists<Call>,
    pub name_order: F,
}
