//! The part of the network that the cheapest paths run through.
//!
//! While the cost of those paths stays the same, their nodes keep their distances, and a node that
//! drops out never comes back. So the corridor is built once per cost, and then only narrowed.

use super::network::{ArcId, Network, Node, SINK, SOURCE};
use crate::lists::{Lists, reachable};

/// Narrowing costs about as much as a round, and a round closes only an arc or two.
const ROUNDS_PER_NARROWING: u32 = 32;

/// An arc of the network, with its head as the corridor numbers it.
#[derive(Clone, Copy, Default)]
pub(super) struct Lane {
    pub arc: ArcId,
    pub head: Node,
}

/// The arcs whose cost is the difference of their ends' distances, with or without spare capacity.
/// The source and the sink keep their numbers, and each node's arcs keep their order.
#[derive(Default)]
pub(super) struct Corridor {
    pub lanes: Lists<Lane>,
    rounds: u32,
}

impl Corridor {
    pub fn rebuild(&mut self, network: &Network, distances: &[i64]) {
        let path_cost = distances[SINK as usize];
        self.rounds = 0;
        self.lanes.clear();
        for (tail, &distance) in (0..).zip(distances) {
            let is_open = tail != SINK && distance <= path_cost;
            let arcs = if is_open { network.arcs_from(tail) } else { 0..0 };
            self.lanes.push(arcs.filter_map(|id| {
                let arc = network.arc(id);
                let is_tight = distances[arc.head as usize] == distance + arc.cost;
                (is_tight && arc.head != SOURCE).then_some(Lane { arc: id, head: arc.head })
            }));
        }
    }

    /// To be called before each round.
    pub fn narrow_now_and_then(&mut self, network: &Network) {
        self.rounds = (self.rounds + 1) % ROUNDS_PER_NARROWING;
        if self.rounds == 0 {
            self.narrow(network);
        }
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
