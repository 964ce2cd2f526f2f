//! Collects profiles in the order in which a file lists them.

use super::duplicates::Duplicates;
use super::{CallTarget, Child, ContextFrame, Node, NodeIndex, Root, RootIndex, Span, Table};
use crate::error::Error;
use crate::name_table::NameId;
use crate::{Location, Record, counts, limits};

/// Readers open a profile or an instance, add entries to the innermost open one, and close it.
/// Entries may come in any order, and anything may be repeated.
#[derive(Default)]
pub(crate) struct Builder {
    table: Table,
    open: Vec<OpenNode>,
    // The entries of the open nodes, innermost last.
    records: Vec<Record>,
    calls: Vec<CallTarget>,
    children: Vec<Child>,
    duplicates: Duplicates,
}

/// A node, and where its entries start in the builder's lists.
struct OpenNode {
    index: NodeIndex,
    records: usize,
    calls: usize,
    children: usize,
}

impl Builder {
    /// Adds to `table`, whose indices stay valid.
    pub fn extending(table: Table) -> Self {
        Self { table, ..Self::default() }
    }

    /// What has been closed so far. Duplicates have not been merged.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The number of open nodes.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Opens a top-level profile. `context` is not empty, and nothing else is open.
    pub fn open_root(&mut self, context: &[ContextFrame]) -> RootIndex {
        let node = self.open_node(context[context.len() - 1].name);
        let Table { roots, roots_by_context, frames, .. } = &mut self.table;
        let new = RootIndex(roots.len() as u32);
        let root = *roots_by_context.entry(ContextFrame::fingerprint(context)).or_insert(new);
        match roots.get(root.index()) {
            Some(first) => self.duplicates.roots.push((first.node, node)),
            None => roots.push(Root { node, context: Span::append(frames, context) }),
        }
        root
    }

    /// The node of a top-level profile, unless a duplicate might still be merged into it.
    pub fn unique_node(&mut self, root: RootIndex) -> Option<&mut Node> {
        let index = self.table.root_node(root);
        self.duplicates.roots.is_empty().then(|| &mut self.table.nodes[index.index()])
    }

    pub fn open_instance(&mut self, location: Location, name: NameId) -> Result<(), Error> {
        if self.depth() > limits::NESTING_DEPTH {
            return Err(Error::past_limit("levels of inlining", limits::NESTING_DEPTH as u64));
        }
        let node = NodeIndex(self.table.nodes.len() as u32);
        self.children.push(Child { location, name, node });
        self.open_node(name);
        Ok(())
    }

    fn open_node(&mut self, name: NameId) -> NodeIndex {
        let index = NodeIndex(self.table.nodes.len() as u32);
        self.table.nodes.push(Node { name, ..Node::default() });
        self.open.push(OpenNode {
            index,
            records: self.records.len(),
            calls: self.calls.len(),
            children: self.children.len(),
        });
        index
    }

    /// The innermost open node.
    pub fn current_index(&self) -> NodeIndex {
        self.open[self.open.len() - 1].index
    }

    pub fn current(&mut self) -> &mut Node {
        let index = self.current_index();
        &mut self.table.nodes[index.index()]
    }

    #[inline]
    pub fn add_record(&mut self, location: Location, count: u64) {
        self.records.push(Record { location, count });
    }

    #[inline]
    pub fn add_call(&mut self, call: CallTarget) {
        self.calls.push(call);
    }

    /// Closes the innermost open node.
    pub fn close(&mut self) -> Result<(), Error> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        if counts::sort_and_merge(&mut self.records, open.records)
            | counts::sort_and_merge(&mut self.calls, open.calls)
        {
            self.duplicates.saturated.get_or_insert(open.index);
        }
        let children = &mut self.children[open.children..];
        if !children.is_sorted_by(|a, b| a.key() < b.key()) {
            children.sort_by_key(Child::key);
            self.duplicates.unsorted.push(open.index);
        }

        let Table { nodes, records, calls, children, frames, .. } = &mut self.table;
        let node = &mut nodes[open.index.index()];
        node.records = Span::new(records.append(&self.records[open.records..]));
        self.records.truncate(open.records);
        node.calls = move_tail(&mut self.calls, open.calls, calls);
        node.children = move_tail(&mut self.children, open.children, children);
        if nodes.len().max(records.len()).max(calls.len()).max(frames.len()) > limits::ENTRIES {
            return Err(Error::past_limit("entries of one kind", limits::ENTRIES as u64));
        }
        Ok(())
    }

    /// Merges the duplicates. No node may be open.
    pub fn finish(mut self) -> (Table, Duplicates) {
        self.duplicates.merge_all(&mut self.table);
        (self.table, self.duplicates)
    }
}

fn move_tail<T: Copy>(from: &mut Vec<T>, start: usize, to: &mut Vec<T>) -> Span {
    let span = Span::append(to, &from[start..]);
    from.truncate(start);
    span
}
