//! Finds the counts of least cost, as a maximum flow built from successive shortest paths.
//!
//! Most functions have many optima, and which one comes out depends on every step on the way. So
//! this solver takes exactly LLVM's steps, and gains its speed by leaving out the work that cannot
//! influence them.

mod corridor;
mod explore;
mod model;
mod network;
mod search;
mod spread;

use super::function::FlowFunction;
use super::options::Options;
use corridor::Corridor;
use explore::Explorer;
use model::Model;
use network::{Network, UNBOUNDED};
use search::{Found, Search};
use spread::Spreader;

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
        fill_evenly(network, &mut search, budget)
    } else {
        fill_path_by_path(network, &mut search, budget)
    };
    if !finished {
        fill_by_fewest_arcs(network);
    }
}

/// Returns whether the budget was enough.
fn fill_path_by_path(network: &mut Network, search: &mut Search, budget: usize) -> bool {
    for _ in 0..budget {
        if search.find_path(network).is_none() {
            return true;
        }
        network.fill(search.path(), UNBOUNDED);
    }
    false
}

/// Runs rounds for as long as they fill arcs and leave the path open, and then looks for another
/// path. Returns whether the budget was enough.
fn fill_evenly(network: &mut Network, search: &mut Search, budget: usize) -> bool {
    let mut corridor = Corridor::new(network);
    let mut explorer = Explorer::new(network);
    let mut spreader = Spreader::new(network);
    let mut bottleneck = 0;
    for _ in 0..budget {
        if bottleneck == 0 {
            match search.find_path(network) {
                None => return true,
                Some(Found::AtNewCost) => corridor.rebuild(network, search),
                Some(Found::AtSameCost) => {}
            }
            bottleneck = network.bottleneck(search.path(), UNBOUNDED);
        }
        corridor.narrow_now_and_then(network);
        let dag = explorer.explore(network, &corridor, (bottleneck / 2).max(1));
        bottleneck = if spreader.spread(network, dag) {
            network.bottleneck(search.path(), UNBOUNDED)
        } else {
            network.fill(search.path(), UNBOUNDED);
            0
        };
    }
    false
}

/// Finishes with another flow of the same least cost. Among the cheapest paths it takes one with
/// the fewest arcs, so that the number of steps does not depend on the counts (Edmonds and Karp).
fn fill_by_fewest_arcs(network: &mut Network) {
    let mut search = Search::new(network);
    let mut corridor = Corridor::new(network);
    while search.find_path(network).is_some() {
        corridor.rebuild(network, &search);
        while let Some(path) = corridor.path_of_fewest_arcs(network) {
            network.fill(&path, u64::MAX);
        }
    }
}

#[cfg(test)]
mod tests;
