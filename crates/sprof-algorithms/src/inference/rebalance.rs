//! Evens out the flow through unsampled subgraphs, where the solver's split is arbitrary.

use super::function::{FlowFunction, Jump, total_count};

/// Splits flow evenly at each branch of each acyclic unsampled subgraph that starts at a sampled
/// block and ends at one other, or at exits.
pub(super) fn rebalance_unknown_subgraphs(function: &mut FlowFunction) {
    let mut subgraph = Subgraph::default();
    for root in 0..function.blocks.len() {
        let is_root = function.blocks[root].sample.is_some()
            && function.blocks[root].count > 0
            && function.jumps_from(root).iter().any(|jump| !has_known_target(function, jump));
        if is_root && subgraph.explore(function, root) && subgraph.sort(function) {
            subgraph.spread(function);
        }
    }
}

fn has_known_target(function: &FlowFunction, jump: &Jump) -> bool {
    function.blocks[jump.target].sample.is_some()
}

/// The sampled blocks at the two ends of a subgraph.
#[derive(Clone, Copy, Default)]
struct Bounds {
    root: usize,
    destination: Option<usize>,
}

impl Bounds {
    /// Whether a jump gets a share of its block's flow.
    fn is_live(self, function: &FlowFunction, jump: &Jump) -> bool {
        if jump.unlikely && jump.count == 0 {
            return false;
        }
        !has_known_target(function, jump)
            || self.destination == Some(jump.target)
            || (jump.source != self.root && function.blocks[jump.target].count > 0)
    }

    fn live_jumps(self, function: &FlowFunction, block: usize) -> impl Iterator<Item = &Jump> {
        function.jumps_from(block).iter().filter(move |jump| self.is_live(function, jump))
    }
}

/// One subgraph at a time. Its buffers are kept, so that each costs no more than its own size.
#[derive(Default)]
struct Subgraph {
    bounds: Bounds,
    /// The root and the unsampled blocks, as they were found.
    members: Vec<usize>,
    /// The same in topological order.
    sorted: Vec<usize>,
    /// For each block of the function, its live jumps from members that are not sorted yet.
    in_degrees: Vec<u32>,
}

impl Subgraph {
    /// Collects the subgraph below `root`. Returns whether all its flow can go to the same end.
    fn explore(&mut self, function: &FlowFunction, root: usize) -> bool {
        self.in_degrees.resize(function.blocks.len(), 0);
        self.members.drain(..).for_each(|member| self.in_degrees[member] = 0);
        self.members.push(root);
        let open_ended = Bounds { root, destination: None };
        self.bounds = open_ended;
        let (mut explored, mut has_exit) = (0, false);
        while let Some(&block) = self.members.get(explored) {
            explored += 1;
            if function.is_exit(block) {
                has_exit = true;
            } else if open_ended.live_jumps(function, block).next().is_none() {
                return false;
            }
            for jump in open_ended.live_jumps(function, block) {
                let target = jump.target;
                if !has_known_target(function, jump) {
                    if self.in_degrees[target] == 0 {
                        self.members.push(target);
                    }
                    self.in_degrees[target] += 1;
                } else if target == root || *self.bounds.destination.get_or_insert(target) != target
                {
                    return false;
                }
            }
        }
        !(has_exit && self.bounds.destination.is_some())
    }

    /// Sorts the members topologically. Returns false if they form a cycle.
    fn sort(&mut self, function: &FlowFunction) -> bool {
        self.sorted.clear();
        self.sorted.push(self.bounds.root);
        let mut released = 0;
        while let Some(&block) = self.sorted.get(released) {
            released += 1;
            for jump in self.bounds.live_jumps(function, block) {
                if !has_known_target(function, jump) {
                    self.in_degrees[jump.target] -= 1;
                    if self.in_degrees[jump.target] == 0 {
                        self.sorted.push(jump.target);
                    }
                }
            }
        }
        self.sorted.len() == self.members.len()
    }

    fn spread(&self, function: &mut FlowFunction) {
        let root = self.bounds.root;
        self.split(function, root, total_count(self.bounds.live_jumps(function, root)));
        for &block in &self.sorted[1..] {
            let inflow = function.inflow(block);
            function.blocks[block].count = inflow;
            self.split(function, block, inflow);
        }
    }

    /// Shares are rounded up, so the last jumps may get much less than the first.
    fn split(&self, function: &mut FlowFunction, block: usize, mut amount: u64) {
        let ways = self.bounds.live_jumps(function, block).count() as u64;
        let share = amount.div_ceil(ways.max(1));
        for jump in function.blocks[block].jumps.clone() {
            if self.bounds.is_live(function, &function.jumps[jump]) {
                function.jumps[jump].count = share.min(amount);
                amount -= function.jumps[jump].count;
            }
        }
    }
}
