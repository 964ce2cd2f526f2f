//! Judges whether text that lacks its final newline was cut short.
//!
//! Such a file is ordinary, and totals need not match the counts under them, so neither proves
//! anything. But if the totals do match everywhere else, the last one can be held to the same rule.

use crate::table::{Node, NodeIndex, Table};

pub(super) const WARNING: &str = "the profile looks truncated: it ends without a newline, and the \
    counts of its last function fall short of the total; copy or generate it again, or add the \
    newline if it is complete";

/// If the totals of this many functions are exact, the file's writer is taken to keep them so.
const CONVINCING_FUNCTIONS: usize = 16;

/// Where the text stopped.
pub(super) struct End {
    pub root: NodeIndex,
    pub node: NodeIndex,
    /// The count of the last record, if the file ended in it.
    pub count: Option<u64>,
}

impl End {
    /// `table` still has its repeats.
    pub fn looks_cut(&self, table: &Table) -> bool {
        let mut unbalanced = table.nodes().filter(|(_, node)| shortfall(table, node) != Some(0));
        let Some((first, node)) = unbalanced.next() else { return false };
        if first < self.root || shortfall(table, node).is_none() {
            return false;
        }
        table.roots().len() > CONVINCING_FUNCTIONS || self.lacks_digits(table)
    }

    /// Whether more digits on the last count would make up the total exactly.
    fn lacks_digits(&self, table: &Table) -> bool {
        let (Some(count), Some(missing @ 1..)) = (self.count, shortfall(table, &table[self.node]))
        else {
            return false;
        };
        count.saturating_add(missing).to_string().starts_with(&count.to_string())
    }
}

/// How far a node's counts and instances stay below its total, unless they exceed it.
fn shortfall(table: &Table, node: &Node) -> Option<u64> {
    let counts = table.records(node).map(|record| record.count);
    let totals = table.children(node).iter().map(|child| table[child.node].total);
    counts.chain(totals).try_fold(node.total, u64::checked_sub)
}
