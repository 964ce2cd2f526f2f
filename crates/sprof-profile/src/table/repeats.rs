//! Adds up the profiles and instances that a file lists more than once.
//!
//! Each mention is read into a node of its own, which keeps lookups out of the readers' loops.
//! The mentions are joined afterwards, from the top down, so that each is copied only once.

use rustc_hash::FxHashMap;

use super::{Child, NodeIndex, Span, Table};
use crate::name_table::NameId;
use crate::tally;

#[derive(Default)]
pub(crate) struct Repeats {
    /// The first mention of a top-level profile, and a later one.
    pub(super) roots: Vec<(NodeIndex, NodeIndex)>,
    /// Nodes whose children were not listed in strictly ascending order.
    pub(super) suspects: Vec<NodeIndex>,
    /// A node in which a sum saturated.
    pub saturated: Option<NodeIndex>,
    first_mentions: FxHashMap<NodeIndex, NodeIndex>,
}

impl Repeats {
    /// The node that now holds what was read into `node`.
    pub fn first_mention(&self, node: NodeIndex) -> NodeIndex {
        self.first_mentions.get(&node).copied().unwrap_or(node)
    }

    pub(super) fn add_up(&mut self, table: &mut Table) {
        let mut roots = std::mem::take(&mut self.roots);
        roots.sort_unstable();
        for run in roots.chunk_by(|a, b| a.0 == b.0) {
            let later = run.iter().map(|&(_, later)| later);
            self.join_trees(table, [run[0].0].into_iter().chain(later).collect());
        }

        let mut suspects = std::mem::take(&mut self.suspects);
        suspects.sort_unstable();
        for index in suspects {
            let node = &table[index];
            if node.live && !table.children(node).is_sorted_by(|a, b| a.key() < b.key()) {
                self.join_trees(table, vec![index]);
            }
        }
    }

    /// Joins `mentions` into the first of them, then the children that this makes repeats.
    fn join_trees(&mut self, table: &mut Table, mentions: Vec<NodeIndex>) {
        let mut pending = vec![mentions];
        while let Some(mentions) = pending.pop() {
            let mut children = self.join_nodes(table, &mentions);
            children.sort_by_key(Child::key);
            let runs = children.chunk_by(|a, b| a.key() == b.key()).filter(|run| run.len() > 1);
            pending.extend(runs.map(|run| run.iter().map(|child| child.node).collect()));
            children.dedup_by_key(|child| child.key());
            table.nodes[mentions[0].index()].children =
                Span::append(&mut table.children, &children);
        }
    }

    /// Joins all but the children, which it returns.
    fn join_nodes(&mut self, table: &mut Table, mentions: &[NodeIndex]) -> Vec<Child> {
        let first = mentions[0];
        let mut sum = table[first].clone();
        let mut records = table.records(&sum).to_vec();
        let mut calls = table.calls(&sum).to_vec();
        let mut children = table.children(&sum).to_vec();
        let mut saturated = false;
        for &index in &mentions[1..] {
            let node = &table[index];
            saturated |= tally::add(&mut sum.total, node.total);
            saturated |= tally::add(&mut sum.head, node.head);
            if sum.name == NameId::NAMELESS {
                sum.name = node.name;
            }
            if node.checksum != 0 {
                sum.checksum = node.checksum;
            }
            sum.assigned_attributes = node.assigned_attributes.or(sum.assigned_attributes);
            records.extend_from_slice(table.records(node));
            calls.extend_from_slice(table.calls(node));
            children.extend_from_slice(table.children(node));
            table.nodes[index.index()].live = false;
            self.first_mentions.insert(index, first);
        }
        if records.len() > table.records(&sum).len() {
            saturated |= tally::settle(&mut records, 0) | tally::settle(&mut calls, 0);
            sum.records = Span::append(&mut table.records, &records);
            sum.calls = Span::append(&mut table.calls, &calls);
        }
        if saturated {
            self.saturated.get_or_insert(first);
        }
        table.nodes[first.index()] = sum;
        children
    }
}
