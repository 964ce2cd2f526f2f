//! Times two builds against each other, and says no more than the timings support.

use std::fmt;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::{child, terminal};

const ROUNDS: usize = 10;
/// Student's t for a two-sided 99% interval, with `ROUNDS - 1` degrees of freedom.
const T_99: f64 = 3.25;
/// A smaller change can come from where the files happen to lie in memory.
const SMALLEST_CHANGE: f64 = 0.01;

#[derive(Clone, Copy)]
pub enum Side {
    Plain,
    Optimized,
}

/// The seconds of the plain build and of the optimized one, in each round.
pub struct Comparison([[f64; 2]; ROUNDS]);

/// `prepare` gives the command that runs one of the builds.
pub fn compare(
    mut prepare: impl FnMut(Side) -> anyhow::Result<Command>,
) -> anyhow::Result<Comparison> {
    let progress = terminal::progress("Measuring", 2 * ROUNDS + 1);
    let mut time = |side| {
        let mut command = prepare(side)?;
        let started = Instant::now();
        child::run(command.stdin(Stdio::null()).stdout(Stdio::null()))?;
        progress.inc(1);
        anyhow::Ok(started.elapsed().as_secs_f64())
    };
    // The first run fills the caches.
    time(Side::Plain)?;
    let mut rounds = [[0.0; 2]; ROUNDS];
    for (number, round) in rounds.iter_mut().enumerate() {
        let mut order = [Side::Plain, Side::Optimized];
        order.rotate_left(number % 2);
        for side in order {
            round[side as usize] = time(side)?;
        }
    }
    Ok(Comparison(rounds))
}

impl Comparison {
    /// The relative change in time: the least, the likeliest and the most that the rounds allow.
    fn change(&self) -> [f64; 3] {
        let logarithms = self.0.map(|[plain, optimized]| (optimized / plain).ln());
        let count = ROUNDS as f64;
        let mean = logarithms.iter().sum::<f64>() / count;
        let variance = logarithms.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let margin = T_99 * (variance / count).sqrt();
        [mean - margin, mean, mean + margin].map(f64::exp_m1)
    }

    /// The geometric mean, so that the two of them give the change.
    fn seconds(&self, side: Side) -> f64 {
        (self.0.iter().map(|round| round[side as usize].ln()).sum::<f64>() / ROUNDS as f64).exp()
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [least, change, most] = self.change();
        if (least <= 0.0 && 0.0 <= most) || change.abs() < SMALLEST_CHANGE {
            f.write_str("no measurable difference from")?;
        } else {
            let direction = if change < 0.0 { "less" } else { "more" };
            write!(f, "{:.1}% {direction} time than", 100.0 * change.abs())?;
        }
        write!(
            f,
            " the plain build\n{:.3} s against {:.3} s in {ROUNDS} alternating rounds; \
             99% interval {:+.1}% to {:+.1}%",
            self.seconds(Side::Optimized),
            self.seconds(Side::Plain),
            100.0 * least,
            100.0 * most
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The optimized build takes `factor` times as long, give or take `noise`.
    fn verdict(factor: f64, noise: f64) -> String {
        let round = |number: usize| {
            let plain = 1.0 + number as f64;
            [plain, plain * factor * [1.0 + noise, 1.0 / (1.0 + noise)][number % 2]]
        };
        Comparison(std::array::from_fn(round)).to_string().lines().next().unwrap().to_owned()
    }

    #[test]
    fn a_change_counts_only_if_it_stands_out_from_the_noise() {
        assert_eq!(verdict(0.9, 0.02), "10.0% less time than the plain build");
        assert_eq!(verdict(1.1, 0.02), "10.0% more time than the plain build");
        for (factor, noise) in [(0.9, 0.2), (1.0, 0.0), (0.995, 0.0)] {
            assert_eq!(verdict(factor, noise), "no measurable difference from the plain build");
        }
    }
}
