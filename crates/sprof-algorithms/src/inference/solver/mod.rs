//! Finds the counts of least cost, as a maximum flow built from successive shortest paths.
//!
//! Most functions have many optima, and which one results depends on every augmentation. So this
//! solver makes exactly LLVM's, and gains speed by leaving out work that cannot influence them.

mod admissible;
mod augment;
mod dag;
mod model;
mod network;
mod search;

use super::function::FlowFunction;
use super::options::Options;
use admissible::AdmissibleGraph;
use augment::Augmenter;
use dag::DagSearch;
use model::Model;
use network::{Network, UNBOUNDED};
use search::{Found, Search};

/// Sets the counts of all blocks and jumps.
pub(super) fn solve(function: &mut FlowFunction, options: &Options) {
    let mut model = Model::new(function, options);
    let budget = step_budget(&model.network);
    maximize(&mut model.network, options.even_flow_distribution, budget);
    model.write_counts(function);
}

/// How many of LLVM's steps to follow.
///
/// An ordinary function takes fewer steps than it has arcs. But the number can also grow with the
/// counts: rounds may push a single unit to and fro over one arc, and no step moves more than
/// 2^50. The budget lasts for about as much work as LLVM does in ten seconds.
fn step_budget(network: &Network) -> usize {
    const ARC_VISITS: usize = 1 << 29;
    (ARC_VISITS / network.arc_count()).max(2 * network.arc_count())
}

fn maximize(network: &mut Network, evenly: bool, budget: usize) {
    let mut search = Search::new(network);
    let finished = if evenly {
        augment_by_dags(network, &mut search, budget)
    } else {
        augment_by_paths(network, &mut search, budget)
    };
    if !finished {
        augment_by_fewest_arcs(network);
    }
}

/// Returns whether the budget was enough.
fn augment_by_paths(network: &mut Network, search: &mut Search, budget: usize) -> bool {
    for _ in 0..budget {
        if search.find_path(network).is_none() {
            return true;
        }
        network.saturate(search.path(), UNBOUNDED);
    }
    false
}

/// Augments along one DAG in each round, for as long as that saturates an arc and leaves the
/// shortest path open, and then looks for another path. Returns whether the budget was enough.
fn augment_by_dags(network: &mut Network, search: &mut Search, budget: usize) -> bool {
    let mut admissible = AdmissibleGraph::new(network);
    let mut dag_search = DagSearch::new(network);
    let mut augmenter = Augmenter::new(network);
    let mut bottleneck = 0;
    for _ in 0..budget {
        if bottleneck == 0 {
            match search.find_path(network) {
                None => return true,
                Some(Found::AtNewCost) => admissible.rebuild(network, search),
                Some(Found::AtSameCost) => {}
            }
            bottleneck = network.bottleneck(search.path(), UNBOUNDED);
        }
        admissible.prune_periodically(network);
        let dag = dag_search.find(network, &admissible, (bottleneck / 2).max(1));
        bottleneck = if augmenter.augment(network, dag) {
            network.bottleneck(search.path(), UNBOUNDED)
        } else {
            network.saturate(search.path(), UNBOUNDED);
            0
        };
    }
    false
}

/// Finishes with another flow of the same least cost. Among the cheapest paths it takes one with
/// the fewest arcs, so that the number of steps does not depend on the counts (Edmonds and Karp).
fn augment_by_fewest_arcs(network: &mut Network) {
    let mut search = Search::new(network);
    let mut admissible = AdmissibleGraph::new(network);
    while search.find_path(network).is_some() {
        admissible.rebuild(network, &search);
        while let Some(path) = admissible.path_of_fewest_arcs(network) {
            network.saturate(&path, u64::MAX);
        }
    }
}

#[cfg(test)]
mod tests;
