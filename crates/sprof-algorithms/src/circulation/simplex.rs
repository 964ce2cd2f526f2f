//! The network simplex method.
//!
//! The method keeps a spanning tree. Every other arc rests at a corner of its cost curve and closes
//! one cycle with the tree. If flow round that cycle lowers the cost, as much is sent as the cycle
//! takes, and the arc that limits it leaves the tree.
//!
//! Control-flow graphs are long and thin, so that these cycles can be as long as the function. The
//! tree is therefore a link-cut tree, in which a step takes logarithmic time.

use super::agenda::Agenda;
use super::forest::{Forest, Stretch};
use super::network::Network;
use crate::lists::Lists;

/// The parts that a unit of flow is divided into.
///
/// Node 0 sends one grain to each other node. All of them make less than half a unit, so rounding
/// removes them. But with them no tree arc is ever at a corner, so each step moves some flow and
/// lowers the cost, and the method cannot go round in circles.
const GRAINS: u128 = 1 << 33;

#[derive(Clone, Copy)]
enum State {
    /// At the start of this segment, or at the capacity if there is none.
    Resting(usize),
    /// Within this segment.
    InTree(usize),
}

pub(super) struct Simplex<'n> {
    network: &'n Network,
    states: Vec<State>,
    tree: Forest,
}

impl<'n> Simplex<'n> {
    /// Starts with no flow but the grains, on a breadth-first tree.
    pub fn new(network: &'n Network) -> Self {
        let (nodes, arcs) = (network.node_count(), network.ends.len());
        let outgoing: Lists<usize> =
            Lists::grouped(nodes, network.ends.iter().map(|&[tail, _]| tail as usize).zip(0..));
        let mut grains = vec![0; nodes];
        grains[0] = 1;
        let mut tree_arcs = Vec::with_capacity(nodes);
        let mut next = Some(0);
        for explored in 0.. {
            let Some(node) = next else { break };
            for &arc in &outgoing[node as usize] {
                if std::mem::replace(&mut grains[network.ends[arc][1] as usize], 1) == 0 {
                    tree_arcs.push(arc);
                }
            }
            next = tree_arcs.get(explored).map(|&arc| network.ends[arc][1]);
        }

        let states = vec![State::Resting(0); arcs];
        let mut simplex = Self { network, states, tree: Forest::new(nodes, arcs) };
        for &arc in tree_arcs.iter().rev() {
            let [tail, head] = network.ends[arc].map(|node| node as usize);
            simplex.enter(arc, 0, grains[head]);
            grains[tail] += grains[head];
        }
        simplex
    }

    /// Takes steps until none pays.
    pub fn optimize(&mut self) {
        let mut agenda = Agenda::new(&self.network.ends);
        while let Some(mut arc) = agenda.next() {
            // An arc that has just reached a corner is the likeliest to be worth moving on.
            while let Some(limiting) = self.step(arc) {
                agenda.note_change(limiting);
                arc = limiting;
            }
        }
    }

    /// Sends flow round an arc's cycle if that pays. Returns the arc that limited it.
    fn step(&mut self, arc: usize) -> Option<usize> {
        let State::Resting(corner) = self.states[arc] else { return None };
        let network = self.network;
        let ([tail, head], curve) = (network.ends[arc], &network.curves[arc]);
        let mut way_back = self.tree.path(head, tail);
        let cost = way_back.stretch().cost;
        let rises = curve.get(corner).is_some_and(|above| above.unit_cost + cost < 0);
        let segment = match corner.checked_sub(1) {
            _ if rises => corner,
            Some(below) if curve[below].unit_cost + cost > 0 => below,
            _ => return None,
        };
        if !rises {
            way_back.reverse();
        }

        let width = network.corner(arc, segment + 1) - network.corner(arc, segment);
        let amount = way_back.stretch().room_ahead.min(width);
        way_back.send(amount);
        if amount == width {
            self.states[arc] = State::Resting(segment + usize::from(rises));
            return Some(arc);
        }
        let (limiting, is_full) = way_back.cut_at_bottleneck();
        if let State::InTree(segment) = self.states[limiting] {
            self.states[limiting] = State::Resting(segment + usize::from(is_full));
        }
        self.enter(arc, segment, if rises { amount } else { width - amount });
        Some(limiting)
    }

    /// Puts an arc into the tree, with `filled` grains in the given segment.
    fn enter(&mut self, arc: usize, segment: usize, filled: u128) {
        let network = self.network;
        let width = network.corner(arc, segment + 1) - network.corner(arc, segment);
        let cost = network.curves[arc][segment].unit_cost;
        let stretch = Stretch { cost, room_ahead: width - filled, room_back: filled };
        self.tree.link(arc, network.ends[arc], stretch);
        self.states[arc] = State::InTree(segment);
    }

    pub fn flow(&mut self, arc: usize) -> u64 {
        let grains = match self.states[arc] {
            State::Resting(corner) => self.network.corner(arc, corner),
            State::InTree(segment) => {
                self.network.corner(arc, segment) + self.tree.arc(arc).room_back
            }
        };
        ((grains + GRAINS / 2) / GRAINS) as u64
    }
}

impl Network {
    /// Where a segment starts, in grains.
    fn corner(&self, arc: usize, segment: usize) -> u128 {
        segment.checked_sub(1).map_or(0, |before| u128::from(self.curves[arc][before].end) * GRAINS)
    }
}
