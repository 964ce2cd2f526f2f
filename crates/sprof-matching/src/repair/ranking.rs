//! Picks the pairs that no other comes close to.

use std::cmp::Reverse;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// The lead that a pair needs over every other pair of either partner.
const MARGIN: u32 = 3;

/// Takes candidate pairs with their points, and returns those that are clearly best on both sides.
pub(super) fn clear_winners<L, R>(mut pairs: Vec<(u32, L, R)>) -> Vec<(u32, L, R)>
where
    L: Copy + Eq + Hash,
    R: Copy + Eq + Hash,
{
    pairs.sort_by_key(|&(points, ..)| Reverse(points));
    let mut of_left = FxHashMap::<_, Vec<_>>::default();
    let mut of_right = FxHashMap::<_, Vec<_>>::default();
    for &(points, left, right) in &pairs {
        of_left.entry(left).or_default().push(points);
        of_right.entry(right).or_default().push(points);
    }
    pairs.retain(|(points, left, right)| {
        [&of_left[left], &of_right[right]].into_iter().all(|ranking| {
            ranking[0] == *points && ranking.get(1).is_none_or(|next| next + MARGIN <= *points)
        })
    });
    pairs
}
