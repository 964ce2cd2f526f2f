//! The admissible graph: the part of the network that the shortest paths run through.
//!
//! While the cost of those paths stays the same, their nodes keep their distances, and a node that
//! drops out never comes back. So the graph is built once per cost, and then only pruned.

use std::collections::VecDeque;

use super::network::{ArcId, Network, Node, SINK, SOURCE};
use super::search::Search;
use crate::lists::{Lists, reachable};

/// Pruning costs about as much as a round, and a round saturates only an arc or two.
const ROUNDS_PER_PRUNING: u32 = 32;
/// A graph with fewer arcs is not worth pruning.
const MIN_ARCS_TO_PRUNE: usize = 256;

/// An arc of the network, with its head as the admissible graph numbers it.
#[derive(Clone, Copy, Default)]
pub(super) struct AdmissibleArc {
    pub arc: ArcId,
    pub head: Node,
}

/// The arcs whose cost is the difference of their ends' distances, saturated or not. The source and
/// the sink keep their numbers, and each node's arcs keep their order.
pub(super) struct AdmissibleGraph {
    pub arcs: Lists<AdmissibleArc>,
    rounds: u32,
}

impl AdmissibleGraph {
    pub fn new(network: &Network) -> Self {
        Self { arcs: Lists::with_capacity(network.node_count(), network.arc_count()), rounds: 0 }
    }

    pub fn rebuild(&mut self, network: &Network, search: &Search) {
        let path_cost = search.distance(SINK);
        self.rounds = 0;
        self.arcs.clear();
        for tail in 0..network.node_count() as Node {
            let distance = search.distance(tail);
            if tail == SINK || distance > path_cost {
                self.arcs.push([]);
                continue;
            }
            self.arcs.push(network.arcs_from(tail).filter_map(|(id, arc)| {
                let is_tight = search.distance(arc.head) == distance + arc.cost();
                (is_tight && arc.head != SOURCE)
                    .then_some(AdmissibleArc { arc: id, head: arc.head })
            }));
        }
    }

    /// A path over arcs with residual capacity, by breadth-first search.
    pub fn path_of_fewest_arcs(&self, network: &Network) -> Option<Vec<ArcId>> {
        let mut parents: Vec<Option<(Node, ArcId)>> = vec![None; self.arcs.len()];
        let mut queue = VecDeque::from([SOURCE]);
        while parents[SINK as usize].is_none() {
            let tail = queue.pop_front()?;
            for &AdmissibleArc { arc, head } in &self.arcs[tail as usize] {
                if network.residual(arc) > 0 && parents[head as usize].is_none() {
                    parents[head as usize] = Some((tail, arc));
                    queue.push_back(head);
                }
            }
        }
        let steps = std::iter::successors(parents[SINK as usize], |step| parents[step.0 as usize]);
        Some(steps.map(|(_, arc)| arc).collect())
    }

    /// Call this before each round, while some admissible path has residual capacity.
    pub fn prune_periodically(&mut self, network: &Network) {
        if self.rounds == 0 && self.arcs.items().len() >= MIN_ARCS_TO_PRUNE {
            self.prune(network);
        }
        self.rounds = (self.rounds + 1) % ROUNDS_PER_PRUNING;
    }

    /// Drops the nodes that no longer lie between source and sink.
    fn prune(&mut self, network: &Network) {
        let count = self.arcs.len();
        let open_heads = |tail: usize| {
            let open = self.arcs[tail].iter().filter(|entry| network.residual(entry.arc) > 0);
            open.map(|entry| entry.head as usize)
        };
        let from_source = reachable(count, [SOURCE as usize], open_heads);
        let tails = (0..count).filter(|&tail| from_source[tail]);
        let tails =
            Lists::grouped(count, tails.flat_map(|t| open_heads(t).map(move |h| (h, t as Node))));
        let kept = reachable(count, [SINK as usize], |h| tails[h].iter().map(|&t| t as usize));

        let mut fresh = 0..;
        let numbers: Vec<Option<Node>> =
            kept.iter().map(|&kept| if kept { fresh.next() } else { None }).collect();
        let mut arcs = Lists::with_capacity(fresh.start as usize, self.arcs.items().len());
        for tail in (0..count).filter(|&tail| kept[tail]) {
            arcs.push(self.arcs[tail].iter().filter_map(|&AdmissibleArc { arc, head }| {
                let is_terminal = tail == SOURCE as usize || head == SINK;
                let closed_for_good = is_terminal && network.residual(arc) == 0;
                Some(AdmissibleArc {
                    arc,
                    head: numbers[head as usize].filter(|_| !closed_for_good)?,
                })
            }));
        }
        self.arcs = arcs;
    }
}
