use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::{Heap, Ties};
use crate::testing::for_seeds;

/// A rank, and a tag that the order ignores.
#[derive(Debug)]
struct Tagged(u32, u32);

impl Ord for Tagged {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl PartialOrd for Tagged {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Tagged {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Tagged {}

fn pop_order(ties: Ties, ranks: &[u32]) -> Vec<u32> {
    let mut heap = Heap::new(ties);
    ranks.iter().zip(0..).for_each(|(&rank, tag)| heap.push(Tagged(rank, tag)));
    std::iter::from_fn(|| heap.pop()).map(|item| item.1).collect()
}

/// The expected orders are those of `std::priority_queue` in libstdc++ 12.
#[test]
fn ties_fall_as_in_libstdcxx() {
    assert_eq!(pop_order(Ties::Libstdcxx, &[7; 10]), [0, 2, 6, 9, 8, 5, 7, 4, 1, 3,]);
    assert_eq!(
        pop_order(Ties::Libstdcxx, &[1, 2, 1, 2, 0, 2, 1, 1, 0, 2, 2, 1, 0]),
        [1, 5, 3, 9, 10, 6, 2, 7, 11, 0, 8, 12, 4,]
    );
}

/// The expected orders are those of `std::priority_queue` in libc++ 19.
#[test]
fn ties_fall_as_in_libcxx() {
    assert_eq!(pop_order(Ties::Libcxx, &[7; 10]), [0, 1, 3, 7, 9, 8, 6, 5, 4, 2]);
    assert_eq!(
        pop_order(Ties::Libcxx, &[1, 2, 1, 2, 0, 2, 1, 1, 0, 2, 2, 1, 0]),
        [1, 3, 9, 10, 5, 0, 7, 11, 6, 2, 12, 4, 8]
    );
}

#[test]
fn always_yields_a_greatest_item() {
    for_seeds(50, |rng| {
        let ties = if rng.bool() { Ties::Libstdcxx } else { Ties::Libcxx };
        let (mut heap, mut reference) = (Heap::new(ties), BinaryHeap::new());
        for _ in 0..300 {
            if rng.bool() {
                let item = rng.u8(..20);
                heap.push(item);
                reference.push(item);
            } else {
                assert_eq!(heap.pop(), reference.pop());
            }
            assert_eq!(heap.is_empty(), reference.is_empty());
        }
    });
}
