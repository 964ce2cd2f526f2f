//! Finds the branches that a processor's predictor would often miss.
//!
//! This is a small model after TAGE (Seznec and Michaud, 2006). A branch has counters for ever
//! longer histories of the branches before it. The longest that is sure of itself predicts, and a
//! miss adds a counter for the next longer history.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};

/// How many of the latest outcomes each level tells apart.
const HISTORY_LENGTHS: [u32; 4] = [0, 6, 20, 64];
const COUNTERS: usize = 1 << 16;
const STRONGEST_LEANING: i8 = 4;
/// A counter for a history may have been added by a miss that was mere chance.
const SURE_LEANING: i8 = 3;
/// The misses of a branch that was seen less often are mostly those of learning.
const FEWEST_SIGHTS: u64 = 1000;
/// At this share of misses, a branch costs more than the cycle or two of a conditional move.
const HIGH_MISS_RATE: f64 = 0.08;

#[derive(Clone, Copy, Default)]
struct Counter {
    /// Tells apart the branches and histories that share a place in the table.
    tag: u16,
    /// It is positive if the branch was mostly taken.
    leaning: i8,
}

#[derive(Default)]
struct Tally {
    sights: u64,
    misses: u64,
}

pub struct Predictor<Branch> {
    /// A bit for each outcome, with the latest at the top.
    history: u64,
    counters: Vec<Counter>,
    tallies: FxHashMap<Branch, Tally>,
}

impl<Branch> Default for Predictor<Branch> {
    fn default() -> Self {
        let counters = vec![Counter::default(); COUNTERS];
        Self { history: 0, counters, tallies: FxHashMap::default() }
    }
}

impl<Branch: Copy + Eq + Hash> Predictor<Branch> {
    pub fn observe(&mut self, branch: Branch, is_taken: bool) {
        let step = if is_taken { 1 } else { -1 };
        let (mut prediction, mut vacancy) = (None, None);
        for length in HISTORY_LENGTHS {
            let history = self.history.unbounded_shr(u64::BITS - length);
            // This hash would lose the top bits of a whole word.
            let hash = FxBuildHasher.hash_one((history >> 32, history as u32, length, branch));
            let (index, tag) = (hash as usize % COUNTERS, (hash >> 48) as u16);
            let counter = &mut self.counters[index];
            if counter.tag != tag {
                vacancy.get_or_insert((index, tag));
                continue;
            }
            if length == 0 || counter.leaning.abs() >= SURE_LEANING {
                prediction = Some(counter.leaning > 0);
            }
            counter.leaning = (counter.leaning + step).clamp(-STRONGEST_LEANING, STRONGEST_LEANING);
        }
        let is_miss = prediction != Some(is_taken);
        if let Some((index, tag)) = vacancy.filter(|_| is_miss) {
            self.counters[index] = Counter { tag, leaning: step };
        }
        self.history = self.history >> 1 | u64::from(is_taken) << (u64::BITS - 1);
        let tally = self.tallies.entry(branch).or_default();
        tally.sights += 1;
        tally.misses += u64::from(is_miss);
    }

    /// They come in no particular order.
    pub fn often_missed(self) -> impl Iterator<Item = Branch> {
        let is_high = |&Tally { sights, misses }: &Tally| {
            sights >= FEWEST_SIGHTS && misses as f64 >= sights as f64 * HIGH_MISS_RATE
        };
        self.tallies.into_iter().filter(move |(_, tally)| is_high(tally)).map(|(branch, _)| branch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn often_missed(turns: u32, outcomes: impl Fn(u32) -> Vec<(&'static str, bool)>) -> String {
        fastrand::seed(1);
        let mut predictor = Predictor::default();
        (0..turns).flat_map(outcomes).for_each(|(name, it)| predictor.observe(name, it));
        Vec::from_iter(predictor.often_missed()).join(" ")
    }

    #[test]
    fn chance_is_missed_and_what_follows_from_it_is_not() {
        let turn = |_| {
            let coin = fastrand::bool();
            vec![("coin", coin), ("rare", fastrand::u8(..50) == 0), ("echo", !coin)]
        };
        assert_eq!(often_missed(20_000, turn), "coin");
        assert_eq!(often_missed(100, turn), "", "too few sights");
    }

    #[test]
    fn a_pattern_is_learned_however_even_its_outcomes() {
        let turn = |turn: u32| vec![("odd", turn % 2 == 1), ("long", turn % 23 % 3 == 1)];
        assert_eq!(often_missed(20_000, turn), "");
    }
}
