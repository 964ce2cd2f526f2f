use fastrand::Rng;

use super::{Structure, classes, initial_weights, propagate};
use crate::cfg::{BlockId, Cfg};
use crate::testing::{
    block_weights, cfg_of, extreme_samples, for_seeds, random_cfg, random_samples, reach,
};

/// Dominance, straight from its definition.
struct Dominance {
    /// For each block, the others that dominate it.
    dominators: Vec<Vec<BlockId>>,
    post_dominators: Vec<Vec<BlockId>>,
}

impl Dominance {
    fn new(cfg: &Cfg) -> Self {
        let avoiding = |start, avoided| reach(cfg, start, |block, _| block != avoided);
        let nothing = BlockId(u32::MAX);
        // Endless loops get a virtual way out, as in LLVM.
        let mut exits: Vec<_> = cfg.blocks().filter(|&b| cfg.successors(b).is_empty()).collect();
        for block in cfg.blocks().rev() {
            if !avoiding(block, nothing).iter().any(|other| exits.contains(other)) {
                exits.push(block);
            }
        }
        let is_entered = |b, avoided| avoiding(BlockId::ENTRY, avoided).contains(&b);
        let dominates = |a, b| is_entered(b, nothing) && !is_entered(b, a);
        let post_dominates = |a, b| avoiding(b, a).iter().all(|c| *c == a || !exits.contains(c));
        let table = |holds: &dyn Fn(BlockId, BlockId) -> bool| {
            let row = |b| cfg.blocks().filter(|&a| a != b && holds(a, b)).collect();
            cfg.blocks().map(row).collect()
        };
        Self { dominators: table(&dominates), post_dominators: table(&post_dominates) }
    }

    fn structure(&self, loop_header: Vec<Option<BlockId>>) -> Structure {
        let nearest = |table: &[Vec<BlockId>]| {
            let depth = |block: &BlockId| table[block.index()].len();
            table.iter().map(|row| row.iter().copied().max_by_key(depth)).collect()
        };
        Structure {
            immediate_dominator: nearest(&self.dominators),
            immediate_post_dominator: nearest(&self.post_dominators),
            loop_header,
        }
    }
}

/// Classes only ask whether two blocks have the same header, so any labels will do.
fn random_headers(rng: &mut Rng, cfg: &Cfg) -> Vec<Option<BlockId>> {
    let last = cfg.blocks().next_back();
    cfg.blocks().map(|_| last.filter(|_| rng.u8(..4) == 0)).collect()
}

/// The weights of the blocks, and those of all slots.
fn run(
    successors: &[&[u32]],
    loops: &[(usize, u32)],
    sampled: &[Option<u64>],
    entry_weight: u64,
    max_sweeps: u32,
) -> (Vec<u64>, Vec<u64>) {
    let cfg = cfg_of(successors);
    let mut headers = vec![None; cfg.len()];
    loops.iter().for_each(|&(block, header)| headers[block] = Some(BlockId(header)));
    let structure = Dominance::new(&cfg).structure(headers);
    let weights = propagate(&cfg, &structure, sampled, entry_weight, max_sweeps);
    let slots = cfg.blocks().flat_map(|block| weights.slots(&cfg, block)).copied().collect();
    (block_weights(&cfg, &weights), slots)
}

const DIAMOND: &[&[u32]] = &[&[1, 2], &[3], &[3], &[]];

#[test]
fn an_unsampled_arm_gets_the_rest() {
    let weights = run(DIAMOND, &[], &[Some(7), Some(30), None, None], 100, 100);
    assert_eq!(weights, (vec![100, 30, 70, 100], vec![30, 70, 30, 70]));
}

#[test]
fn without_sweeps_only_classes_are_filled_in() {
    let weights = run(DIAMOND, &[], &[Some(7), Some(30), None, None], 100, 0);
    assert_eq!(weights, (vec![100, 30, 0, 100], vec![0; 4]));
}

#[test]
fn slots_with_one_target_each_get_the_whole_edge() {
    let (_, slots) = run(&[&[1, 2, 1], &[], &[]], &[], &[Some(1), Some(8), Some(2)], 10, 100);
    assert_eq!(slots, [8, 2, 8]);
}

#[test]
fn a_header_weighs_as_much_as_its_heaviest_block() {
    let looping: &[&[u32]] = &[&[1], &[2, 3], &[1], &[]];
    let sampled = [Some(10), Some(5), Some(90), None];
    assert_eq!(run(looping, &[(1, 1), (2, 1)], &sampled, 10, 100).0, [10, 90, 90, 10]);
}

#[test]
fn a_self_edge_takes_what_the_entry_leaves() {
    let weights = run(&[&[1], &[1, 2], &[]], &[(1, 1)], &[Some(1), Some(50), None], 10, 100);
    assert_eq!(weights, (vec![10, 50, 10], vec![10, 40, 10]));
}

#[test]
fn classes_match_claiming_in_layout_order() {
    for_seeds(500, |rng| {
        let cfg = random_cfg(rng, 14);
        let sampled = random_samples(rng, &cfg);
        let dominance = Dominance::new(&cfg);
        let headers = random_headers(rng, &cfg);

        let mut leaders = vec![None; cfg.len()];
        let mut samples = sampled.clone();
        for a in cfg.blocks() {
            if leaders[a.index()].is_some() {
                continue;
            }
            leaders[a.index()] = Some(a);
            for &b in &dominance.post_dominators[a.index()] {
                if dominance.dominators[b.index()].contains(&a)
                    && headers[a.index()] == headers[b.index()]
                {
                    leaders[b.index()] = Some(a);
                    samples[a.index()] = samples[a.index()].max(samples[b.index()]);
                }
            }
        }
        let leaders: Vec<_> = leaders.into_iter().flatten().collect();
        assert_eq!(classes::leaders(&cfg, &dominance.structure(headers)), leaders);

        let entry_weight = samples[0].unwrap_or(0);
        let initial = initial_weights(&Structure::default(), &leaders, &sampled, entry_weight);
        for (block, leader) in initial.iter().zip(leaders) {
            assert_eq!(block.known.then_some(block.weight), samples[leader.index()]);
        }
    });
}

#[test]
fn a_sampled_entry_keeps_its_weight_among_extreme_counts() {
    for_seeds(300, |rng| {
        let cfg = random_cfg(rng, 12);
        let mut sampled = extreme_samples(rng, &cfg);
        sampled[0] = Some(1);
        let structure = Dominance::new(&cfg).structure(vec![None; cfg.len()]);
        let weights = propagate(&cfg, &structure, &sampled, u64::MAX, 100);
        assert_eq!(weights.block(BlockId::ENTRY), u64::MAX);
    });
}
