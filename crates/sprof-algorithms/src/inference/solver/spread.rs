//! Sends flow over many cheapest paths at once, split evenly wherever they part.

use super::explore::Dag;
use super::network::{Network, UNBOUNDED};

/// The buffers for spreading flow, which are kept from round to round.
pub(super) struct Spreader {
    /// The part of a trial unit that reaches each node.
    fractions: Vec<f64>,
    /// The flow that has reached each node and not left it.
    held: Vec<u64>,
    /// The flow offered to each branch.
    sent: Vec<u64>,
}

impl Spreader {
    pub fn new(network: &Network) -> Self {
        Self {
            fractions: Vec::with_capacity(network.node_count()),
            held: Vec::with_capacity(network.node_count()),
            // A round uses at most one direction of each pipe.
            sent: vec![0; network.arc_count() / 2],
        }
    }

    /// Sends as much as an even split allows. Returns whether that filled an arc.
    pub fn spread(&mut self, network: &mut Network, dag: &Dag) -> bool {
        let Some(source) = dag.len().checked_sub(1) else { return false };
        let amount = self.amount(network, dag, source);
        self.split(network, dag, source, amount);
        self.commit(network, dag)
    }

    /// The most that fits if flow could be split exactly. The rounding of each floating-point
    /// operation here shows in the result, so their order is fixed.
    fn amount(&mut self, network: &Network, dag: &Dag, source: usize) -> u64 {
        self.fractions.clear();
        self.fractions.resize(source, 0.0);
        self.fractions.push(1.0);
        let mut least = UNBOUNDED as f64;
        for node in (1..=source).rev() {
            let share = self.fractions[node] / dag[node].len() as f64;
            for branch in &dag[node] {
                self.fractions[branch.head as usize] += share;
                let fits = network.spare(branch.arc) as f64 / share;
                if fits < least && !network.arc(branch.arc).is_unbounded {
                    least = fits;
                }
            }
        }
        least as u64
    }

    /// Splits `amount` in whole units. Rounding up may strand some at inner nodes.
    fn split(&mut self, network: &Network, dag: &Dag, source: usize, amount: u64) {
        self.held.clear();
        self.held.resize(source, 0);
        self.held.push(amount);
        for node in (1..=source).rev() {
            let mut held = self.held[node];
            let offer = held.div_ceil(dag[node].len() as u64);
            for (branch, sent) in dag[node].iter().zip(&mut self.sent[dag.range(node)]) {
                *sent = offer.min(held).min(network.spare(branch.arc));
                held -= *sent;
                self.held[branch.head as usize] += *sent;
            }
            self.held[node] = held;
        }
    }

    /// Takes back what is stranded and applies the rest. Returns whether that filled an arc.
    fn commit(&mut self, network: &mut Network, dag: &Dag) -> bool {
        let mut filled = false;
        // What reached the sink stays.
        self.held[0] = 0;
        for node in 1..dag.len() {
            for (branch, &sent) in dag[node].iter().zip(&self.sent[dag.range(node)]) {
                let returned = sent.min(self.held[branch.head as usize]);
                self.held[branch.head as usize] -= returned;
                self.held[node] += returned;
                network.send(branch.arc, sent - returned);
                filled |= network.spare(branch.arc) == 0;
            }
        }
        filled
    }
}
