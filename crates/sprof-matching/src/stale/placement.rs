//! Moves the locations between matched anchors along with those anchors.

use std::collections::BTreeMap;

use sprof_profile::Location;

use crate::LocationMap;

/// The profile's location for each present one that has moved.
pub(super) struct Placement {
    moves: BTreeMap<Location, Location>,
    later_move_wins: bool,
}

impl Placement {
    pub fn new(later_move_wins: bool) -> Self {
        Self { moves: BTreeMap::new(), later_move_wins }
    }

    pub fn apply(&self, location: Location) -> Location {
        self.moves.get(&location).copied().unwrap_or(location)
    }

    /// None if nothing has moved.
    pub fn to_map(&self) -> Option<LocationMap> {
        let pairs = Vec::from_iter(self.moves.iter().map(|(&present, &old)| (old, present)));
        (!pairs.is_empty()).then(|| LocationMap::of_moves(pairs))
    }

    /// Takes a function's locations in ascending order, each with its partner in the profile
    /// if it is a matched call. The others move as far as the nearer matched call has.
    pub fn extend(&mut self, locations: impl IntoIterator<Item = (Location, Option<Location>)>) {
        let mut shift = 0;
        let mut run = Vec::new();
        for (location, partner) in locations {
            let Some(partner) = partner else {
                self.insert_shifted(location, shift);
                run.push(location);
                continue;
            };
            self.insert(location, partner);
            shift = partner.offset.wrapping_sub(location.offset);
            for &nearer_to_this in &run[run.len().div_ceil(2)..] {
                self.insert_shifted(nearer_to_this, shift);
            }
            run.clear();
        }
    }

    fn insert_shifted(&mut self, location: Location, shift: u32) {
        self.insert(location, Location { offset: location.offset.wrapping_add(shift), ..location });
    }

    /// Quirk: where the first move of a location stands, the second half of a run follows
    /// the call after it only if the call before it stayed in place.
    fn insert(&mut self, from: Location, to: Location) {
        if self.later_move_wins {
            self.moves.remove(&from);
        }
        if from != to {
            self.moves.entry(from).or_insert(to);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relocate(partners: &[Option<u32>]) -> Vec<u32> {
        relocate_in(Placement::new(false), partners)
    }

    fn relocate_in(mut placement: Placement, partners: &[Option<u32>]) -> Vec<u32> {
        let at = |offset| Location { offset, discriminator: 0 };
        placement
            .extend((1..).zip(partners).map(|(offset, partner)| (at(offset), partner.map(at))));
        (1..).zip(partners).map(|(offset, _)| placement.apply(at(offset)).offset).collect()
    }

    #[test]
    fn a_run_is_split_between_its_neighbours() {
        assert_eq!(relocate(&[None, None, None, Some(14), None]), [1, 2, 13, 14, 15]);
    }

    #[test]
    fn a_run_after_a_moved_call_follows_it_entirely() {
        assert_eq!(relocate(&[Some(3), None, None, Some(20)]), [3, 4, 5, 20]);
    }

    #[test]
    fn such_a_run_is_split_too_if_the_later_move_wins() {
        let relocate = |partners| relocate_in(Placement::new(true), partners);
        assert_eq!(relocate(&[Some(3), None, None, Some(20)]), [3, 4, 19, 20]);
        assert_eq!(relocate(&[Some(3), None, None, Some(4)]), [3, 4, 3, 4]);
    }

    #[test]
    fn code_can_move_up() {
        assert_eq!(relocate(&[Some(1), Some(1), None]), [1, 1, 2]);
    }
}
