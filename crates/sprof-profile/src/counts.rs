//! Sorted lists of counts, in which entries with equal keys add up.

use crate::{Location, Name, Record, Target};

pub(crate) trait Counted: Copy {
    type Key: Ord;

    fn key(&self) -> Self::Key;
    fn count(&mut self) -> &mut u64;
}

impl Counted for Record {
    type Key = Location;

    fn key(&self) -> Location {
        self.location
    }

    fn count(&mut self) -> &mut u64 {
        &mut self.count
    }
}

impl<'p> Counted for Target<'p> {
    type Key = (Location, Name<'p>);

    fn key(&self) -> Self::Key {
        (self.location, self.name)
    }

    fn count(&mut self) -> &mut u64 {
        &mut self.count
    }
}

/// Adds with saturation, and returns whether the sum saturated.
pub(crate) fn add(sum: &mut u64, count: u64) -> bool {
    let saturated = sum.checked_add(count).is_none();
    *sum = sum.saturating_add(count);
    saturated
}

/// Sorts `list[start..]` and adds up its repeats. Returns whether a sum saturated.
pub(crate) fn sort_and_merge<T: Counted>(list: &mut Vec<T>, start: usize) -> bool {
    if list[start..].is_sorted_by(|a, b| a.key() < b.key()) {
        return false;
    }
    list[start..].sort_by_key(T::key);
    let (mut last, mut saturated) = (start, false);
    for index in start + 1..list.len() {
        let mut entry = list[index];
        if entry.key() == list[last].key() {
            saturated |= add(list[last].count(), *entry.count());
        } else {
            last += 1;
            list[last] = entry;
        }
    }
    list.truncate(last + 1);
    saturated
}

/// Adds one sorted list to another. The result is sorted again only if it has gained keys.
pub(crate) fn add_all<T: Counted>(list: &mut Vec<T>, others: Vec<T>) {
    let known = list.len();
    for mut other in others {
        match list[..known].binary_search_by_key(&other.key(), T::key) {
            Ok(index) => _ = add(list[index].count(), *other.count()),
            Err(_) => list.push(other),
        }
    }
    if list.len() > known {
        list.sort_by_key(T::key);
    }
}
