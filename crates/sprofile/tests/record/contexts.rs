//! With `--kind cs`, samples lie under the callers that they had.

use crate::studio::{PROBES, PROFILE, Studio};

/// Each context of `function` without its locations, and its share of the function's counts.
fn shares(studio: &Studio, scene: &str, function: &str) -> Vec<(String, f64)> {
    studio.build("chains", &[PROBES, &["-fomit-frame-pointer"]].concat());
    studio.record(&["--kind", "cs", "./chains", scene]).succeeded();
    let parse = |line: &str| {
        let (context, counts) = line.strip_prefix('[')?.split_once("]:")?;
        let names = Vec::from_iter(context.split(" @ ").filter_map(|it| it.split(':').next()));
        let total: f64 = counts.split(':').next()?.parse().ok()?;
        (names.last() == Some(&function)).then(|| (names.join(" "), total))
    };
    let mut contexts = Vec::from_iter(studio.read(PROFILE).lines().filter_map(parse));
    let sum: f64 = contexts.iter().map(|(_, total)| total).sum();
    contexts.iter_mut().for_each(|(_, total)| *total /= sum);
    contexts
}

#[track_caller]
fn assert_shares(scene: &str, expected: &[(&str, f64)]) {
    let shares = shares(&Studio::new(), scene, "leaf");
    for (context, expected) in expected {
        let share: f64 = shares.iter().filter(|it| it.0 == *context).map(|it| it.1).sum();
        assert!((share - expected).abs() < 0.04, "{context} in {shares:?}");
    }
}

#[test]
fn a_small_callee_and_a_lesser_caller_keep_their_contexts() {
    assert_shares("unequal", &[("main light leaf", 0.2), ("main heavy leaf", 0.8)]);
}

#[test]
fn tail_calls_keep_their_frames() {
    assert_shares("tail", &[("main route even leaf", 1. / 3.), ("main route odd leaf", 2. / 3.)]);
    assert_shares("handover", &[("main hand_over stay leaf", 1.0)]);
}

#[test]
fn a_long_jump_drops_the_frames_that_it_skips() {
    assert_shares("jump", &[("main recover leaf", 1.0)]);
}

#[test]
fn recursion_has_one_context_for_each_call_site() {
    let shares = shares(&Studio::new(), "recursion", "evaluate");
    assert!((16..=18).contains(&shares.len()), "{shares:?}");
}
