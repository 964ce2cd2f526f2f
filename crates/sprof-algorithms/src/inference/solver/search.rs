//! The search for a cheapest path from source to sink: first-in-first-out Bellman–Ford.

use std::collections::VecDeque;

use super::network::{ArcId, Network, Node, SINK, SOURCE};

const UNREACHED: i64 = i64::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Found {
    /// The path costs as much as the one before. The search stopped there, so its distances are
    /// incomplete.
    AtSameCost,
    /// The path is the first, or costs more than the one before.
    AtNewCost,
}

pub(super) struct Search {
    distances: Vec<i64>,
    arrivals: Vec<ArcId>,
    waiting: Vec<bool>,
    queue: VecDeque<Node>,
    /// The source's arcs that are not full. A full one never opens again.
    supplies: Vec<ArcId>,
    path: Vec<ArcId>,
    path_cost: Option<i64>,
}

impl Search {
    pub fn new(network: &Network) -> Self {
        let node_count = network.node_count();
        Self {
            distances: vec![UNREACHED; node_count],
            arrivals: vec![0; node_count],
            waiting: vec![false; node_count],
            queue: VecDeque::with_capacity(node_count),
            supplies: network.arcs_from(SOURCE).collect(),
            path: Vec::new(),
            path_cost: None,
        }
    }

    /// The arcs of the latest path, from the sink backwards.
    pub fn path(&self) -> &[ArcId] {
        &self.path
    }

    /// Each node's distance from the source. It is exact for the nodes of all cheapest paths.
    pub fn distances(&self) -> &[i64] {
        &self.distances
    }

    /// Finds the next path, unless the flow is at its maximum.
    pub fn find_path(&mut self, network: &Network) -> Option<Found> {
        self.start(network);
        let found = self.label(network)?;
        self.path_cost = Some(self.distances[SINK as usize]);
        self.path.clear();
        let mut node = SINK;
        while node != SOURCE {
            let arc = self.arrivals[node as usize];
            self.path.push(arc);
            node = network.tail(arc);
        }
        Some(found)
    }

    fn start(&mut self, network: &Network) {
        self.distances.fill(UNREACHED);
        self.waiting.fill(false);
        self.queue.clear();
        self.distances[SOURCE as usize] = 0;
        self.supplies.retain(|&arc| network.spare(arc) > 0);
        for index in 0..self.supplies.len() {
            self.relax(network, self.supplies[index], 0);
        }
    }

    /// Ends because flow is only ever sent along cheapest paths, which leaves no negative cycle.
    fn label(&mut self, network: &Network) -> Option<Found> {
        while let Some(node) = self.queue.pop_front() {
            self.waiting[node as usize] = false;
            let (distance, best) = (self.distances[node as usize], self.distances[SINK as usize]);
            // Paths never get cheaper, so nothing that follows could change this one.
            if self.path_cost == Some(best) {
                return Some(Found::AtSameCost);
            }
            if distance <= best {
                for arc in network.arcs_from(node).filter(|&arc| network.spare(arc) > 0) {
                    self.relax(network, arc, distance);
                }
            }
        }
        (self.distances[SINK as usize] != UNREACHED).then_some(Found::AtNewCost)
    }

    #[inline]
    fn relax(&mut self, network: &Network, id: ArcId, tail_distance: i64) {
        let arc = network.arc(id);
        let (head, distance) = (arc.head as usize, tail_distance + arc.cost);
        if distance < self.distances[head] {
            self.distances[head] = distance;
            self.arrivals[head] = id;
            if !std::mem::replace(&mut self.waiting[head], true) {
                self.queue.push_back(arc.head);
            }
        }
    }
}
