//! Augments along a DAG of shortest paths, splitting the flow evenly at each node.

use super::dag::Dag;
use super::network::{Network, UNBOUNDED};

/// The buffers for augmenting, which are kept from round to round.
pub(super) struct Augmenter {
    /// The fraction of one unit from the source that reaches each node.
    fractions: Vec<f64>,
    /// The flow that has reached each node and not left it.
    excess: Vec<u64>,
    /// The flow offered to each arc of the DAG.
    sent: Vec<u64>,
}

impl Augmenter {
    pub fn new(network: &Network) -> Self {
        Self {
            fractions: Vec::with_capacity(network.node_count()),
            excess: Vec::with_capacity(network.node_count()),
            // A round uses at most one direction of each edge.
            sent: vec![0; network.arc_count() / 2],
        }
    }

    /// Sends as much as an even split allows. Returns whether an arc saturated.
    pub fn augment(&mut self, network: &mut Network, dag: &Dag) -> bool {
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
            for dag_arc in &dag[node] {
                self.fractions[dag_arc.head as usize] += share;
                let fits = network.residual(dag_arc.arc) as f64 / share;
                if fits < least && !network.arc(dag_arc.arc).is_unbounded {
                    least = fits;
                }
            }
        }
        least as u64
    }

    /// Splits `amount` in whole units. Rounding up may leave an excess at inner nodes.
    fn split(&mut self, network: &Network, dag: &Dag, source: usize, amount: u64) {
        self.excess.clear();
        self.excess.resize(source, 0);
        self.excess.push(amount);
        for node in (1..=source).rev() {
            let mut excess = self.excess[node];
            let offer = excess.div_ceil(dag[node].len() as u64);
            for (dag_arc, sent) in dag[node].iter().zip(&mut self.sent[dag.range(node)]) {
                *sent = offer.min(excess).min(network.residual(dag_arc.arc));
                excess -= *sent;
                self.excess[dag_arc.head as usize] += *sent;
            }
            self.excess[node] = excess;
        }
    }

    /// Returns the excess to the source and applies the rest. Says whether an arc saturated.
    fn commit(&mut self, network: &mut Network, dag: &Dag) -> bool {
        let mut saturated = false;
        // What reached the sink stays.
        self.excess[0] = 0;
        for node in 1..dag.len() {
            for (dag_arc, &sent) in dag[node].iter().zip(&self.sent[dag.range(node)]) {
                let returned = sent.min(self.excess[dag_arc.head as usize]);
                self.excess[dag_arc.head as usize] -= returned;
                self.excess[node] += returned;
                network.send(dag_arc.arc, sent - returned);
                saturated |= network.residual(dag_arc.arc) == 0;
            }
        }
        saturated
    }
}
