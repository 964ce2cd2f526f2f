//! Where the code of an edited function was when it was profiled.

use std::fmt;

use sprof_profile::Location;

/// Offsets from here on are negative: code from above the function, as from an `#include`.
const NEGATIVE_OFFSETS: u32 = 0x8000;

pub(crate) fn is_inside_function(location: Location) -> bool {
    location.offset < NEGATIVE_OFFSETS
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocationMap {
    /// Each profiled location with its present one, sorted by the latter.
    pairs: Vec<(Location, Location)>,
    /// All code that survived is listed, in its old order. Otherwise only some that moved is.
    is_alignment: bool,
}

impl LocationMap {
    /// The pairs ascend on both sides. Code that they do not list was added or deleted.
    pub(crate) fn alignment(pairs: Vec<(Location, Location)>) -> Self {
        Self { pairs, is_alignment: true }
    }

    /// The pairs ascend in their present location. Code that they do not list has not moved.
    pub(crate) fn of_moves(pairs: Vec<(Location, Location)>) -> Self {
        Self { pairs, is_alignment: false }
    }

    pub(crate) fn pairs(&self) -> &[(Location, Location)] {
        &self.pairs
    }

    /// Where the profile has the code that is now at `present`. None for code that is new.
    pub fn profiled(&self, present: Location) -> Option<Location> {
        match self.pairs.binary_search_by_key(&present, |&(_, present)| present) {
            Ok(index) => Some(self.pairs[index].0),
            Err(_) => self.unlisted(present),
        }
    }

    /// The reverse, which only an alignment can tell. None for code that was deleted.
    pub fn present(&self, profiled: Location) -> Option<Location> {
        match self.aligned_pairs().binary_search_by_key(&profiled, |&(profiled, _)| profiled) {
            Ok(index) => Some(self.pairs[index].1),
            Err(_) => self.unlisted(profiled),
        }
    }

    /// Whether the line of `profiled` has left its place, as far as the pairs around it tell.
    pub fn displaces(&self, profiled: Location) -> bool {
        let pairs = self.aligned_pairs();
        match pairs[..pairs.partition_point(|&(from, _)| from <= profiled)].last() {
            Some(&(from, to)) if from == profiled => to != profiled,
            Some(&(from, to)) if from.offset == profiled.offset => to.offset != profiled.offset,
            _ => self.unlisted(profiled).is_none(),
        }
    }

    fn aligned_pairs(&self) -> &[(Location, Location)] {
        if self.is_alignment { &self.pairs } else { &[] }
    }

    fn unlisted(&self, location: Location) -> Option<Location> {
        (!self.is_alignment || !is_inside_function(location)).then_some(location)
    }
}

/// Lists the lines at which the shift changes, as `OLD->NEW`.
impl fmt::Display for LocationMap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shift = |(from, to): &(Location, Location)| to.offset.wrapping_sub(from.offset);
        let mut starts = self.pairs.chunk_by(|a, b| shift(a) == shift(b)).map(|stretch| stretch[0]);
        starts.try_for_each(|(from, to)| write!(out, " {}->{}", from.offset, to.offset))
    }
}
