//! Decoded profiles in a few flat arrays: what every reader produces.
//!
//! A table is compact enough to hold a whole file, and is not edited once built. Each node's
//! entries are free of repeats, and sorted by location and then by name id.

pub mod builder;
mod duplicates;
mod records;

use std::ops::{Index, Range};

use rustc_hash::FxHashMap;

use self::records::Records;
use crate::counts::Counted;
use crate::fingerprint::Fingerprint;
use crate::name_table::{NameId, NameTable};
use crate::samples::{estimate_head, leading_instances};
use crate::{Attributes, Location, Record, Target};

#[derive(Clone, Default)]
pub(crate) struct Table {
    /// A node comes before its children.
    nodes: Vec<Node>,
    records: Records,
    calls: Vec<CallTarget>,
    children: Vec<Child>,
    frames: Vec<ContextFrame>,
    roots: Vec<Root>,
    roots_by_context: FxHashMap<Fingerprint, RootIndex>,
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

impl RootIndex {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A top-level profile or an instance.
#[derive(Clone, Default)]
pub(crate) struct Node {
    pub name: NameId,
    pub total: u64,
    pub head: u64,
    pub checksum: u64,
    /// `None` until assigned, so that the last assignment wins among repeats.
    pub assigned_attributes: Option<Attributes>,
    /// Whether the node has been dropped, or merged into an earlier copy of itself.
    is_dead: bool,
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

    pub fn fingerprint(context: &[Self]) -> Fingerprint {
        context.iter().fold(Fingerprint::default(), |hash, Self { name, location }| {
            let words = [name.index() as u32, location.offset, location.discriminator];
            hash.followed_by(words.map(u32::to_le_bytes).as_flattened())
        })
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
        list.extend_from_slice(items);
        Self::new(list.len() - items.len()..list.len())
    }

    fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Table {
    /// Every top-level profile and instance, in the order of the file.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = (NodeIndex, &Node)> + Clone {
        let indexed = self.nodes.iter().enumerate().filter(|(_, node)| !node.is_dead);
        indexed.map(|(index, node)| (NodeIndex(index as u32), node))
    }

    pub fn roots(&self) -> impl ExactSizeIterator<Item = RootIndex> + Clone + use<> {
        (0..self.roots.len() as u32).map(RootIndex)
    }

    pub fn root_node(&self, root: RootIndex) -> NodeIndex {
        self.roots[root.index()].node
    }

    /// The frames of a top-level profile, outermost first, ending in its leaf.
    pub fn context(&self, root: RootIndex) -> &[ContextFrame] {
        &self.frames[self.roots[root.index()].context.range()]
    }

    pub fn find_root(&self, context: Fingerprint) -> Option<RootIndex> {
        self.roots_by_context.get(&context).copied()
    }

    pub fn find_function(&self, name: NameId) -> Option<RootIndex> {
        self.find_root(ContextFrame::fingerprint(&[ContextFrame::leaf(name)]))
    }

    /// Drops some top-level profiles, given by their nodes in ascending order.
    pub fn drop_roots(&mut self, dropped: &[NodeIndex]) {
        self.roots.retain(|root| dropped.binary_search(&root.node).is_err());
        let entry = |root| (ContextFrame::fingerprint(self.context(root)), root);
        self.roots_by_context = self.roots().map(entry).collect();
        let mut pending = dropped.to_vec();
        while let Some(index) = pending.pop() {
            self.nodes[index.index()].is_dead = true;
            pending.extend(self.children(&self[index]).iter().map(|child| child.node));
        }
    }

    pub fn records(&self, node: &Node) -> impl ExactSizeIterator<Item = Record> {
        self.records.get(node.records.range())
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
            let first = self.records(node).next();
            let leading = leading_instances(first, self.children(node), |child| child.location);
            let leading = leading.iter().map(|child| estimates[child.node.index()]);
            estimates[index.index()] = estimate_head(node.total, first, leading);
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
