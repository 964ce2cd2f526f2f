//! A flow network in residual form.

use crate::lists::Lists;

pub(super) type Node = u32;
pub(super) type ArcId = u32;

pub(super) const SOURCE: Node = 0;
pub(super) const SINK: Node = 1;

/// The capacity that stands for "no limit". As in LLVM, larger counts are limited by it.
pub(super) const UNBOUNDED: u64 = 1 << 50;

/// An edge of the network, which becomes a forward and a reverse arc. Its capacity is positive.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub tail: Node,
    pub head: Node,
    pub capacity: u64,
    pub cost: u32,
}

/// One direction of an edge. It holds only what the search reads, so that more stays cached.
#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub head: Node,
    edge_cost: u32,
    /// 1 along the edge and -1 against it.
    direction: i8,
    /// Whether there is residual capacity.
    pub is_open: bool,
    pub is_unbounded: bool,
}

impl Arc {
    pub fn cost(&self) -> i64 {
        i64::from(self.edge_cost) * i64::from(self.direction)
    }
}

pub(super) struct Network {
    /// Each node's arcs, forward and reverse ones alike, in the order of their edges.
    arcs: Lists<Arc>,
    residual: Vec<u64>,
    reverses: Vec<ArcId>,
    /// Each edge's forward arc and reverse arc.
    arcs_of_edge: Vec<[ArcId; 2]>,
}

impl Network {
    pub fn new(node_count: usize, edges: &[Edge]) -> Self {
        // Half 2p is the forward arc of edge p, and half 2p + 1 its reverse.
        let tails = edges.iter().flat_map(|edge| [edge.tail as usize, edge.head as usize]);
        let halves: Lists<u32> = Lists::grouped(node_count, tails.zip(0..));
        let mut arcs_of_edge = vec![[0; 2]; edges.len()];
        for (&half, arc) in halves.items().iter().zip(0..) {
            arcs_of_edge.as_flattened_mut()[half as usize] = arc;
        }
        let mut residual = vec![0; 2 * edges.len()];
        let mut reverses = vec![0; 2 * edges.len()];
        for (edge, &[forward, reverse]) in edges.iter().zip(&arcs_of_edge) {
            residual[forward as usize] = edge.capacity;
            reverses[forward as usize] = reverse;
            reverses[reverse as usize] = forward;
        }
        let arcs = halves.map(|&half| {
            let (edge, is_forward) = (edges[half as usize / 2], half % 2 == 0);
            Arc {
                head: if is_forward { edge.head } else { edge.tail },
                edge_cost: edge.cost,
                direction: if is_forward { 1 } else { -1 },
                is_open: is_forward,
                is_unbounded: is_forward && edge.capacity == UNBOUNDED,
            }
        });
        Self { arcs, residual, reverses, arcs_of_edge }
    }

    pub fn node_count(&self) -> usize {
        self.arcs.len()
    }

    pub fn arc_count(&self) -> usize {
        self.residual.len()
    }

    pub fn arcs_from(&self, node: Node) -> impl Iterator<Item = (ArcId, &Arc)> {
        let first = self.arcs.range(node as usize).start as ArcId;
        (first..).zip(&self.arcs[node as usize])
    }

    pub fn arc(&self, arc: ArcId) -> &Arc {
        &self.arcs.items()[arc as usize]
    }

    pub fn tail(&self, arc: ArcId) -> Node {
        self.arc(self.reverses[arc as usize]).head
    }

    pub fn residual(&self, arc: ArcId) -> u64 {
        self.residual[arc as usize]
    }

    /// The flow in an edge, given by its position among those that the network was made of.
    pub fn flow(&self, edge: usize) -> u64 {
        let [_, reverse] = self.arcs_of_edge[edge];
        self.residual(reverse)
    }

    pub fn send(&mut self, arc: ArcId, amount: u64) {
        let reverse = self.reverses[arc as usize];
        self.set_residual(arc, self.residual(arc) - amount);
        self.set_residual(reverse, self.residual(reverse) + amount);
    }

    fn set_residual(&mut self, arc: ArcId, residual: u64) {
        self.residual[arc as usize] = residual;
        self.arcs.items_mut()[arc as usize].is_open = residual > 0;
    }

    pub fn bottleneck(&self, path: &[ArcId], limit: u64) -> u64 {
        path.iter().map(|&arc| self.residual(arc)).fold(limit, u64::min)
    }

    /// Sends as much along a path as it can take, up to `limit`.
    pub fn saturate(&mut self, path: &[ArcId], limit: u64) {
        let amount = self.bottleneck(path, limit);
        path.iter().for_each(|&arc| self.send(arc, amount));
    }
}
