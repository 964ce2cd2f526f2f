//! Sums everything that a profile says about one function, wherever that was inlined or called.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use crate::name_table::{NameId, NameTable};
use crate::table::{Node, NodeIndex, Table};
use crate::{Attributes, Record, Samples, SamplesId, Store, Target, counts};

/// A table, with the index that flattening builds on first use.
pub(crate) struct Decoded {
    pub table: Table,
    occurrences: OnceCell<Occurrences>,
}

impl Decoded {
    pub fn new(table: Table) -> Arc<Self> {
        Arc::new(Self { table, occurrences: OnceCell::new() })
    }

    pub fn occurrences(&self, context_sensitive: bool) -> &Occurrences {
        self.occurrences.get_or_init(|| Occurrences::new(&self.table, context_sensitive))
    }
}

/// Where in a table each name occurs.
pub(crate) struct Occurrences {
    /// Sorted by name, then in the order of the file.
    nodes: Vec<(NameId, NodeIndex)>,
    /// By node index. `None` in a context-sensitive table, which is flattened by merging.
    estimates: Option<Vec<u64>>,
}

impl Occurrences {
    pub fn new(table: &Table, context_sensitive: bool) -> Self {
        let mut nodes: Vec<_> = if context_sensitive {
            let roots = table.roots().map(|root| table.root_node(root));
            roots.map(|index| (table[index].name, index)).collect()
        } else {
            table.nodes().map(|(index, node)| (node.name, index)).collect()
        };
        nodes.sort_unstable();
        Self { nodes, estimates: (!context_sensitive).then(|| table.head_estimates()) }
    }

    /// Each name that has a flattened profile.
    pub fn names(&self) -> impl Iterator<Item = NameId> {
        self.nodes.chunk_by(|a, b| a.0 == b.0).map(|run| run[0].0)
    }

    /// Adds the flattened profile of `name` to `store`.
    pub fn flatten<'p>(
        &self,
        name: NameId,
        table: &Table,
        names: &'p NameTable,
        store: &mut Store<'p>,
    ) -> Option<SamplesId> {
        let rest = &self.nodes[self.nodes.partition_point(|entry| entry.0 < name)..];
        let mut nodes = rest.iter().take_while(|it| it.0 == name).map(|it| it.1).peekable();
        let first = &table[*nodes.peek()?];
        let id = store.add_empty(names.get(name));
        if let Some(estimates) = &self.estimates {
            let sum = &mut store[id];
            sum.checksum = first.checksum;
            sum.attributes = first.attributes();
            nodes.for_each(|node| add_outlined(sum, &table[node], table, names, estimates));
            counts::sort_and_merge(&mut sum.records, 0);
            counts::sort_and_merge(&mut sum.targets, 0);
            store[id].head = store.head_estimate(id);
        } else {
            for node in nodes {
                let context = store.import(table, names, node);
                store.merge(id, context, |_, location| location);
            }
            // Attributes describe a context, and the sum has none.
            store[id].attributes = Attributes::default();
        }
        Some(id)
    }
}

/// Adds `node` as if its instances had been calls. Leaves the lists of `sum` unsorted.
fn add_outlined<'p>(
    sum: &mut Samples<'p>,
    node: &Node,
    table: &Table,
    names: &'p NameTable,
    estimates: &[u64],
) {
    sum.records.extend(table.records(node));
    sum.targets.extend(table.calls(node).iter().map(|call| call.target(names)));

    // The subtraction saturates at 0, so the order of the instances matters.
    let mut children = table.children(node).to_vec();
    children.sort_unstable_by_key(|child| (child.location, names.get(child.name)));
    let mut total = node.total;
    for child in children {
        let (location, callee) = (child.location, &table[child.node]);
        let count = estimates[child.node.index()];
        sum.records.push(Record { location, count });
        sum.targets.push(Target { location, name: names.get(callee.name), count });
        total = total.saturating_sub(callee.total).wrapping_add(count);
    }
    sum.total = sum.total.saturating_add(total);
}
