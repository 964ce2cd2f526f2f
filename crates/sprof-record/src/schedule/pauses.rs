//! Sets the pauses between turns, so that the program keeps to its slowdown.
//!
//! A thread may end at any time, and what it did after its last sample is lost. That must be a
//! small part of even a short life, so young threads get shorter pauses, and later ones repay them.

use std::time::Duration;

const SHORTEST: Duration = Duration::from_micros(100);
/// The pause grows to this while there is nothing to sample.
const LONGEST_IDLE: Duration = Duration::from_millis(2);
/// A young thread's pause is its age over this, but long enough to dwarf the cost of a stop.
const PAUSES_PER_AGE: u32 = 10;
const SHORTEST_FOR_YOUNG: Duration = Duration::from_micros(250);
/// By how much the pauses may be behind. A low slowdown, where bursts hurt, gets less.
const LARGEST_LOAN: Duration = Duration::from_millis(300);

pub struct Pauses {
    slowdown: f64,
    usual: Duration,
    loan: Duration,
    /// A loan that has reached its limit is repaid in full, so that no burst is cut to pieces.
    is_repaying: bool,
}

impl Pauses {
    pub fn new(slowdown: f64) -> Self {
        Self { slowdown, usual: SHORTEST, loan: Duration::ZERO, is_repaying: false }
    }

    pub fn usual(&self) -> Duration {
        self.usual
    }

    /// Whether young threads can have their shorter pauses.
    pub fn can_hurry(&self) -> bool {
        let limit = LARGEST_LOAN.mul_f64((self.slowdown - 1.0).min(1.0));
        !self.is_repaying && self.loan + self.usual <= limit
    }

    /// The shorter pause that is due to a thread which has had that much processor time.
    pub fn hurried(&self, age: Duration) -> Option<Duration> {
        let pause = (age / PAUSES_PER_AGE).max(SHORTEST_FOR_YOUNG);
        // At first, the usual pause has yet to learn what a sample costs.
        let is_young = pause < self.usual.max(LONGEST_IDLE);
        (is_young && self.can_hurry()).then_some(pause.min(self.usual))
    }

    /// Takes what a turn cost the program, and the age of its youngest thread if it had any.
    pub fn after(&mut self, burden: Duration, youngest: Option<Duration>) -> Duration {
        let least = match youngest {
            Some(_) => SHORTEST,
            None => (self.usual * 5 / 4).min(LONGEST_IDLE),
        };
        // The burden of one dear turn is spread over several pauses, so that none is a blind spot.
        let due = burden.div_f64(self.slowdown - 1.0);
        self.usual = ((self.usual * 3 + due) / 4).max(least);
        if let Some(pause) = youngest.and_then(|age| self.hurried(age)) {
            self.loan += self.usual - pause;
            return pause;
        }
        let repayment = self.loan.min(self.usual / 4);
        self.is_repaying = !self.can_hurry() && repayment < self.loan;
        self.loan -= repayment;
        self.usual + repayment
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BURDEN: Duration = Duration::from_millis(2);

    #[test]
    fn the_slowdown_holds_however_young_the_threads_are() {
        for (slowdown, age) in [(1.05, 0), (2.0, 0), (2.0, 10_000), (10.0, 0)] {
            let (mut pauses, age) = (Pauses::new(slowdown), Duration::from_millis(age));
            let paused: Duration = (0..10_000).map(|_| pauses.after(BURDEN, Some(age))).sum();
            let reached = 1.0 + (10_000 * BURDEN).div_duration_f64(paused);
            assert!(reached < slowdown * 1.02 && reached > slowdown * 0.9, "{reached}");
        }
    }

    #[test]
    fn a_short_life_gets_dozens_of_samples_unless_the_slowdown_is_low() {
        let samples = |slowdown| {
            let (mut pauses, mut age, mut samples) = (Pauses::new(slowdown), Duration::ZERO, 0);
            while age < Duration::from_millis(15) {
                age += pauses.after(BURDEN, Some(age));
                samples += 1;
            }
            samples
        };
        assert!(samples(2.0) > 24 && samples(1.05) < 4, "{} {}", samples(2.0), samples(1.05));
    }
}
