use super::*;

const OUTSIDE: BlockId = BlockId(0);
const OUTER: BlockId = BlockId(1);
const INNER: BlockId = BlockId(2);

/// A loop of 1,000 turns, and in it one that takes two turns each time that it is entered.
fn nest(entries: f64) -> LoopForest {
    let outer = Loop { parent: None, entries: 1.0, turns: 1000.0 };
    let inner = Loop { parent: Some(LoopId(0)), entries, turns: 2.0 * entries };
    LoopForest { loops: vec![outer, inner], of_block: vec![None, Some(LoopId(0)), Some(LoopId(1))] }
}

/// The new weights, in 64ths.
fn stretched(factors: [f64; 2], block: BlockId, edges: &[(BlockId, u32)]) -> Option<Vec<u32>> {
    let (successors, weights): (Vec<_>, Vec<_>) = edges.iter().copied().unzip();
    let branch = Branch { block, successors: &successors, weights: &weights };
    let weights = nest(1.0).stretch(&Stretches(factors.into()), branch)?;
    Some(weights.iter().map(|it| it >> 24).collect())
}

#[test]
fn an_exit_gets_rarer_and_the_edges_that_stay_keep_their_ratio() {
    let edges = [(OUTER, 10), (INNER, 30), (OUTSIDE, 40)];
    assert_eq!(stretched([4.0, 9.0], OUTER, &edges).unwrap(), [14, 42, 8]);
    assert_eq!(stretched([1.0, 9.0], OUTER, &edges), None);
    assert_eq!(stretched([4.0, 9.0], OUTER, &edges[..2]), None);
}

#[test]
fn an_exit_from_two_loops_gets_both_stretches() {
    let edges = [(INNER, 2), (OUTER, 1), (OUTSIDE, 1)];
    assert_eq!(stretched([4.0, 2.0], INNER, &edges).unwrap(), [54, 8, 2]);
}

#[test]
fn a_hedged_loop_gets_32_turns_but_never_becomes_hotter_than_its_surroundings() {
    assert_eq!(hedge::stretches(&nest(3.0)).0, [1.0, 16.0]);
    assert_eq!(hedge::stretches(&nest(200.0)).0, [1.0, 2.5]);
    assert!(hedge::stretches(&nest(700.0)).change_nothing());
}

#[test]
fn hedged_loops_share_the_turns_of_their_parent() {
    let mut forest = nest(100.0);
    forest.loops.extend([forest.loops[1]; 4]);
    assert_eq!(hedge::stretches(&forest).0, [1.0, 2.0, 2.0, 2.0, 2.0, 2.0]);
}

#[test]
fn an_unsampled_arm_is_raised_but_not_the_exit_of_a_loop() {
    let (successors, weights) = (&[OUTER, INNER, OUTSIDE], &[2_000_000, 1, 1]);
    let raised = hedge::raise_rare_arms(&nest(3.0), Branch { block: OUTER, successors, weights });
    assert_eq!(raised, [2_000_000, 1000, 1]);
}

#[test]
fn the_unsampled_arms_of_a_large_switch_stay_rare_together() {
    let weights = &[vec![3_200_000], vec![0; 999]].concat();
    let branch = Branch { block: OUTER, successors: &[OUTER; 1000], weights };
    assert_eq!(hedge::raise_rare_arms(&nest(3.0), branch)[1..].iter().sum::<u32>(), 99_900);
}

fn call(count: u64, copies: &[(BlockId, f64)]) -> recount::CountedCall {
    recount::CountedCall { count, copies: copies.into() }
}

#[test]
fn a_recounted_loop_reaches_its_calls_and_takes_its_children_along() {
    let recount = |inner| {
        let calls = [call(80_000, &[(OUTER, 1000.0)]), call(inner, &[(INNER, 1000.0)])];
        recount::stretches(&nest(500.0), 10, &calls).0
    };
    assert_eq!(recount(100_000), [8.0, 1.0]);
    assert_eq!(recount(240_000), [8.0, 3.0]);
}

#[test]
fn calls_in_the_arms_of_a_switch_tell_the_turns_together() {
    let arms = [call(3000, &[(OUTER, 50.0)]), call(5000, &[(OUTER, 50.0)])];
    assert_eq!(recount::stretches(&nest(500.0), 10, &arms).0, [8.0, 1.0]);
}

#[test]
fn a_call_in_a_rare_arm_does_not_speak_for_the_loop() {
    assert!(recount::stretches(&nest(500.0), 10, &[call(1000, &[(OUTER, 1.0)])]).change_nothing());
}

#[test]
fn copies_share_the_count_of_a_call_by_their_frequencies() {
    let calls = [call(10_010, &[(OUTER, 1000.0), (INNER, 1.0)])];
    assert!(recount::stretches(&nest(500.0), 10, &calls).change_nothing());
}

#[test]
fn a_loop_that_was_never_entered_is_not_recounted() {
    let calls = [call(80_000, &[(OUTSIDE, 1.0)]), call(80_000, &[(INNER, 0.001)])];
    assert!(recount::stretches(&nest(0.001), 10, &calls).change_nothing());
}
