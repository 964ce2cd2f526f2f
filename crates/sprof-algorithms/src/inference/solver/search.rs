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

#[derive(Clone, Copy)]
struct Label {
    distance: i64,
    parent_arc: ArcId,
    is_queued: bool,
}

impl Label {
    const NONE: Self = Self { distance: UNREACHED, parent_arc: 0, is_queued: false };
}

pub(super) struct Search {
    labels: Vec<Label>,
    queue: VecDeque<Node>,
    path: Vec<ArcId>,
    path_cost: Option<i64>,
}

impl Search {
    pub fn new(network: &Network) -> Self {
        let node_count = network.node_count();
        Self {
            labels: vec![Label::NONE; node_count],
            queue: VecDeque::with_capacity(node_count),
            path: Vec::with_capacity(node_count),
            path_cost: None,
        }
    }

    /// The arcs of the latest path, from the sink backwards.
    pub fn path(&self) -> &[ArcId] {
        &self.path
    }

    /// A node's distance from the source. It is exact for the nodes of all cheapest paths.
    pub fn distance(&self, node: Node) -> i64 {
        self.labels[node as usize].distance
    }

    /// Finds the next path, unless the flow is at its maximum.
    pub fn find_path(&mut self, network: &Network) -> Option<Found> {
        let found = self.label(network)?;
        self.path_cost = Some(self.distance(SINK));
        self.path.clear();
        let mut node = SINK;
        while node != SOURCE {
            let arc = self.labels[node as usize].parent_arc;
            self.path.push(arc);
            node = network.tail(arc);
        }
        Some(found)
    }

    /// Ends because flow is only ever sent along cheapest paths, which leaves no negative cycle.
    fn label(&mut self, network: &Network) -> Option<Found> {
        let labels = &mut self.labels[..];
        labels.fill(Label::NONE);
        labels[SOURCE as usize].distance = 0;
        self.queue.clear();
        self.queue.push_back(SOURCE);
        while let Some(node) = self.queue.pop_front() {
            labels[node as usize].is_queued = false;
            let (base, best) = (labels[node as usize].distance, labels[SINK as usize].distance);
            // Paths never get cheaper, so nothing that follows could change this one.
            if self.path_cost == Some(best) {
                return Some(Found::AtSameCost);
            }
            if base > best {
                continue;
            }
            for (parent_arc, arc) in network.arcs_from(node) {
                let (label, distance) = (&mut labels[arc.head as usize], base + arc.cost());
                if arc.is_open & (distance < label.distance) {
                    if !label.is_queued {
                        self.queue.push_back(arc.head);
                    }
                    *label = Label { distance, parent_arc, is_queued: true };
                }
            }
        }
        (self.distance(SINK) != UNREACHED).then_some(Found::AtNewCost)
    }
}
