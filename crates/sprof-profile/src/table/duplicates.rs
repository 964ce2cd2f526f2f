//! Merges the profiles and instances that a file lists more than once.
//!
//! Each copy is read into a node of its own, which keeps lookups out of the readers' loops. The
//! copies are merged afterwards, from the top down, so that each is moved only once.

use rustc_hash::FxHashMap;

use super::{Child, NodeIndex, Span, Table};
use crate::counts;
use crate::name_table::NameId;

#[derive(Default)]
pub(crate) struct Duplicates {
    /// The first copy of a top-level profile, and a later one.
    pub(super) roots: Vec<(NodeIndex, NodeIndex)>,
    /// Nodes whose children were not listed in strictly ascending order.
    pub(super) unsorted: Vec<NodeIndex>,
    /// A node in which a sum saturated.
    pub saturated: Option<NodeIndex>,
    merged_into: FxHashMap<NodeIndex, NodeIndex>,
}

impl Duplicates {
    /// The node that now holds what was read into `node`.
    pub fn merged_into(&self, node: NodeIndex) -> NodeIndex {
        self.merged_into.get(&node).copied().unwrap_or(node)
    }

    pub(super) fn merge_all(&mut self, table: &mut Table) {
        let mut roots = std::mem::take(&mut self.roots);
        roots.sort_unstable();
        for run in roots.chunk_by(|a, b| a.0 == b.0) {
            let later = run.iter().map(|&(_, later)| later);
            self.merge_trees(table, [run[0].0].into_iter().chain(later).collect());
        }

        let mut unsorted = std::mem::take(&mut self.unsorted);
        unsorted.sort_unstable();
        for index in unsorted {
            let node = &table[index];
            if !node.is_dead && !table.children(node).is_sorted_by(|a, b| a.key() < b.key()) {
                self.merge_trees(table, vec![index]);
            }
        }
    }

    /// Merges `copies` into the first of them, and then the children that have become duplicates.
    fn merge_trees(&mut self, table: &mut Table, copies: Vec<NodeIndex>) {
        let mut pending = vec![copies];
        while let Some(copies) = pending.pop() {
            let mut children = self.merge_nodes(table, &copies);
            children.sort_by_key(Child::key);
            let runs = children.chunk_by(|a, b| a.key() == b.key()).filter(|run| run.len() > 1);
            pending.extend(runs.map(|run| run.iter().map(|child| child.node).collect()));
            children.dedup_by_key(|child| child.key());
            table.nodes[copies[0].index()].children = Span::append(&mut table.children, &children);
        }
    }

    /// Merges everything but the children, which it returns.
    fn merge_nodes(&mut self, table: &mut Table, copies: &[NodeIndex]) -> Vec<Child> {
        let first = copies[0];
        let mut sum = table[first].clone();
        let mut records = Vec::from_iter(table.records(&sum));
        let mut calls = table.calls(&sum).to_vec();
        let mut children = table.children(&sum).to_vec();
        let mut saturated = false;
        for &index in &copies[1..] {
            let node = &table[index];
            saturated |= counts::add(&mut sum.total, node.total);
            saturated |= counts::add(&mut sum.head, node.head);
            if sum.name == NameId::NAMELESS {
                sum.name = node.name;
            }
            if node.checksum != 0 {
                sum.checksum = node.checksum;
            }
            sum.assigned_attributes = node.assigned_attributes.or(sum.assigned_attributes);
            records.extend(table.records(node));
            calls.extend_from_slice(table.calls(node));
            children.extend_from_slice(table.children(node));
            table.nodes[index.index()].is_dead = true;
            self.merged_into.insert(index, first);
        }
        if records.len() > table.records(&sum).len() {
            saturated |=
                counts::sort_and_merge(&mut records, 0) | counts::sort_and_merge(&mut calls, 0);
            sum.records = Span::new(table.records.append(&records));
            sum.calls = Span::append(&mut table.calls, &calls);
        }
        if saturated {
            self.saturated.get_or_insert(first);
        }
        table.nodes[first.index()] = sum;
        children
    }
}
