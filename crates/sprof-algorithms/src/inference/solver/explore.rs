//! Picks the acyclic part of the corridor that one round sends flow through.
//!
//! A depth-first search from the source accepts the nodes from which it finds the sink. A node can
//! fail just because its way on is blocked by the search path, so it gets several tries.

use super::corridor::{Corridor, Lane};
use super::network::{ArcId, Network, Node, SINK, SOURCE};
use crate::lists::Lists;

/// An arc that a round may use. Its head is a position in the [`Dag`].
#[derive(Clone, Copy)]
pub(super) struct Branch {
    pub arc: ArcId,
    pub head: u32,
}

/// The branches of each accepted node, in order of acceptance: the sink first, the source last.
/// All lead to earlier nodes. It is empty if the sink was not found.
pub(super) type Dag = Lists<Branch>;

/// A node's standing in the search. The order is that of how much an arc to it promises: accepted
/// nodes, those on the path from the source down, hopeless ones, and those with tries left.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct State(u32);

impl State {
    const TRIES: u32 = 10;
    const UNTRIED: Self = Self(u32::MAX);
    const HOPELESS: Self = Self(u32::MAX - Self::TRIES);
    const FIRST_ON_PATH: u32 = 1 << 31;

    fn accepted(position: usize) -> Self {
        Self(position as u32)
    }

    fn on_path(depth: usize) -> Self {
        Self(Self::FIRST_ON_PATH + depth as u32)
    }

    fn position(self) -> Option<u32> {
        (self.0 < Self::FIRST_ON_PATH).then_some(self.0)
    }

    fn has_tries_left(self) -> bool {
        self > Self::HOPELESS
    }

    fn after_a_try(self) -> Self {
        Self(self.0 - 1)
    }
}

/// A node, and where its arcs lie in `Explorer::admitted`.
#[derive(Clone, Copy)]
struct Stop {
    state: State,
    start: u32,
    end: u32,
}

/// A node on the search path.
#[derive(Clone, Copy)]
struct Frame {
    node: Node,
    next: u32,
    end: u32,
    /// The state to go back to if this try fails.
    fallback: State,
    /// The most promising state that this try has come across.
    best: State,
}

/// The search's buffers, which are kept from round to round.
pub(super) struct Explorer {
    admitted: Vec<Lane>,
    /// For each lane, how many of the earlier ones are admitted.
    admitted_before: Vec<u32>,
    stops: Vec<Stop>,
    path: Vec<Frame>,
    dag: Dag,
}

impl Explorer {
    pub fn new(network: &Network) -> Self {
        let (nodes, arcs) = (network.node_count(), network.arc_count());
        Self {
            admitted: vec![Lane::default(); arcs],
            admitted_before: vec![0; arcs + 1],
            stops: Vec::with_capacity(nodes),
            path: Vec::with_capacity(nodes),
            dag: Dag::with_capacity(nodes, arcs / 2),
        }
    }

    /// Explores the arcs that have at least `min_spare` capacity left.
    pub fn explore(&mut self, network: &Network, corridor: &Corridor, min_spare: u64) -> &Dag {
        self.admit(network, &corridor.lanes, min_spare);
        self.dag.clear();
        let (stops, admitted) = (&mut self.stops[..], &self.admitted[..]);
        let mut frame = enter(stops, SOURCE, 0);
        loop {
            while frame.next < frame.end {
                let head = admitted[frame.next as usize].head;
                frame.next += 1;
                let state = stops[head as usize].state;
                if state.has_tries_left() {
                    self.path.push(frame);
                    frame = enter(stops, head, self.path.len());
                } else {
                    frame.best = frame.best.min(state);
                }
            }
            let stop = stops[frame.node as usize];
            stops[frame.node as usize].state = if frame.best.position().is_some() {
                let lanes = &admitted[stop.start as usize..stop.end as usize];
                self.dag.push(lanes.iter().filter_map(|&Lane { arc, head }| {
                    Some(Branch { arc, head: stops[head as usize].state.position()? })
                }));
                State::accepted(self.dag.len() - 1)
            } else if frame.best < stop.state {
                frame.fallback
            } else {
                // The path above was not in the way. Further tries would fail too, and would use
                // up only the tries of other nodes that cannot reach the sink.
                State::HOPELESS
            };
            let Some(parent) = self.path.pop() else { return &self.dag };
            frame = Frame { best: parent.best.min(frame.best), ..parent };
        }
    }

    /// Filters without branching, since which arcs pass is unpredictable.
    fn admit(&mut self, network: &Network, lanes: &Lists<Lane>, min_spare: u64) {
        let (admitted, before) = (&mut self.admitted[..], &mut self.admitted_before[..]);
        let mut count = 0;
        for (&lane, before_next) in lanes.items().iter().zip(&mut before[1..]) {
            admitted[count as usize] = lane;
            count += u32::from(network.spare(lane.arc) >= min_spare);
            *before_next = count;
        }
        self.stops.clear();
        self.stops.extend(lanes.ranges().map(|range| Stop {
            state: State::UNTRIED,
            start: before[range.start],
            end: before[range.end],
        }));
    }
}

fn enter(stops: &mut [Stop], node: Node, depth: usize) -> Frame {
    let stop = &mut stops[node as usize];
    let fallback = std::mem::replace(&mut stop.state, State::on_path(depth)).after_a_try();
    let best = if node == SINK { State::accepted(0) } else { State::HOPELESS };
    Frame { node, next: stop.start, end: stop.end, fallback, best }
}
