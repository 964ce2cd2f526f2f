use std::collections::{HashMap, HashSet};

use super::{EditGraph, common_subsequence};
use crate::testing::for_seeds;

type Pairs = Vec<(usize, usize)>;

fn diff(left: &str, right: &str) -> Pairs {
    common_subsequence(left.len(), right.len(), |x, y| left.as_bytes()[x] == right.as_bytes()[y])
}

/// The textbook algorithm, with a whole path for each diagonal and none left out.
fn reference(left: usize, right: usize, mut equal: impl FnMut(usize, usize) -> bool) -> Pairs {
    let mut paths = HashMap::from([(1, (0, Pairs::new()))]);
    for edits in 0..=(left + right) as isize {
        for k in (-edits..=edits).step_by(2) {
            let skips_right = k == -edits || (k != edits && paths[&(k - 1)].0 < paths[&(k + 1)].0);
            let (mut x, mut pairs) = paths[&if skips_right { k + 1 } else { k - 1 }].clone();
            x += usize::from(!skips_right);
            let mut y = (x as isize - k) as usize;
            while x < left && y < right && equal(x, y) {
                pairs.push((x, y));
                (x, y) = (x + 1, y + 1);
            }
            if x >= left && y >= right {
                return pairs;
            }
            paths.insert(k, (x, pairs));
        }
    }
    unreachable!("skipping everything reaches both ends")
}

#[test]
fn trivial_lists() {
    assert_eq!(diff("", ""), []);
    assert_eq!(diff("ab", ""), []);
    assert_eq!(diff("", "ab"), []);
    assert_eq!(diff("ab", "cd"), []);
    assert_eq!(diff("ab", "ab"), [(0, 0), (1, 1)]);
}

#[test]
fn ties_keep_the_start_of_the_right_list() {
    assert_eq!(diff("ab", "ba"), [(1, 0)]);
    assert_eq!(diff("xa", "aa"), [(1, 0)]);
}

#[test]
fn pairs_and_first_comparisons_match_the_textbook_whatever_the_memory() {
    for_seeds(400, |rng| {
        let (letters, longest) = (rng.u8(1..30), [4, 12, 12, 100][rng.usize(..4)]);
        let mut list = || (0..rng.usize(..longest)).map(|_| rng.u8(..letters)).collect::<Vec<_>>();
        let (left, right) = (list(), list());
        let mut expected_log = Pairs::new();
        let expected = reference(left.len(), right.len(), |x, y| {
            expected_log.push((x, y));
            left[x] == right[y]
        });
        for trace_words in [0, 10, usize::MAX] {
            let mut log = Pairs::new();
            let equal = |x, y| {
                log.push((x, y));
                left[x] == right[y]
            };
            let mut graph = EditGraph { left_len: left.len(), right_len: right.len(), equal };
            assert_eq!(graph.common_subsequence(trace_words), expected);
            assert_eq!(first_occurrences(&log), first_occurrences(&expected_log));
        }
    });
}

fn first_occurrences(log: &Pairs) -> Pairs {
    let mut seen = HashSet::new();
    log.iter().copied().filter(|&pair| seen.insert(pair)).collect()
}

#[test]
fn a_short_list_against_a_very_long_one() {
    let long = 300_000;
    let expected = [(0, 0), (1, 100_000), (2, 200_000)];
    assert_eq!(common_subsequence(3, long, |x, y| y == x * 100_000), expected);
    assert_eq!(common_subsequence(long, 3, |x, y| x == y * 100_000), expected.map(|(x, y)| (y, x)));
}
