//! Where the locations of an edited function were when it was profiled.

use rustc_hash::FxHashMap;
use sprof_profile::Location;

/// Maps today's locations to the profile's. One that is not listed has not moved.
#[derive(Debug, Default)]
pub struct Relocation(FxHashMap<Location, Location>);

impl Relocation {
    pub fn apply(&self, location: Location) -> Location {
        self.0.get(&location).copied().unwrap_or(location)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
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

    /// Quirk: the first move of a location stands. The second half of a run thus follows
    /// the call after it only if the call before it stayed in place.
    fn insert(&mut self, from: Location, to: Location) {
        if from != to {
            self.0.entry(from).or_insert(to);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relocate(partners: &[Option<u32>]) -> Vec<u32> {
        let at = |offset| Location { offset, discriminator: 0 };
        let mut relocation = Relocation::default();
        relocation
            .extend((1..).zip(partners).map(|(offset, partner)| (at(offset), partner.map(at))));
        (1..).zip(partners).map(|(offset, _)| relocation.apply(at(offset)).offset).collect()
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
    fn code_can_move_up() {
        assert_eq!(relocate(&[Some(1), Some(1), None]), [1, 1, 2]);
    }
}
