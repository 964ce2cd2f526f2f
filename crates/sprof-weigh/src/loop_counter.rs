//! Reads a thread's exact progress off the counter of a long loop.
//!
//! A trace tells by how much a register changes for each instruction. If sample after sample finds
//! the same rate, and the register further on each time, then it counts the turns of a loop. Its
//! change between two samples gives the instructions that ran in between, with real caches and no
//! overhead, which no trial can match.

use std::ops::Range;
use std::time::Duration;

use crate::observation::Registers;

/// A counter that starts anew between samples can seem to go on. So many times in a row, it does
/// that by chance once in 6! tries.
const TRUSTED_STREAK: u32 = 5;
/// Such a counter seems slower than it is. One that shows so many instructions a nanosecond cannot
/// be far off, and needs only a short streak, which is all that a brief thread gives.
const BRISK_SPEEDS: Range<f64> = 3.0..TOP_SPEED;
const TRUSTED_BRISK_STREAK: u32 = 2;
/// No processor is faster, in instructions a nanosecond.
pub const TOP_SPEED: f64 = 24.0;
/// By how much the rates of two traces may differ.
const TOLERANCE: f64 = 0.1;
/// Callees use a register for other things, so a counter may be missing from so many samples.
const MAX_MISSES: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Distance {
    pub instructions: f64,
    pub time: Duration,
}

impl Distance {
    pub fn speed(self) -> f64 {
        self.instructions / self.time.as_nanos() as f64
    }
}

impl std::ops::AddAssign for Distance {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.time += other.time;
    }
}

/// A register that may be a counter.
#[derive(Clone, Copy, Default)]
struct Candidate {
    value: u64,
    /// Its change for each instruction.
    rate: f64,
    /// The thread's processor time since it had that value.
    age: Duration,
    streak: u32,
    misses: u32,
    unreported: Distance,
}

impl Candidate {
    fn is_trusted(&self) -> bool {
        let is_brisk = BRISK_SPEEDS.contains(&self.unreported.speed());
        self.misses == 0
            && self.streak >= if is_brisk { TRUSTED_BRISK_STREAK } else { TRUSTED_STREAK }
    }

    fn read(&mut self, value: u64, rate: f64, time: Duration) {
        self.age += time;
        let has_same_rate = (rate / self.rate - 1.0).abs() < TOLERANCE;
        // A thread may get no further between two samples, if it has to wait for a processor.
        if has_same_rate && value == self.value {
            return;
        }
        let instructions = difference(value, self.value) / ((rate + self.rate) / 2.0);
        if has_same_rate && instructions > 0.0 {
            self.unreported += Distance { instructions, time: self.age };
            *self = Self {
                value,
                rate,
                age: Duration::ZERO,
                streak: self.streak + 1,
                misses: 0,
                ..*self
            };
        } else if !has_same_rate && self.streak > 0 && self.misses < MAX_MISSES {
            self.misses += 1;
        } else {
            *self = Self { value, rate, ..Self::default() };
        }
    }
}

fn difference(later: u64, earlier: u64) -> f64 {
    later.wrapping_sub(earlier) as i64 as f64
}

/// Follows one thread for as long as it stays in one phase.
#[derive(Default)]
pub struct LoopCounter(Vec<Candidate>);

impl LoopCounter {
    /// Takes a trace of so many instructions, which began `time` after the last one.
    /// Returns the progress that is newly certain.
    pub fn read(
        &mut self,
        registers: &Registers,
        instructions: u64,
        time: Duration,
    ) -> Option<Distance> {
        let Registers { before, after } = registers;
        self.0.resize(before.len(), Candidate::default());
        for ((candidate, &before), &after) in self.0.iter_mut().zip(before).zip(after) {
            candidate.read(before, difference(after, before) / instructions as f64, time);
        }
        let best = self.0.iter().max_by_key(|candidate| candidate.streak)?;
        let distance = best.is_trusted().then_some(best.unreported)?;
        self.0.iter_mut().for_each(|candidate| candidate.unreported = Distance::default());
        Some(distance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sum of what is read off a loop of ten instructions and a nanosecond a turn, whose
    /// counter starts anew after `turns`. The other registers are random.
    fn drive(turns: u64) -> Distance {
        let (mut random, mut counter) = (fastrand::Rng::with_seed(1), LoopCounter::default());
        let (mut turn, mut sum) = (0, Distance::default());
        for _ in 0..1000 {
            let nanoseconds = random.u64(500_000..1_500_000);
            turn += nanoseconds;
            let [mut before, mut after] = [(); 2].map(|()| [(); 16].map(|()| random.u64(..)));
            // The loop counts down, and now and then a callee has the register.
            if random.u8(..8) != 0 {
                (before[3], after[3]) = (turns - turn % turns, turns - (turn + 1000) % turns);
            }
            let registers = Registers { before: before.into(), after: after.into() };
            sum += counter
                .read(&registers, 10_000, Duration::from_nanos(nanoseconds))
                .unwrap_or_default();
        }
        sum
    }

    #[test]
    fn a_long_loop_gives_its_speed() {
        let Distance { instructions, time } = drive(1 << 40);
        assert!((instructions / time.as_nanos() as f64 - 10.0).abs() < 1e-6);
        assert!(time > Duration::from_millis(950));
    }

    #[test]
    fn a_loop_that_starts_anew_between_samples_gives_next_to_nothing() {
        for turns in [100_000, 700_000] {
            assert!(drive(turns).time < Duration::from_millis(30), "{:?}", drive(turns));
        }
    }

    #[test]
    fn three_samples_are_enough_only_at_a_brisk_speed() {
        let third = |speed: u64| {
            let (mut counter, time) = (LoopCounter::default(), Duration::from_millis(1));
            let [.., third] = [0, 1, 2].map(|sample| sample * speed * 1_000_000).map(|count| {
                let (before, after) = (vec![count], vec![count + 10]);
                counter.read(&Registers { before, after }, 10, time)
            });
            third.map(Distance::speed)
        };
        assert_eq!([third(1), third(8), third(100)], [None, Some(8.0), None]);
    }

    #[test]
    fn a_sample_without_progress_breaks_no_streak() {
        let (mut counter, time) = (LoopCounter::default(), Duration::from_millis(1));
        let distances = [0, 1, 2, 2, 3, 4, 5].map(|turn| {
            let (before, after) = (vec![1000 * turn], vec![1000 * turn + 10]);
            counter.read(&Registers { before, after }, 10, time)
        });
        assert_eq!(distances[6], Some(Distance { instructions: 5000.0, time: 6 * time }));
    }
}
