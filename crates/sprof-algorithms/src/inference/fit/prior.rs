//! A quick estimate of each jump's count, from its neighbourhood alone.
//!
//! The estimates need not conserve flow. They choose among flows that fit the samples equally well.

use crate::cfg::Cfg;
use crate::inference::function::{ENTRY, FlowFunction, Jump};

/// Passes each block's count on to its successors.
///
/// A jump whose count follows from its target's sample gets that count. The other jumps share the
/// rest by their odds. If there are no others, or the rest is negative, the implied counts are
/// scaled.
pub(super) fn jump_counts(
    function: &FlowFunction,
    cfg: &Cfg,
    expected: Option<&[u32]>,
) -> Vec<u64> {
    let odds = odds(function, cfg, expected);
    let mut counts = vec![0.0; function.jumps.len()];
    for block in reverse_post_order(function) {
        let inflow = || function.jumps_into(block).map(|jump| counts[jump]).sum();
        let total = function.blocks[block].sample.map_or_else(inflow, |sample| sample as f64);
        let jumps = function.blocks[block].jumps.clone();
        let implied = jumps.map(|jump| (jump, implied_count(function, &function.jumps[jump])));
        let (mut implied_sum, mut open_odds) = (0.0, 0.0);
        for (jump, count) in implied.clone() {
            match count {
                Some(count) => implied_sum += count as f64,
                None => open_odds += odds[jump],
            }
        }
        let rest = if open_odds > 0.0 { (total - implied_sum).max(0.0) } else { 0.0 };
        let share =
            |amount: f64, part, whole| if whole > 0.0 { amount * part / whole } else { 0.0 };
        for (jump, count) in implied {
            counts[jump] = match count {
                Some(count) => share(total - rest, count as f64, implied_sum),
                None => share(rest, odds[jump], open_odds),
            };
        }
    }
    counts.into_iter().map(|count| count.round() as u64).collect()
}

fn implied_count(function: &FlowFunction, jump: &Jump) -> Option<u64> {
    if jump.unlikely {
        return Some(0);
    }
    let is_only_way_in = function.jumps_into(jump.target).len() == 1;
    function.blocks[jump.target].sample.filter(|&sample| sample == 0 || is_only_way_in)
}

/// How each jump compares with the others of its block, before any sample is seen.
fn odds(function: &FlowFunction, cfg: &Cfg, expected: Option<&[u32]>) -> Vec<f64> {
    let mut odds = vec![1.0; function.jumps.len()];
    let Some(expected) = expected else { return odds };
    let mut by_target = vec![0.0; cfg.len()];
    for block in &function.blocks {
        let slots = cfg.successors(block.original);
        let weights = &expected[cfg.slot_range(block.original)];
        slots.iter().for_each(|target| by_target[target.index()] = 0.0);
        for (target, &weight) in slots.iter().zip(weights) {
            by_target[target.index()] += f64::from(weight);
        }
        for jump in block.jumps.clone() {
            odds[jump] = by_target[function.blocks[function.jumps[jump].target].original.index()];
        }
    }
    odds
}

fn reverse_post_order(function: &FlowFunction) -> impl Iterator<Item = usize> {
    let mut seen = vec![false; function.blocks.len()];
    let mut finished = Vec::with_capacity(seen.len());
    let mut path = vec![(ENTRY, function.jumps_from(ENTRY).iter())];
    while let Some((block, jumps)) = path.last_mut() {
        match jumps.find(|jump| !std::mem::replace(&mut seen[jump.target], true)) {
            Some(jump) => path.push((jump.target, function.jumps_from(jump.target).iter())),
            None => {
                finished.push(*block);
                path.pop();
            }
        }
    }
    finished.into_iter().rev()
}
