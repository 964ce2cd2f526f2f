//! Chooses the lengths for which a memory operation gets code of its own, in place of a call.
//!
//! Two moves of `n` bytes, one from each end, cover every length from `n` to `2n`. So one test
//! serves a whole range, and is predicted well where the lengths vary within it.

use std::collections::BTreeMap;

/// The sizes that a processor moves in one or two instructions.
const WIDTHS: [u8; 6] = [1, 2, 4, 8, 16, 32];
/// Each test slows the calls that fail it.
const MOST_CASES: usize = 3;
/// Of the calls that come to a test, at least this share must pass it.
const LEAST_SHARE_OF_REST: f64 = 0.3;
/// A smaller share of all calls does not pay for the code.
const LEAST_SHARE: f64 = 0.05;
/// A range takes more instructions than a single length, and so saves less of a call.
const WORTH_OF_RANGE: f64 = 0.8;

/// The lengths from `least` to `most`. In a range, `least` is the width of its two moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    pub least: u8,
    pub most: u8,
    /// The share of the calls that come to the test and pass it, in thousandths.
    pub share: u16,
}

impl Case {
    pub const WHOLE: u16 = 1000;

    pub fn suits(self, pieces: Pieces) -> bool {
        let longest_excess = if pieces == Pieces::Two { self.least } else { 0 };
        let excess = self.most.checked_sub(self.least);
        excess.is_some_and(|it| it <= longest_excess) && self.share <= Self::WHOLE
    }
}

/// Whether an operation can be done in two pieces that overlap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pieces {
    One,
    Two,
}

/// `short` tells how many of the `calls` had each length. The cases come in the order of their
/// tests.
pub fn choose(calls: u64, short: &BTreeMap<u8, u64>, pieces: Pieces) -> Vec<Case> {
    let (mut open, mut rest, mut cases) = (short.clone(), calls as f64, Vec::new());
    while cases.len() < MOST_CASES
        && let Some((least, most, passing)) = best_range(&open, pieces)
        && passing >= (rest * LEAST_SHARE_OF_REST).max(calls as f64 * LEAST_SHARE).max(1.0)
    {
        cases.push(Case { least, most, share: (passing / rest * f64::from(Case::WHOLE)) as u16 });
        open.retain(|length, _| !(least..=most).contains(length));
        rest -= passing;
    }
    cases
}

fn best_range(open: &BTreeMap<u8, u64>, pieces: Pieces) -> Option<(u8, u8, f64)> {
    let ranges = WIDTHS.into_iter().filter(|_| pieces == Pieces::Two).map(|it| (it, 2 * it));
    let candidates = open.keys().map(|&length| (length, length)).chain(ranges);
    let passing = |least, most| open.range(least..=most).map(|(_, &calls)| calls as f64).sum();
    let worth = |&(least, most, passing): &(u8, u8, f64)| {
        if least == most { passing } else { passing * WORTH_OF_RANGE }
    };
    let candidates = candidates.map(|(least, most)| (least, most, passing(least, most)));
    candidates.max_by(|a, b| worth(a).total_cmp(&worth(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cases(calls: u64, short: &[(u8, u64)], pieces: Pieces) -> Vec<(u8, u8, u16)> {
        let cases = choose(calls, &short.iter().copied().collect(), pieces);
        assert!(cases.iter().all(|it| it.suits(pieces)));
        cases.into_iter().map(|it| (it.least, it.most, it.share)).collect()
    }

    #[test]
    fn a_length_that_stands_out_is_tested_first_and_alone() {
        let short = [(1, 70), (2, 2), (9, 10), (12, 10)];
        assert_eq!(cases(100, &short, Pieces::Two), [(1, 1, 700), (8, 16, 666)]);
    }

    #[test]
    fn lengths_that_vary_share_a_range_if_the_pieces_may_overlap() {
        let short = [(4, 20), (5, 20), (6, 20), (7, 20), (8, 20)];
        assert_eq!(cases(100, &short, Pieces::Two), [(4, 8, 1000)]);
        assert_eq!(cases(100, &short, Pieces::One), []);
    }

    #[test]
    fn a_range_must_lie_within_its_pieces() {
        let suits = |least, most, pieces| Case { least, most, share: 1 }.suits(pieces);
        assert!(
            !suits(4, 9, Pieces::Two) && !suits(4, 3, Pieces::Two) && !suits(4, 5, Pieces::One)
        );
    }

    #[test]
    fn mostly_long_calls_get_no_test() {
        assert_eq!(cases(100, &[(8, 25)], Pieces::Two), []);
        assert_eq!(cases(0, &[(8, 0)], Pieces::Two), []);
    }
}
