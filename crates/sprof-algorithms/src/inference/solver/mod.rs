//! Finds the counts of least cost, as a maximum flow built from successive shortest paths.
//!
//! Most functions have many optima, and which one comes out depends on every step on the way. So
//! this solver takes exactly LLVM's steps, and gains its speed by leaving out the work that cannot
//! influence them.

mod corridor;
mod model;
mod network;
mod round;
mod search;

use super::Options;
use super::function::FlowFunction;
use corridor::Corridor;
use model::Model;
use network::Network;
use round::Round;
use search::Search;

/// Sets the counts of all blocks and jumps.
pub(super) fn solve(function: &mut FlowFunction, options: &Options) {
    let mut model = Model::new(function, options);
    if options.even_flow_distribution {
        fill_evenly(&mut model.network);
    } else {
        fill_path_by_path(&mut model.network);
    }
    model.write_counts(function);
}

// Both loops end because each turn sends flow, and the source has only so much to give.

fn fill_path_by_path(network: &mut Network) {
    let mut search = Search::new(network);
    while search.find_path(network).is_some() {
        network.fill(search.path());
    }
}

fn fill_evenly(network: &mut Network) {
    let mut search = Search::new(network);
    let mut corridor = Corridor::default();
    let mut round = Round::default();
    while let Some(found) = search.find_path(network) {
        if found == search::Found::AtNewCost {
            corridor.rebuild(network, search.distances());
        }
        while let bottleneck @ 1.. = network.bottleneck(search.path()) {
            corridor.narrow_now_and_then(network);
            if !round.run(network, &corridor, (bottleneck / 2).max(1)) {
                network.fill(search.path());
                break;
            }
        }
    }
}
