//! The tree of calling contexts in a context-sensitive profile.
//!
//! A node is a function together with the call that leads to it from its parent. A child
//! of the root is that function's *base*: the samples that its own body is annotated with.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use sprof_algorithms::order::{Edge, NodeId};
use sprof_profile::{Context, Location, Name, Samples, SamplesId, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ContextId(u32);

pub(super) const ROOT: ContextId = ContextId(0);

/// Takes the place of the GUID of a name that the profile has as text.
pub type NameHash = fn(&[u8]) -> u64;

/// Identifies a child within its parent, and gives the order in which LLVM visits children.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ChildKey(u64);

pub(super) struct Node {
    pub function: NodeId,
    pub call: Location,
    pub parent: ContextId,
    /// None for a context that the profile has only as the start of longer ones.
    pub samples: Option<SamplesId>,
    pub children: BTreeMap<ChildKey, ContextId>,
}

pub(super) struct FunctionEntry<'p> {
    name: Name<'p>,
    hash: u64,
    /// The samples of all its contexts, breadth first in the tree as it was read.
    pub contexts: Vec<SamplesId>,
}

pub(super) struct Placement {
    pub node: ContextId,
    /// The samples have been used, by inlining or merging, and must not reach a base.
    pub is_spent: bool,
}

#[derive(Default)]
pub(super) struct Nodes(Vec<Node>);

impl Index<ContextId> for Nodes {
    type Output = Node;

    fn index(&self, id: ContextId) -> &Node {
        &self.0[id.0 as usize]
    }
}

impl IndexMut<ContextId> for Nodes {
    fn index_mut(&mut self, id: ContextId) -> &mut Node {
        &mut self.0[id.0 as usize]
    }
}

#[derive(Default)]
pub struct ContextTree<'p> {
    pub(super) nodes: Nodes,
    pub(super) functions: Vec<FunctionEntry<'p>>,
    function_ids: FxHashMap<Name<'p>, NodeId>,
    name_hash: Option<NameHash>,
    pub(super) placements: FxHashMap<SamplesId, Placement>,
}

impl<'p> ContextTree<'p> {
    pub fn new(contexts: Vec<Context<'p>>, store: &Store<'p>, name_hash: Option<NameHash>) -> Self {
        let mut tree = Self { name_hash, ..Self::default() };
        // The root's function and parent are never looked at.
        tree.add_node(ROOT, Location::default(), NodeId(u32::MAX));
        tree.function_ids.reserve(contexts.len());
        tree.placements.reserve(contexts.len());
        // Neighbouring contexts mostly share their outer frames, whose nodes are kept in `path`.
        let mut path: Vec<ContextId> = Vec::new();
        for context in contexts {
            let leaf = (store[context.samples].name, Location::default());
            let frames = context.callers.iter().map(|frame| (frame.name, frame.location));
            let (mut node, mut call) = (ROOT, Location::default());
            for (depth, (name, location)) in frames.chain([leaf]).enumerate() {
                let known = path.get(depth).map(|&known| &tree.nodes[known]);
                if !known
                    .is_some_and(|it| it.call == call && tree.function_name(it.function) == name)
                {
                    path.truncate(depth);
                    path.push(tree.find_or_add_child(node, call, name));
                }
                (node, call) = (path[depth], location);
            }
            tree.nodes[node].samples = Some(context.samples);
        }
        tree.list_contexts();
        tree
    }

    fn add_node(&mut self, parent: ContextId, call: Location, function: NodeId) -> ContextId {
        self.nodes.0.push(Node {
            function,
            call,
            parent,
            samples: None,
            children: BTreeMap::new(),
        });
        ContextId(self.nodes.0.len() as u32 - 1)
    }

    fn find_or_add_child(
        &mut self,
        parent: ContextId,
        call: Location,
        name: Name<'p>,
    ) -> ContextId {
        let function = *self.function_ids.entry(name).or_insert_with(|| {
            let by_text = self.name_hash.zip(name.text());
            let hash = by_text.map_or_else(|| name.guid().0, |(hash, text)| hash(text));
            self.functions.push(FunctionEntry { name, hash, contexts: Vec::new() });
            NodeId(self.functions.len() as u32 - 1)
        });
        let key = self.key(call, function);
        let new = ContextId(self.nodes.0.len() as u32);
        let child = *self.nodes[parent].children.entry(key).or_insert(new);
        if child == new { self.add_node(parent, call, function) } else { child }
    }

    fn list_contexts(&mut self) {
        let mut queue = VecDeque::from([ROOT]);
        while let Some(id) = queue.pop_front() {
            let node = &self.nodes[id];
            if let Some(samples) = node.samples {
                self.functions[node.function.0 as usize].contexts.push(samples);
                self.placements.insert(samples, Placement { node: id, is_spent: false });
            }
            queue.extend(node.children.values());
        }
    }

    pub(super) fn key(&self, call: Location, function: NodeId) -> ChildKey {
        let location = u64::from(call.discriminator) << 32 | u64::from(call.offset);
        ChildKey(self.functions[function.0 as usize].hash.wrapping_add(location.wrapping_mul(33)))
    }

    pub fn base(&self, name: Name<'p>) -> Option<ContextId> {
        self.child(ROOT, Location::default(), name)
    }

    pub fn child(&self, parent: ContextId, call: Location, name: Name<'p>) -> Option<ContextId> {
        self.nodes[parent].children.get(&self.key(call, self.find_function(name)?)).copied()
    }

    pub fn name(&self, node: ContextId) -> Name<'p> {
        self.function_name(self.nodes[node].function)
    }

    pub fn samples(&self, node: ContextId) -> Option<SamplesId> {
        self.nodes[node].samples
    }

    /// The samples of every function that `parent` calls at one place.
    pub fn callees_at(&self, parent: ContextId, call: Location) -> impl Iterator<Item = SamplesId> {
        self.children(parent)
            .filter(move |child| child.call == call)
            .filter_map(|child| child.samples)
    }

    /// The samples of every context that directly continues that of `samples`.
    pub fn callees_of(&self, samples: SamplesId) -> impl Iterator<Item = SamplesId> {
        let placement = self.placements.get(&samples);
        placement.into_iter().flat_map(|p| self.children(p.node)).filter_map(|child| child.samples)
    }

    fn children(&self, parent: ContextId) -> impl Iterator<Item = &Node> {
        self.nodes[parent].children.values().map(|&child| &self.nodes[child])
    }

    /// Notes that these samples annotate an inlined body, so the base must not get them too.
    pub fn mark_inlined(&mut self, samples: SamplesId) {
        if let Some(placement) = self.placements.get_mut(&samples)
            && self.nodes[placement.node].parent != ROOT
        {
            placement.is_spent = true;
        }
    }

    /// The functions in the tree, which are the nodes of its call graph.
    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    pub fn function_name(&self, function: NodeId) -> Name<'p> {
        self.functions[function.0 as usize].name
    }

    pub fn find_function(&self, name: Name<'p>) -> Option<NodeId> {
        self.function_ids.get(&name).copied()
    }

    /// One edge per parent and child. `place` maps a location before targets are looked up.
    pub fn call_edges(
        &self,
        store: &Store<'p>,
        place: impl Fn(&Samples<'p>, Location) -> Location,
    ) -> Vec<Edge> {
        let weight = |parent: &Node, child: &Node| {
            let (caller, callee) = (&store[parent.samples?], child.samples?);
            let targets = caller.targets_at(place(caller, child.call));
            let calls = targets.iter().find(|target| target.name == store[callee].name);
            Some(store.head_estimate(callee).max(calls.map_or(0, |target| target.count)))
        };
        let edges = self.nodes.0[1..].iter().filter(|child| child.parent != ROOT).map(|child| {
            let parent = &self.nodes[child.parent];
            Edge {
                caller: parent.function,
                callee: child.function,
                weight: weight(parent, child).unwrap_or(0),
            }
        });
        edges.collect()
    }
}
