use fastrand::Rng;

use super::{Options, infer};
use crate::cfg::{BlockId, Cfg, Terminator, Weights};
use crate::testing::{
    block_weights, cfg_of, extreme_samples, for_seeds, random_cfg, random_samples, reach,
};

pub(super) const DIAMOND: &[&[u32]] = &[&[1, 2], &[3], &[3], &[]];

fn counts(cfg: &Cfg, sampled: &[Option<u64>], options: &Options) -> Vec<u64> {
    block_weights(cfg, &infer(cfg, sampled, options))
}

#[test]
fn consistent_samples_stay() {
    let sampled = [Some(10), Some(3), Some(7), Some(10)];
    assert_eq!(counts(&cfg_of(DIAMOND), &sampled, &Options::default()), [10, 3, 7, 10]);
}

#[test]
fn a_single_block_keeps_its_sample() {
    assert_eq!(counts(&cfg_of(&[&[]]), &[Some(u64::MAX)], &Options::default()), [u64::MAX]);
}

#[test]
fn blocks_off_all_paths_from_entry_to_exit_lose_their_samples() {
    let cfg = cfg_of(&[&[1, 3], &[1], &[3], &[]]);
    assert_eq!(counts(&cfg, &[Some(5); 4], &Options::default()), [5, 0, 0, 5]);
    assert_eq!(counts(&cfg_of(&[&[1], &[1]]), &[Some(5); 2], &Options::default()), [0, 0]);
}

#[test]
fn unknown_arms_share_the_flow_if_either_stage_asks_for_it() {
    let (cfg, sampled) = (cfg_of(DIAMOND), [Some(10), None, None, Some(10)]);
    let with = |even_flow_distribution, rebalance_unknown| {
        let options = Options { even_flow_distribution, rebalance_unknown, ..Options::default() };
        counts(&cfg, &sampled, &options)
    };
    assert_eq!(with(true, false), [10, 5, 5, 10]);
    assert_eq!(with(false, true), [10, 5, 5, 10]);
    assert_eq!(with(false, false), [10, 10, 0, 10]);
}

#[test]
fn rebalancing_rounds_shares_up() {
    let cfg = cfg_of(&[&[1, 2, 3, 4], &[5], &[5], &[5], &[5], &[]]);
    let sampled = [Some(5), None, None, None, None, Some(5)];
    assert_eq!(counts(&cfg, &sampled, &Options::default()), [5, 2, 2, 1, 0, 5]);
}

#[test]
fn flow_avoids_unwinding_and_unreachable() {
    for (branch, end) in
        [(Terminator::Invoke, Terminator::Other), (Terminator::Other, Terminator::Unreachable)]
    {
        let mut cfg = Cfg::default();
        cfg.push_block(branch, [BlockId(1), BlockId(2)]);
        cfg.push_block(Terminator::Other, []);
        cfg.push_block(end, []);
        assert_eq!(counts(&cfg, &[Some(10), None, Some(4)], &Options::default()), [10, 10, 0]);
    }
}

#[test]
fn an_island_is_joined_by_one_unit() {
    let cfg = cfg_of(&[&[1, 3], &[2], &[1, 3], &[]]);
    let sampled = [None, Some(100), Some(100), Some(0)];
    let apart = Options { join_islands: false, ..Options::default() };
    assert_eq!(counts(&cfg, &sampled, &apart), [0, 100, 100, 0]);
    assert_eq!(counts(&cfg, &sampled, &Options::default()), [1, 101, 101, 1]);
}

pub(super) fn random_options(rng: &mut Rng) -> Options {
    let stages = Options {
        even_flow_distribution: rng.bool(),
        rebalance_unknown: rng.bool(),
        join_islands: rng.bool(),
        ..Options::default()
    };
    if rng.bool() {
        return stages;
    }
    let mut cost = || [0, 1, 7, 1 << 30, u32::MAX][rng.usize(..5)];
    Options {
        cost_block_inc: cost(),
        cost_block_dec: cost(),
        cost_entry_inc: cost(),
        cost_entry_dec: cost(),
        cost_zero_inc: cost(),
        cost_unknown_inc: cost(),
        ..stages
    }
}

pub(super) fn assert_conserved(cfg: &Cfg, weights: &Weights) {
    let (mut inflow, mut outflow) = (vec![0; cfg.len()], vec![0; cfg.len()]);
    for block in cfg.blocks() {
        let targets = cfg.successors(block);
        for (slot, &weight) in weights.slots(cfg, block).iter().enumerate() {
            if !targets[..slot].contains(&targets[slot]) {
                outflow[block.index()] += u128::from(weight);
                inflow[targets[slot].index()] += u128::from(weight);
            }
        }
    }
    for block in cfg.blocks() {
        let weight = u128::from(weights.block(block));
        assert!(block == BlockId::ENTRY || inflow[block.index()] == weight, "into {block:?}");
        let is_exit = cfg.successors(block).is_empty();
        assert!(is_exit || outflow[block.index()] == weight, "out of {block:?}");
    }
}

#[test]
fn flow_is_conserved() {
    for_seeds(2000, |rng| {
        let cfg = random_cfg(rng, 40);
        let sampled = random_samples(rng, &cfg);
        assert_conserved(&cfg, &infer(&cfg, &sampled, &random_options(rng)));
    });
}

#[test]
fn flow_is_conserved_among_extreme_counts() {
    for_seeds(20, |rng| {
        let cfg = random_cfg(rng, 8);
        let sampled = extreme_samples(rng, &cfg);
        assert_conserved(&cfg, &infer(&cfg, &sampled, &random_options(rng)));
    });
}

#[test]
fn hot_blocks_are_connected_to_the_entry() {
    for_seeds(2000, |rng| {
        let cfg = random_cfg(rng, 40);
        let sampled = random_samples(rng, &cfg);
        let options = Options { join_islands: true, ..random_options(rng) };
        assert_connected(&cfg, &infer(&cfg, &sampled, &options));
    });
}

pub(super) fn assert_connected(cfg: &Cfg, weights: &Weights) {
    let joined = reach(cfg, BlockId::ENTRY, |block, slot| weights.slots(cfg, block)[slot] > 0);
    for block in cfg.blocks().filter(|&block| weights.block(block) > 0) {
        assert!(joined.contains(&block), "{block:?} is on an island");
    }
}
