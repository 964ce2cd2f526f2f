//! Inputs for the tests of several modules.

use fastrand::Rng;

use crate::cfg::{BlockId, Cfg, Terminator, Weights};

/// Runs a check on the seeds below `count`, and names the one that it fails on.
pub fn for_seeds(count: u64, check: impl Fn(&mut Rng)) {
    struct Report(u64);
    impl Drop for Report {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("failed on seed {}", self.0);
            }
        }
    }
    for seed in 0..count {
        let _report = Report(seed);
        check(&mut Rng::with_seed(seed));
    }
}

pub fn cfg_of(successors: &[&[u32]]) -> Cfg {
    let mut cfg = Cfg::default();
    for targets in successors {
        cfg.push_block(Terminator::Other, targets.iter().copied().map(BlockId));
    }
    cfg
}

pub fn block_weights(cfg: &Cfg, weights: &Weights) -> Vec<u64> {
    cfg.blocks().map(|block| weights.block(block)).collect()
}

/// A graph with loops of all kinds, repeated targets, and dead and endless parts.
pub fn random_cfg(rng: &mut Rng, max_blocks: u32) -> Cfg {
    let count = rng.u32(1..=max_blocks);
    let mut cfg = Cfg::default();
    for block in 0..count {
        let degree =
            if block + 1 == count { 0 } else { [0, 1, 1, 1, 1, 2, 2, 2, 2, 4][rng.usize(..10)] };
        let terminator = match (degree, rng.u8(..4)) {
            (0, 0) => Terminator::Unreachable,
            (2, 0) => Terminator::Invoke,
            _ => Terminator::Other,
        };
        let target = |_| match rng.u8(..4) {
            0 => BlockId(rng.u32(1..count)),
            _ => BlockId((block + rng.u32(1..=3)).min(count - 1)),
        };
        cfg.push_block(terminator, (0..degree).map(target));
    }
    cfg
}

/// Samples that do not add up, with gaps and zeros.
pub fn random_samples(rng: &mut Rng, cfg: &Cfg) -> Vec<Option<u64>> {
    let (largest, gaps) = ([2, 20, 10_000][rng.usize(..3)], rng.u8(..8));
    let sample = |_| match rng.u8(..10) {
        9 => Some(0),
        roll if roll < gaps => None,
        _ => Some(rng.u64(..=largest)),
    };
    cfg.blocks().map(sample).collect()
}

/// Samples around each limit of the arithmetic.
pub fn extreme_samples(rng: &mut Rng, cfg: &Cfg) -> Vec<Option<u64>> {
    const COUNTS: [u64; 7] = [0, 1, 1 << 50, (1 << 52) + 1, (1 << 63) - 1, 1 << 63, u64::MAX];
    cfg.blocks().map(|_| COUNTS.get(rng.usize(..=COUNTS.len())).copied()).collect()
}

/// The blocks that can be reached from `start`, itself included, over the slots that pass.
pub fn reach(cfg: &Cfg, start: BlockId, passes: impl Fn(BlockId, usize) -> bool) -> Vec<BlockId> {
    let mut reached = vec![start];
    let mut next = 0;
    while let Some(&block) = reached.get(next) {
        next += 1;
        for (slot, &target) in cfg.successors(block).iter().enumerate() {
            if passes(block, slot) && !reached.contains(&target) {
                reached.push(target);
            }
        }
    }
    reached
}
