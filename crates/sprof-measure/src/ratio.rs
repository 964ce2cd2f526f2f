//! The statistics: from pairs of times to a ratio, its interval and a verdict.

/// The normal distribution's quantile for a two-sided interval of 99%.
const Z: f64 = 2.575_829;
/// A smaller change can come from where the code happens to lie in memory.
const SMALLEST_CHANGE: f64 = 0.01;

/// The candidate's time over the baseline's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    /// The geometric mean of the rounds.
    pub likeliest: f64,
    /// This and `most` bound the 99% confidence interval.
    pub least: f64,
    pub most: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Faster,
    WithinError,
    Slower,
}

impl Ratio {
    /// Takes the baseline's and the candidate's time in each of at least two rounds. Only ratios
    /// within a round count, so the machine may change its speed from one round to the next.
    pub fn of_rounds(rounds: &[[f64; 2]]) -> Self {
        let logarithms = || rounds.iter().map(|[baseline, candidate]| (candidate / baseline).ln());
        let count = rounds.len() as f64;
        let mean = logarithms().sum::<f64>() / count;
        let variance = logarithms().map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let margin = student(count - 1.0) * (variance / count).sqrt();
        Self { likeliest: mean.exp(), least: (mean - margin).exp(), most: (mean + margin).exp() }
    }

    pub fn verdict(self) -> Verdict {
        if self.least > 1.0 && self.likeliest >= 1.0 + SMALLEST_CHANGE {
            Verdict::Slower
        } else if self.most < 1.0 && self.likeliest <= 1.0 - SMALLEST_CHANGE {
            Verdict::Faster
        } else {
            Verdict::WithinError
        }
    }

    /// Half the width of the interval, as a share of the ratio.
    pub fn error(self) -> f64 {
        self.most / self.likeliest - 1.0
    }
}

/// The quantile of Student's t that corresponds to [`Z`], by its series in `1 / freedom`.
fn student(freedom: f64) -> f64 {
    let terms = [
        (Z.powi(3) + Z) / 4.0,
        (5.0 * Z.powi(5) + 16.0 * Z.powi(3) + 3.0 * Z) / 96.0,
        (3.0 * Z.powi(7) + 19.0 * Z.powi(5) + 17.0 * Z.powi(3) - 15.0 * Z) / 384.0,
    ];
    Z + terms.iter().rev().fold(0.0, |sum, term| (sum + term) / freedom)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The candidate takes `factor` times as long, give or take `noise`, as the machine slows down.
    fn ratio(factor: f64, noise: f64, rounds: usize) -> Ratio {
        let round = |number: usize| {
            let baseline = 1.0 + number as f64;
            [baseline, baseline * factor * [1.0 + noise, 1.0 / (1.0 + noise)][number % 2]]
        };
        Ratio::of_rounds(&Vec::from_iter((0..rounds).map(round)))
    }

    #[test]
    fn the_quantiles_are_those_of_the_tables() {
        for (freedom, quantile) in [(9.0, 3.250), (20.0, 2.845), (100.0, 2.626)] {
            assert!((student(freedom) - quantile).abs() < 0.003, "{freedom}");
        }
    }

    #[test]
    fn the_interval_is_the_one_worked_out_by_hand() {
        // The logarithms are ln 1.1 ± ln 1.02, so the margin is 3.25 × ln 1.02 / 3.
        let Ratio { least, likeliest, most } = ratio(1.1, 0.02, 10);
        for (found, expected) in [(least, 1.0767), (likeliest, 1.1), (most, 1.1239)] {
            assert!((found - expected).abs() < 0.0001, "{found}");
        }
    }

    #[test]
    fn a_change_counts_only_if_it_stands_out_from_the_noise() {
        assert_eq!(ratio(0.9, 0.02, 10).verdict(), Verdict::Faster);
        assert_eq!(ratio(1.1, 0.02, 10).verdict(), Verdict::Slower);
        for (factor, noise) in [(0.9, 0.2), (1.1, 0.2), (1.0, 0.0), (0.995, 0.0), (1.005, 0.0)] {
            assert_eq!(ratio(factor, noise, 10).verdict(), Verdict::WithinError, "{factor}");
        }
    }

    #[test]
    fn more_rounds_find_a_change_in_more_noise() {
        assert_eq!(ratio(1.1, 0.2, 100).verdict(), Verdict::Slower);
    }
}
