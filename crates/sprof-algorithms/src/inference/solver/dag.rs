//! Finds the augmenting DAG: the acyclic part of the admissible graph that one round uses.
//!
//! A depth-first search from the source accepts the nodes from which it finds the sink. A node can
//! fail only because the search path blocks its way, so it may be visited several times.

use super::admissible::{AdmissibleArc, AdmissibleGraph};
use super::network::{ArcId, Network, Node, SINK, SOURCE};
use crate::lists::Lists;

/// An arc that a round may use. Its head is a position in the [`Dag`].
#[derive(Clone, Copy)]
pub(super) struct DagArc {
    pub arc: ArcId,
    pub head: u32,
}

/// The arcs of each accepted node, in order of acceptance: the sink first, the source last. All
/// lead to earlier nodes. It is empty if the sink was not found.
pub(super) type Dag = Lists<DagArc>;

/// A node's state in the search. Accepted nodes sort first, then those on the search path from the
/// source down, then dead ones, which cannot reach the sink, then those with visits left.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct State(u32);

impl State {
    const MAX_VISITS: u32 = 10;
    const UNVISITED: Self = Self(u32::MAX);
    const DEAD: Self = Self(u32::MAX - Self::MAX_VISITS);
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

    fn has_visits_left(self) -> bool {
        self > Self::DEAD
    }

    fn after_a_visit(self) -> Self {
        Self(self.0 - 1)
    }
}

/// A node, and where its arcs lie in `DagSearch::usable`.
#[derive(Clone, Copy)]
struct NodeInfo {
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
    /// The state to go back to if this visit fails.
    fallback: State,
    /// The lowest state that this visit has come across.
    best: State,
}

/// The search's buffers, which are kept from round to round.
pub(super) struct DagSearch {
    usable: Vec<AdmissibleArc>,
    /// For each admissible arc, how many of the earlier ones are usable.
    usable_before: Vec<u32>,
    nodes: Vec<NodeInfo>,
    path: Vec<Frame>,
    dag: Dag,
}

impl DagSearch {
    pub fn new(network: &Network) -> Self {
        let (nodes, arcs) = (network.node_count(), network.arc_count());
        Self {
            usable: vec![AdmissibleArc::default(); arcs],
            usable_before: vec![0; arcs + 1],
            nodes: Vec::with_capacity(nodes),
            path: Vec::with_capacity(nodes),
            dag: Dag::with_capacity(nodes, arcs / 2),
        }
    }

    /// Searches the arcs that have at least `min_residual` capacity left.
    pub fn find(
        &mut self,
        network: &Network,
        admissible: &AdmissibleGraph,
        min_residual: u64,
    ) -> &Dag {
        self.select_usable(network, &admissible.arcs, min_residual);
        self.dag.clear();
        let (nodes, usable) = (&mut self.nodes[..], &self.usable[..]);
        let mut frame = enter(nodes, SOURCE, 0);
        loop {
            while frame.next < frame.end {
                let head = usable[frame.next as usize].head;
                frame.next += 1;
                let state = nodes[head as usize].state;
                if state.has_visits_left() {
                    self.path.push(frame);
                    frame = enter(nodes, head, self.path.len());
                } else {
                    frame.best = frame.best.min(state);
                }
            }
            let info = nodes[frame.node as usize];
            nodes[frame.node as usize].state = if frame.best.position().is_some() {
                let arcs = &usable[info.start as usize..info.end as usize];
                self.dag.push(arcs.iter().filter_map(|&AdmissibleArc { arc, head }| {
                    Some(DagArc { arc, head: nodes[head as usize].state.position()? })
                }));
                State::accepted(self.dag.len() - 1)
            } else if frame.best < info.state {
                frame.fallback
            } else {
                // The search path did not block this node, so further visits would fail too. They
                // would use up only the visits of other nodes that cannot reach the sink.
                State::DEAD
            };
            let Some(parent) = self.path.pop() else { return &self.dag };
            frame = Frame { best: parent.best.min(frame.best), ..parent };
        }
    }

    /// Filters without branching, since which arcs pass is unpredictable.
    fn select_usable(&mut self, network: &Network, arcs: &Lists<AdmissibleArc>, min_residual: u64) {
        let (usable, before) = (&mut self.usable[..], &mut self.usable_before[..]);
        let mut count = 0;
        for (&entry, before_next) in arcs.items().iter().zip(&mut before[1..]) {
            usable[count as usize] = entry;
            count += u32::from(network.residual(entry.arc) >= min_residual);
            *before_next = count;
        }
        self.nodes.clear();
        self.nodes.extend(arcs.ranges().map(|range| NodeInfo {
            state: State::UNVISITED,
            start: before[range.start],
            end: before[range.end],
        }));
    }
}

fn enter(nodes: &mut [NodeInfo], node: Node, depth: usize) -> Frame {
    let info = &mut nodes[node as usize];
    let fallback = std::mem::replace(&mut info.state, State::on_path(depth)).after_a_visit();
    let best = if node == SINK { State::accepted(0) } else { State::DEAD };
    Frame { node, next: info.start, end: info.end, fallback, best }
}
