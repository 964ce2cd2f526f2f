//! The order in which functions take their turn.
//!
//! Callers go first, so that what they do not inline reaches a callee's samples in time.

use rustc_hash::FxHashSet;
use sprof_algorithms::order::{self, Edge, NodeId};
use sprof_profile::Name;

use super::Loader;
use super::catalog::Catalog;
use super::symbols::{canonical_name, is_eligible};
use crate::llvm::Function;
use crate::settings::Order;

pub fn turns<'a>(loader: &Loader<'a>, catalog: &Catalog<'a>) -> Vec<Function<'a>> {
    match loader.settings.order {
        Order::Module { profiled_graph_ignored } => {
            if profiled_graph_ignored {
                eprintln!(
                    "WARNING: -use-profiled-call-graph ignored, should be used together with \
                     -sample-profile-top-down-load."
                );
            }
            loader.module.functions().filter(|&function| is_eligible(function)).collect()
        }
        Order::StaticCallGraph => by_static_call_graph(loader),
        Order::ProfiledCallGraph { sort_cycles } => {
            by_profiled_call_graph(loader, catalog, sort_cycles)
        }
    }
}

pub fn by_static_call_graph<'a>(loader: &Loader<'a>) -> Vec<Function<'a>> {
    let mut functions = loader.analyses.callers_first();
    functions.retain(|&function| is_eligible(function));
    functions
}

struct Graph<'g, 'a> {
    node_count: usize,
    edges: &'g [Edge],
    name: &'g dyn Fn(NodeId) -> Name<'a>,
    find: &'g dyn Fn(Name<'a>) -> Option<NodeId>,
}

fn by_profiled_call_graph<'a>(
    loader: &Loader<'a>,
    catalog: &Catalog<'a>,
    sort_cycles: bool,
) -> Vec<Function<'a>> {
    match &catalog.contexts {
        Some(tree) => {
            let edges = tree.call_edges(catalog.store(), |samples, call| {
                catalog.relocations.place(samples, call)
            });
            let (name, find) = (&|node| tree.function_name(node), &|name| tree.find_function(name));
            top_down(
                loader,
                &Graph { node_count: tree.function_count(), edges: &edges, name, find },
                sort_cycles,
            )
        }
        None => {
            let calls = catalog.profile.call_graph();
            let (name, find) = (&|node| calls.name(node), &|name| calls.find(name));
            top_down(
                loader,
                &Graph { node_count: calls.node_count(), edges: calls.edges(), name, find },
                sort_cycles,
            )
        }
    }
}

/// Quirk: turns go to names. A function gets none if no name resolves to it, and two if two do.
fn top_down<'a>(
    loader: &Loader<'a>,
    graph: &Graph<'_, 'a>,
    sort_cycles: bool,
) -> Vec<Function<'a>> {
    let traits = loader.traits;
    let eligible = loader.module.functions().filter(|&function| is_eligible(function));
    let own_names: FxHashSet<_> =
        eligible.map(|function| loader.naming.name(canonical_name(function, traits))).collect();

    // Functions that the profile does not mention join its graph as nodes without edges.
    let mut added = Vec::new();
    let mut wanted = Vec::new();
    for name in loader.symbols.eligible_names() {
        if let Some(node) = (graph.find)(name) {
            wanted.push(node);
        } else if own_names.contains(&name) {
            wanted.push(NodeId((graph.node_count + added.len()) as u32));
            added.push(name);
        }
    }
    let name = |node: NodeId| match (node.0 as usize).checked_sub(graph.node_count) {
        Some(index) => added[index],
        None => (graph.name)(node),
    };
    let node_count = graph.node_count + added.len();
    let nodes = order::top_down(
        node_count,
        graph.edges,
        &wanted,
        |a, b| name(a).cmp(&name(b)),
        sort_cycles,
    );
    nodes.into_iter().filter_map(|node| loader.symbols.resolve(name(node))).collect()
}
