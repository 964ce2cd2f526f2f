//! The network simplex method.
//!
//! The basis is a spanning tree. Every other arc is at a breakpoint of its cost curve, and closes
//! one cycle with the tree. If flow round that cycle lowers the cost, a pivot sends as much as the
//! cycle takes, and the arc that limits it leaves the tree.
//!
//! Control-flow graphs are long and thin, so these cycles can be as long as the function. The tree
//! is therefore a link-cut tree, in which a pivot takes logarithmic time.

use super::link_cut::{LinkCutForest, Residual};
use super::network::Network;
use super::pricing::BlockPricing;
use crate::lists::Lists;

/// Flow is counted in fractions of a unit, 1/`SCALE` each, so that the problem can be perturbed.
///
/// Each node but 0 demands one such fraction. Together they make less than half a unit, so rounding
/// removes them. But they keep every tree arc off its breakpoints, so no pivot is degenerate and
/// the method cannot cycle.
const SCALE: u128 = 1 << 33;

#[derive(Clone, Copy)]
enum State {
    /// At the start of this segment, or at the capacity if there is none.
    NonBasic(usize),
    /// Within this segment.
    Basic(usize),
}

pub(super) struct Simplex<'n> {
    network: &'n Network,
    states: Vec<State>,
    tree: LinkCutForest,
}

impl<'n> Simplex<'n> {
    /// Starts from a breadth-first tree that carries only the perturbation.
    pub fn new(network: &'n Network) -> Self {
        let (nodes, arcs) = (network.node_count(), network.ends.len());
        let outgoing: Lists<usize> =
            Lists::grouped(nodes, network.ends.iter().map(|&[tail, _]| tail as usize).zip(0..));
        let mut demands = vec![0; nodes];
        demands[0] = 1;
        let mut tree_arcs = Vec::with_capacity(nodes);
        let mut next = Some(0);
        for explored in 0.. {
            let Some(node) = next else { break };
            for &arc in &outgoing[node as usize] {
                if std::mem::replace(&mut demands[network.ends[arc][1] as usize], 1) == 0 {
                    tree_arcs.push(arc);
                }
            }
            next = tree_arcs.get(explored).map(|&arc| network.ends[arc][1]);
        }

        let states = vec![State::NonBasic(0); arcs];
        let mut simplex = Self { network, states, tree: LinkCutForest::new(nodes, arcs) };
        for &arc in tree_arcs.iter().rev() {
            let [tail, head] = network.ends[arc].map(|node| node as usize);
            simplex.enter(arc, 0, demands[head]);
            demands[tail] += demands[head];
        }
        simplex
    }

    /// Pivots until no arc lowers the cost.
    pub fn optimize(&mut self) {
        let mut pricing = BlockPricing::new(&self.network.ends);
        while let Some(mut arc) = pricing.next() {
            // The arc that has just reached a breakpoint is the likeliest to enter next.
            while let Some(leaving) = self.pivot(arc) {
                pricing.note_pivot(leaving);
                arc = leaving;
            }
        }
    }

    /// Sends flow round an arc's cycle if that lowers the cost. Returns the leaving arc.
    fn pivot(&mut self, arc: usize) -> Option<usize> {
        let State::NonBasic(breakpoint) = self.states[arc] else { return None };
        let network = self.network;
        let ([tail, head], curve) = (network.ends[arc], &network.curves[arc]);
        let mut cycle = self.tree.path(head, tail);
        let cost = cycle.residual().cost;
        let rises = curve.get(breakpoint).is_some_and(|above| above.unit_cost + cost < 0);
        let segment = match breakpoint.checked_sub(1) {
            _ if rises => breakpoint,
            Some(below) if curve[below].unit_cost + cost > 0 => below,
            _ => return None,
        };
        if !rises {
            cycle.reverse();
        }

        let width = network.breakpoint(arc, segment + 1) - network.breakpoint(arc, segment);
        let amount = cycle.residual().forward.min(width);
        cycle.send(amount);
        if amount == width {
            self.states[arc] = State::NonBasic(segment + usize::from(rises));
            return Some(arc);
        }
        let (leaving, is_full) = cycle.cut_at_bottleneck();
        if let State::Basic(segment) = self.states[leaving] {
            self.states[leaving] = State::NonBasic(segment + usize::from(is_full));
        }
        self.enter(arc, segment, if rises { amount } else { width - amount });
        Some(leaving)
    }

    /// Puts an arc into the tree, with `filled` scaled units in the given segment.
    fn enter(&mut self, arc: usize, segment: usize, filled: u128) {
        let network = self.network;
        let width = network.breakpoint(arc, segment + 1) - network.breakpoint(arc, segment);
        let cost = network.curves[arc][segment].unit_cost;
        let residual = Residual { cost, forward: width - filled, backward: filled };
        self.tree.link(arc, network.ends[arc], residual);
        self.states[arc] = State::Basic(segment);
    }

    pub fn flow(&mut self, arc: usize) -> u64 {
        let scaled = match self.states[arc] {
            State::NonBasic(breakpoint) => self.network.breakpoint(arc, breakpoint),
            State::Basic(segment) => {
                self.network.breakpoint(arc, segment) + self.tree.arc(arc).backward
            }
        };
        ((scaled + SCALE / 2) / SCALE) as u64
    }
}

impl Network {
    /// Where a segment starts, in scaled units.
    fn breakpoint(&self, arc: usize, segment: usize) -> u128 {
        segment.checked_sub(1).map_or(0, |before| u128::from(self.curves[arc][before].end) * SCALE)
    }
}
