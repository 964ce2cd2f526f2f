//! Estimates the share of the counts that chance has put on the wrong block.

use crate::halves::{Replicated, SPLITS};

/// The halves tell the mean error. Most of it can lie in the weights of two or three phases, and
/// then one recording in ten has an error of up to twice the mean.
const MARGIN: f64 = 2.0;

/// A bound that holds for nine recordings in ten.
pub fn bound(blocks: &[Replicated<f64>], samples: u64) -> f64 {
    let distances = (0..SPLITS).map(|split| distance(blocks.iter().map(|it| it.halves[split])));
    // Two halves are expected to differ by twice as much as their sum differs from the truth.
    let mean = distances.sum::<f64>() / SPLITS as f64 / 2.0;
    // A few samples can agree and yet all miss a part of the run. This is how large it may be.
    let unseen = 3.0 / samples as f64;
    (MARGIN * mean).max(unseen).min(1.0)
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
