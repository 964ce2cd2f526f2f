//! Estimates the share of the counts that a recording has put on the wrong block.
//!
//! That has two sources. Chance decides where the samples fall, and how the trials go. And phases
//! whose speed cannot be measured are not slowed alike by whatever else the machine does, so their
//! shares drift from one run to the next, however long each is.

use crate::halves::{Replicated, SPLITS};

/// By how much the share of such a phase drifts, on a quiet machine and on one whose other
/// processors are all busy. These were fitted to repeated recordings of three real programs.
const QUIET_DRIFT: f64 = 0.02;
const BUSY_DRIFT: f64 = 0.07;

#[derive(Clone, Copy, Debug)]
pub struct Error {
    /// The mean error from chance, which four times the samples would halve.
    pub chance: f64,
    /// The error from both sources that nine recordings in ten stay within.
    pub bound: f64,
}

/// What is known of a recording as a whole.
pub struct Conditions {
    pub samples: u64,
    /// The share of the counts that depends on the weights of phases which were not measured.
    pub exposure: f64,
    /// The share of the other processors that were busy.
    pub load: f64,
}

pub fn estimate(blocks: &[Replicated<f64>], conditions: &Conditions) -> Error {
    let Conditions { samples, exposure, load } = *conditions;
    // Two halves are expected to differ by twice as much as their sum differs from the truth.
    let errors: [f64; SPLITS] =
        std::array::from_fn(|split| distance(blocks.iter().map(|it| it.halves[split])) / 2.0);
    let mean = errors.iter().sum::<f64>() / SPLITS as f64;
    // The errors scatter little if they lie in many blocks, and much if they lie in a few phases.
    let variance = errors.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / (SPLITS - 1) as f64;
    let drift = exposure * (QUIET_DRIFT + load * (BUSY_DRIFT - QUIET_DRIFT));
    // A few samples can agree and yet all miss a part of the run. This is how large it may be.
    let limited = |error: f64| error.max(3.0 / samples as f64).min(1.0);
    Error { chance: limited(mean), bound: limited((mean + 2.0 * variance.sqrt()).hypot(drift)) }
}

/// The share of the counts by which two estimates miss a full overlap.
fn distance(blocks: impl Iterator<Item = [f64; 2]> + Clone) -> f64 {
    let totals = [0, 1].map(|side| blocks.clone().map(|it| it[side]).sum::<f64>().max(1.0));
    blocks.map(|[first, second]| (first / totals[0] - second / totals[1]).abs()).sum::<f64>() / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::halves::GROUPS;

    fn bound(blocks: &[Replicated<f64>], samples: u64) -> f64 {
        estimate(blocks, &Conditions { samples, exposure: 0.0, load: 1.0 }).bound
    }

    /// The true error and the stated one, for samples that fall evenly on so many blocks.
    fn errors(blocks: usize, random: &mut fastrand::Rng) -> (f64, f64) {
        let (samples, mut sums) = (2000, vec![[0.0; GROUPS]; blocks]);
        (0..samples).for_each(|sample| sums[random.usize(..blocks)][sample % GROUPS] += 1.0);
        let sums = Vec::from_iter(sums.iter().map(|it| Replicated::of(|groups| groups.sum(it))));
        (distance(sums.iter().map(|it| [it.whole, 1.0])), bound(&sums, samples as u64))
    }

    #[test]
    fn the_bound_holds_nine_times_in_ten_and_is_not_far_too_high() {
        let mut random = fastrand::Rng::with_seed(1);
        for blocks in [3, 100] {
            let runs = Vec::from_iter((0..200).map(|_| errors(blocks, &mut random)));
            let within = |factor| runs.iter().filter(|(real, it)| *real <= factor * it).count();
            assert!(within(1.0) >= 180 && within(0.33) < 100, "{} {}", within(1.0), within(0.33));
        }
    }

    #[test]
    fn few_samples_are_doubtful_even_if_they_agree() {
        assert_eq!(bound(&[Replicated::of(|_| 5.0)], 10), 0.3);
    }
}
