use fastrand::Rng;

use super::{Evidence, fit};
use crate::cfg::{BlockId, Cfg, Edges, Weights};
use crate::inference::function::{ENTRY, FlowFunction};
use crate::inference::options::UNLIKELY_COST;
use crate::inference::tests::{DIAMOND, assert_connected, assert_conserved, random_options};
use crate::inference::{Options, infer};
use crate::testing::{
    block_weights, cfg_of, extreme_samples, for_seeds, random_cfg, random_samples,
};

fn plain(sampled: &[Option<u64>]) -> Evidence<'_> {
    Evidence { sampled, expected: None, is_noisy: false }
}

fn counts(successors: &[&[u32]], evidence: Evidence) -> Vec<u64> {
    let cfg = cfg_of(successors);
    block_weights(&cfg, &fit(&cfg, evidence, &Options::default()))
}

fn random_expectations(rng: &mut Rng, cfg: &Cfg) -> Option<Vec<u32>> {
    let slots = cfg.blocks().flat_map(|block| cfg.successors(block));
    rng.bool().then(|| slots.map(|_| [0, 1, 2000, u32::MAX][rng.usize(..4)]).collect())
}

#[test]
fn consistent_samples_stay_whatever_is_expected() {
    let sampled = [Some(10), Some(3), Some(7), Some(10)];
    for is_noisy in [false, true] {
        let evidence = Evidence { sampled: &sampled, expected: Some(&[2000, 1, 1, 1]), is_noisy };
        assert_eq!(counts(DIAMOND, evidence), [10, 3, 7, 10]);
    }
}

#[test]
fn unknown_arms_share_evenly_or_as_expected() {
    let sampled = [Some(100), None, None, Some(100)];
    assert_eq!(counts(DIAMOND, plain(&sampled)), [100, 50, 50, 100]);
    let evidence = Evidence { expected: Some(&[1, 9, 1, 1]), ..plain(&sampled) };
    assert_eq!(counts(DIAMOND, evidence), [100, 10, 90, 100]);
}

#[test]
fn a_surplus_keeps_the_ratio_of_the_arms() {
    let sampled = [Some(100), Some(20), Some(60), Some(100)];
    assert_eq!(counts(DIAMOND, plain(&sampled)), [100, 25, 75, 100]);
}

#[test]
fn noisy_samples_meet_in_between() {
    let chain: &[&[u32]] = &[&[1], &[2], &[3], &[]];
    let sampled = [None, Some(100), Some(144), None];
    assert_eq!(counts(chain, plain(&sampled)), [144; 4]);
    assert_eq!(counts(chain, Evidence { is_noisy: true, ..plain(&sampled) }), [122; 4]);
}

#[test]
fn a_single_hit_is_not_taken_for_noise() {
    let sampled = [None, Some(1), Some(0), None];
    let evidence = Evidence { is_noisy: true, ..plain(&sampled) };
    assert_eq!(counts(&[&[1], &[2], &[3], &[]], evidence), [1; 4]);
}

#[test]
fn islands_on_one_route_are_joined_by_one_unit() {
    let loops: &[&[u32]] = &[&[1], &[1, 2], &[3], &[3, 4], &[]];
    let sampled = [None, Some(100), Some(0), Some(50), Some(0)];
    assert_eq!(counts(loops, plain(&sampled)), [1, 101, 1, 51, 1]);
}

fn cost(cfg: &Cfg, function: &FlowFunction, weights: &Weights, options: &Options) -> u128 {
    let mut cost = 0;
    for (index, block) in function.blocks.iter().enumerate() {
        let (target, above, below) = options.block_costs(index == ENTRY, block.sample);
        let count = weights.block(block.original);
        cost += u128::from(count.abs_diff(target))
            * u128::from(if count > target { above } else { below });
    }
    for jump in function.jumps.iter().filter(|jump| jump.unlikely) {
        let [source, target]: [BlockId; 2] =
            [jump.source, jump.target].map(|block| function.blocks[block].original);
        let slot = cfg.successors(source).iter().position(|&slot| slot == target).unwrap();
        cost += u128::from(weights.slots(cfg, source)[slot]) * u128::from(UNLIKELY_COST);
    }
    cost
}

#[test]
fn the_cost_is_that_of_the_exact_solver() {
    for_seeds(1000, |rng| {
        let cfg = random_cfg(rng, 40);
        let (sampled, expected) = (random_samples(rng, &cfg), random_expectations(rng, &cfg));
        let options =
            Options { join_islands: false, rebalance_unknown: false, ..random_options(rng) };
        let function = FlowFunction::new(&cfg, &Edges::new(&cfg), &sampled);
        let cost = |weights| cost(&cfg, &function, &weights, &options);
        let ours = cost(fit(
            &cfg,
            Evidence { expected: expected.as_deref(), ..plain(&sampled) },
            &options,
        ));
        let exact = cost(infer(&cfg, &sampled, &options));
        // The exact solver misreads its own flow on a self-loop, as LLVM does.
        let has_self_loop = function.jumps.iter().any(|jump| jump.source == jump.target);
        assert!(ours == exact || (has_self_loop && ours < exact), "{ours} against {exact}");
    });
}

#[test]
fn flow_is_conserved_and_connected() {
    for_seeds(1000, |rng| {
        let cfg = random_cfg(rng, 40);
        let sampled = [random_samples, extreme_samples][rng.usize(..2)](rng, &cfg);
        let expected = random_expectations(rng, &cfg);
        let evidence =
            Evidence { sampled: &sampled, expected: expected.as_deref(), is_noisy: rng.bool() };
        let weights = fit(&cfg, evidence, &Options { join_islands: true, ..random_options(rng) });
        assert_conserved(&cfg, &weights);
        assert_connected(&cfg, &weights);
    });
}
