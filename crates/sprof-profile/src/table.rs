//! Decoded profiles in a few flat arrays: what every reader produces.
//!
//! A table is compact enough to hold a whole file, and is not edited once built. Each node's
//! entries are free of repeats, and sorted by location and then by name id.

pub mod builder;
mod duplicates;

use std::hash::BuildHasher;
use std::ops::{Index, Range};

use rustc_hash::FxBuildHasher;

use crate::counts::Counted;
use crate::id_set::IdSet;
use crate::name_table::{NameId, NameTable};
use crate::samples::{estimate_head, leading_instances};
use crate::{Attributes, Location, Record, Target};

#[derive(Clone, Default)]
pub(crate) struct Table {
    /// A node comes before its children.
    nodes: Vec<Node>,
    records: Vec<Record>,
    calls: Vec<CallTarget>,
    children: Vec<Child>,
    frames: Vec<ContextFrame>,
    roots: Vec<Root>,
    roots_by_context: IdSet<RootIndex>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeIndex(u32);

impl NodeIndex {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RootIndex(u32);

/// A top-level profile or an instance.
#[derive(Clone)]
pub(crate) struct Node {
    pub name: NameId,
    pub total: u64,
    pub head: u64,
    pub checksum: u64,
    /// `None` until assigned, so that the last assignment wins among repeats.
    pub assigned_attributes: Option<Attributes>,
    /// False once the node has been dropped, or merged into an earlier copy of itself.
    live: bool,
    records: Span,
    calls: Span,
    children: Span,
}

impl Node {
    pub fn attributes(&self) -> Attributes {
        self.assigned_attributes.unwrap_or_default()
    }
}

/// A call target.
#[derive(Clone, Copy)]
pub(crate) struct CallTarget {
    pub location: Location,
    pub name: NameId,
    pub count: u64,
}

impl CallTarget {
    pub fn target(self, names: &NameTable) -> Target<'_> {
        Target { location: self.location, name: names.get(self.name), count: self.count }
    }
}

impl Counted for CallTarget {
    type Key = (Location, NameId);

    fn key(&self) -> Self::Key {
        (self.location, self.name)
    }

    fn count(&mut self) -> &mut u64 {
        &mut self.count
    }
}

/// An inlined instance.
#[derive(Clone, Copy)]
pub(crate) struct Child {
    pub location: Location,
    pub name: NameId,
    pub node: NodeIndex,
}

impl Child {
    fn key(&self) -> (Location, NameId) {
        (self.location, self.name)
    }
}

/// A frame of a calling context. A context-free profile has one, its leaf.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ContextFrame {
    pub name: NameId,
    pub location: Location,
}

impl ContextFrame {
    pub fn leaf(name: NameId) -> Self {
        Self { name, location: Location::default() }
    }
}

#[derive(Clone, Copy)]
struct Root {
    node: NodeIndex,
    context: Span,
}

#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// Appends `items` to `list`, and says where they went.
    fn append<T: Copy>(list: &mut Vec<T>, items: &[T]) -> Self {
        let start = list.len() as u32;
        list.extend_from_slice(items);
        Self { start, end: list.len() as u32 }
    }

    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Table {
    /// Every top-level profile and instance, in the order of the file.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = (NodeIndex, &Node)> + Clone {
        let indexed = self.nodes.iter().enumerate().filter(|(_, node)| node.live);
        indexed.map(|(index, node)| (NodeIndex(index as u32), node))
    }

    pub fn roots(&self) -> impl ExactSizeIterator<Item = RootIndex> + Clone + use<> {
        (0..self.roots.len() as u32).map(RootIndex)
    }

    pub fn root_node(&self, root: RootIndex) -> NodeIndex {
        self.roots[root.0 as usize].node
    }

    /// The frames of a top-level profile, outermost first, ending in its leaf.
    pub fn context(&self, root: RootIndex) -> &[ContextFrame] {
        &self.frames[self.roots[root.0 as usize].context.range()]
    }

    pub fn find_root(&self, context: &[ContextFrame]) -> Option<RootIndex> {
        let hash = FxBuildHasher.hash_one(context);
        self.roots_by_context.find(hash, |root| self.context(root) == context)
    }

    fn add_root(&mut self, root: Root) -> RootIndex {
        let index = RootIndex(self.roots.len() as u32);
        self.roots.push(root);
        self.roots_by_context.insert(FxBuildHasher.hash_one(self.context(index)), index);
        index
    }

    /// Drops some top-level profiles, given by their nodes in ascending order.
    pub fn drop_roots(&mut self, dropped: &[NodeIndex]) {
        self.roots_by_context = IdSet::default();
        for root in std::mem::take(&mut self.roots) {
            if dropped.binary_search(&root.node).is_err() {
                self.add_root(root);
            }
        }
        let mut pending = dropped.to_vec();
        while let Some(index) = pending.pop() {
            self.nodes[index.index()].live = false;
            pending.extend(self.children(&self[index]).iter().map(|child| child.node));
        }
    }

    pub fn records(&self, node: &Node) -> &[Record] {
        &self.records[node.records.range()]
    }

    pub fn calls(&self, node: &Node) -> &[CallTarget] {
        &self.calls[node.calls.range()]
    }

    pub fn children(&self, node: &Node) -> &[Child] {
        &self.children[node.children.range()]
    }

    /// The head estimate of each node of a context-free table, by node index.
    pub fn head_estimates(&self) -> Vec<u64> {
        let mut estimates = vec![0; self.nodes.len()];
        for (index, node) in self.nodes().rev() {
            let records = self.records(node);
            let leading = leading_instances(records, self.children(node), |child| child.location);
            let leading = leading.iter().map(|child| estimates[child.node.index()]);
            estimates[index.index()] = estimate_head(node.total, records, leading);
        }
        estimates
    }
}

impl Index<NodeIndex> for Table {
    type Output = Node;

    fn index(&self, index: NodeIndex) -> &Node {
        &self.nodes[index.index()]
    }
}
