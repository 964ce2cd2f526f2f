//! The part of the network that the cheapest paths run through.
//!
//! While the cost of those paths stays the same, their nodes keep their distances, and a node that
//! drops out never comes back. So the corridor is built once per cost, and then only narrowed.

use std::collections::VecDeque;

use super::network::{ArcId, Network, Node, SINK, SOURCE};
use super::search::Search;
use crate::lists::{Lists, reachable};

/// Narrowing costs about as much as a round, and a round closes only an arc or two.
const ROUNDS_PER_NARROWING: u32 = 32;
/// A corridor with fewer lanes is not worth narrowing.
const MIN_LANES_TO_NARROW: usize = 256;

/// An arc of the network, with its head as the corridor numbers it.
#[derive(Clone, Copy, Default)]
pub(super) struct Lane {
    pub arc: ArcId,
    pub head: Node,
}

/// The arcs whose cost is the difference of their ends' distances, with or without spare capacity.
/// The source and the sink keep their numbers, and each node's arcs keep their order.
pub(super) struct Corridor {
    pub lanes: Lists<Lane>,
    rounds: u32,
}

impl Corridor {
    pub fn new(network: &Network) -> Self {
        Self { lanes: Lists::with_capacity(network.node_count(), network.arc_count()), rounds: 0 }
    }

    pub fn rebuild(&mut self, network: &Network, search: &Search) {
        let path_cost = search.distance(SINK);
        self.rounds = 0;
        self.lanes.clear();
        for tail in 0..network.node_count() as Node {
            let distance = search.distance(tail);
            if tail == SINK || distance > path_cost {
                self.lanes.push([]);
                continue;
            }
            self.lanes.push(network.arcs_from(tail).filter_map(|(id, arc)| {
                let is_tight = search.distance(arc.head) == distance + arc.cost();
                (is_tight && arc.head != SOURCE).then_some(Lane { arc: id, head: arc.head })
            }));
        }
    }

    /// A path over arcs with spare capacity, by breadth-first search.
    pub fn path_of_fewest_arcs(&self, network: &Network) -> Option<Vec<ArcId>> {
        let mut arrivals: Vec<Option<(Node, ArcId)>> = vec![None; self.lanes.len()];
        let mut queue = VecDeque::from([SOURCE]);
        while arrivals[SINK as usize].is_none() {
            let tail = queue.pop_front()?;
            for &Lane { arc, head } in &self.lanes[tail as usize] {
                if network.spare(arc) > 0 && arrivals[head as usize].is_none() {
                    arrivals[head as usize] = Some((tail, arc));
                    queue.push_back(head);
                }
            }
        }
        let steps =
            std::iter::successors(arrivals[SINK as usize], |step| arrivals[step.0 as usize]);
        Some(steps.map(|(_, arc)| arc).collect())
    }

    /// To be called before each round, while some path through the corridor is open.
    pub fn narrow_now_and_then(&mut self, network: &Network) {
        if self.rounds == 0 && self.lanes.items().len() >= MIN_LANES_TO_NARROW {
            self.narrow(network);
        }
        self.rounds = (self.rounds + 1) % ROUNDS_PER_NARROWING;
    }

    /// Drops the nodes that no longer lie between source and sink.
    fn narrow(&mut self, network: &Network) {
        let count = self.lanes.len();
        let open_heads = |tail: usize| {
            let open = self.lanes[tail].iter().filter(|lane| network.spare(lane.arc) > 0);
            open.map(|lane| lane.head as usize)
        };
        let fed = reachable(count, [SOURCE as usize], open_heads);
        let tails = (0..count).filter(|&tail| fed[tail]);
        let tails =
            Lists::grouped(count, tails.flat_map(|t| open_heads(t).map(move |h| (h, t as Node))));
        let kept = reachable(count, [SINK as usize], |h| tails[h].iter().map(|&t| t as usize));

        let mut fresh = 0..;
        let numbers: Vec<Option<Node>> =
            kept.iter().map(|&kept| if kept { fresh.next() } else { None }).collect();
        let mut lanes = Lists::with_capacity(fresh.start as usize, self.lanes.items().len());
        for tail in (0..count).filter(|&tail| kept[tail]) {
            lanes.push(self.lanes[tail].iter().filter_map(|&Lane { arc, head }| {
                let is_terminal = tail == SOURCE as usize || head == SINK;
                let closed_for_good = is_terminal && network.spare(arc) == 0;
                Some(Lane { arc, head: numbers[head as usize].filter(|_| !closed_for_good)? })
            }));
        }
        self.lanes = lanes;
    }
}
