//! A round of even distribution: flow is sent over many cheapest paths at once, split evenly
//! wherever they part.

use super::corridor::{Corridor, Lane};
use super::network::{ArcId, Network, Node, SINK, SOURCE};
use crate::lists::Lists;

/// How often the exploration may enter a node in one round.
const MAX_ENTRIES: u32 = 10;

/// A node's state in the exploration. Below `MAX_ENTRIES`, the number of its entries so far.
const CLOSED: u32 = MAX_ENTRIES;
const ACCEPTED: u32 = MAX_ENTRIES + 1;

struct Frame {
    node: Node,
    next: u32,
    end: u32,
    entries: u32,
    leads_to_sink: bool,
}

#[derive(Clone, Copy)]
struct Branch {
    arc: ArcId,
    head: u32,
}

#[derive(Default)]
pub(super) struct Round {
    states: Vec<u32>,
    path: Vec<Frame>,
    branches: Lists<Branch>,
    shares: Vec<f64>,
    held: Vec<u64>,
    sent: Vec<u64>,
}

impl Round {
    pub fn run(&mut self, network: &mut Network, corridor: &Corridor, min_spare: u64) -> bool {
        self.explore(network, &corridor.lanes, min_spare);
        if self.branches.len() == 0 {
            return false;
        }
        let amount = self.amount(network);
        if amount == 0 {
            return false;
        }
        self.split(network, amount);
        self.commit(network)
    }

    fn explore(&mut self, network: &Network, lanes: &Lists<Lane>, min_spare: u64) {
        self.states.clear();
        self.states.resize(lanes.len(), 0);
        self.branches.clear();
        let states = &mut self.states[..];
        let frame_of = |node: Node, entries| {
            let range = lanes.range(node as usize);
            Frame {
                node,
                next: range.start as u32,
                end: range.end as u32,
                entries,
                leads_to_sink: node == SINK,
            }
        };
        let mut frame = frame_of(SOURCE, 1);
        states[SOURCE as usize] = CLOSED;
        loop {
            if frame.next < frame.end {
                let lane = lanes.items()[frame.next as usize];
                frame.next += 1;
                if network.spare(lane.arc) < min_spare {
                    continue;
                }
                let state = &mut states[lane.head as usize];
                if *state < MAX_ENTRIES {
                    let entries = std::mem::replace(state, CLOSED) + 1;
                    self.path.push(std::mem::replace(&mut frame, frame_of(lane.head, entries)));
                } else {
                    frame.leads_to_sink |= *state >= ACCEPTED;
                }
                continue;
            }
            let accepted = frame.leads_to_sink;
            if accepted {
                let position = self.branches.len() as u32;
                self.branches.push(lanes[frame.node as usize].iter().filter_map(|lane| {
                    let head = states[lane.head as usize].checked_sub(ACCEPTED)?;
                    (network.spare(lane.arc) >= min_spare).then_some(Branch { arc: lane.arc, head })
                }));
                states[frame.node as usize] = ACCEPTED + position;
            } else {
                states[frame.node as usize] = frame.entries;
            }
            let Some(parent) = self.path.pop() else { return };
            frame = parent;
            frame.leads_to_sink |= accepted;
        }
    }

    fn amount(&mut self, network: &Network) -> u64 {
        let count = self.branches.len();
        self.shares.clear();
        self.shares.resize(count, 0.0);
        self.shares[count - 1] = 1.0;
        let mut least = f64::INFINITY;
        for node in (1..count).rev() {
            let branches = &self.branches[node];
            let share = self.shares[node] / branches.len() as f64;
            for branch in branches {
                self.shares[branch.head as usize] += share;
                if !network.is_unbounded(branch.arc) {
                    least = least.min(network.spare(branch.arc) as f64 / share);
                }
            }
        }
        (least as u64).min(network.step_limit)
    }

    fn split(&mut self, network: &Network, amount: u64) {
        let count = self.branches.len();
        self.held.clear();
        self.held.resize(count, 0);
        self.held[count - 1] = amount;
        self.sent.resize(self.branches.items().len(), 0);
        for node in (1..count).rev() {
            let branches = &self.branches[node];
            let mut held = self.held[node];
            let offer = held.div_ceil(branches.len() as u64);
            for (branch, sent) in branches.iter().zip(&mut self.sent[self.branches.range(node)]) {
                *sent = offer.min(held).min(network.spare(branch.arc));
                held -= *sent;
                self.held[branch.head as usize] += *sent;
            }
            self.held[node] = held;
        }
        self.held[0] = 0;
    }

    fn commit(&mut self, network: &mut Network) -> bool {
        let mut filled = false;
        for node in 1..self.branches.len() {
            for (branch, &sent) in
                self.branches[node].iter().zip(&self.sent[self.branches.range(node)])
            {
                let returned = sent.min(self.held[branch.head as usize]);
                self.held[branch.head as usize] -= returned;
                self.held[node] += returned;
                network.send(branch.arc, sent - returned);
                filled |= sent > returned && network.spare(branch.arc) == 0;
            }
        }
        filled
    }
}
