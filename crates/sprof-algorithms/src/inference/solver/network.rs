//! A flow network in residual form.

use crate::lists::Lists;

pub(super) type Node = u32;
pub(super) type ArcId = u32;

pub(super) const SOURCE: Node = 0;
pub(super) const SINK: Node = 1;

/// The capacity that stands for "no limit". Larger counts do run into it, as they do in LLVM.
pub(super) const UNBOUNDED: u64 = 1 << 50;

/// A connection to be created. Its capacity is positive.
#[derive(Clone, Copy)]
pub(super) struct Pipe {
    pub tail: Node,
    pub head: Node,
    pub capacity: u64,
    pub cost: u32,
}

/// One direction of a pipe. It holds just what the search reads, so that more of it stays cached.
#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub head: Node,
    pipe_cost: u32,
    /// 1 along the pipe and -1 against it.
    direction: i8,
    /// Whether there is spare capacity.
    pub is_open: bool,
    pub is_unbounded: bool,
}

impl Arc {
    pub fn cost(&self) -> i64 {
        i64::from(self.pipe_cost) * i64::from(self.direction)
    }
}

pub(super) struct Network {
    /// Each node's arcs, forward and reverse ones alike, in the order of their pipes.
    arcs: Lists<Arc>,
    spare: Vec<u64>,
    reverses: Vec<ArcId>,
    /// Each pipe's forward arc and reverse arc.
    arcs_of_pipe: Vec<[ArcId; 2]>,
}

impl Network {
    pub fn new(node_count: usize, pipes: &[Pipe]) -> Self {
        // Half 2p is the forward arc of pipe p, and half 2p + 1 its reverse.
        let tails = pipes.iter().flat_map(|pipe| [pipe.tail as usize, pipe.head as usize]);
        let halves: Lists<u32> = Lists::grouped(node_count, tails.zip(0..));
        let mut arcs_of_pipe = vec![[0; 2]; pipes.len()];
        for (&half, arc) in halves.items().iter().zip(0..) {
            arcs_of_pipe.as_flattened_mut()[half as usize] = arc;
        }
        let mut spare = vec![0; 2 * pipes.len()];
        let mut reverses = vec![0; 2 * pipes.len()];
        for (pipe, &[forward, reverse]) in pipes.iter().zip(&arcs_of_pipe) {
            spare[forward as usize] = pipe.capacity;
            reverses[forward as usize] = reverse;
            reverses[reverse as usize] = forward;
        }
        let arcs = halves.map(|&half| {
            let (pipe, is_forward) = (pipes[half as usize / 2], half % 2 == 0);
            Arc {
                head: if is_forward { pipe.head } else { pipe.tail },
                pipe_cost: pipe.cost,
                direction: if is_forward { 1 } else { -1 },
                is_open: is_forward,
                is_unbounded: is_forward && pipe.capacity == UNBOUNDED,
            }
        });
        Self { arcs, spare, reverses, arcs_of_pipe }
    }

    pub fn node_count(&self) -> usize {
        self.arcs.len()
    }

    pub fn arc_count(&self) -> usize {
        self.spare.len()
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

    pub fn spare(&self, arc: ArcId) -> u64 {
        self.spare[arc as usize]
    }

    /// The flow in a pipe, given by its position among those that the network was made of.
    pub fn flow(&self, pipe: usize) -> u64 {
        let [_, reverse] = self.arcs_of_pipe[pipe];
        self.spare(reverse)
    }

    pub fn send(&mut self, arc: ArcId, amount: u64) {
        let reverse = self.reverses[arc as usize];
        self.set_spare(arc, self.spare(arc) - amount);
        self.set_spare(reverse, self.spare(reverse) + amount);
    }

    fn set_spare(&mut self, arc: ArcId, spare: u64) {
        self.spare[arc as usize] = spare;
        self.arcs.items_mut()[arc as usize].is_open = spare > 0;
    }

    pub fn bottleneck(&self, path: &[ArcId], limit: u64) -> u64 {
        path.iter().map(|&arc| self.spare(arc)).fold(limit, u64::min)
    }

    /// Sends as much along a path as it can take, up to `limit`.
    pub fn fill(&mut self, path: &[ArcId], limit: u64) {
        let amount = self.bottleneck(path, limit);
        path.iter().for_each(|&arc| self.send(arc, amount));
    }
}
