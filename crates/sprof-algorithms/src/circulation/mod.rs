//! Minimum-cost circulations with convex costs.

mod chains;
mod link_cut;
mod network;
mod pricing;
mod simplex;

pub(crate) use network::{Cost, Network, Node, Segment};
use simplex::Simplex;

impl Network {
    /// The flow on each arc, in the order they were added, in a circulation of least cost.
    pub fn solve(&self) -> Vec<u64> {
        let (contracted, chain_of_arc) = chains::contract(self);
        let mut simplex = Simplex::new(&contracted);
        simplex.optimize();
        chain_of_arc.into_iter().map(|chain| simplex.flow(chain)).collect()
    }
}

#[cfg(test)]
mod tests;
