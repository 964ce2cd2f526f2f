//! Where the locations of a function's profile are in today's code.

use std::fmt;

use sprof_profile::Location;

use super::shape::is_inside_function;

/// No instruction has an offset this large. Samples of deleted code are kept here, where
/// they cannot land on other code, and where two locations never become one.
const PARKING: u32 = 1 << 16;

/// Pairs of old and new location, ascending in both.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Moves(pub(super) Vec<(Location, Location)>);

/// Lists the lines at which the shift changes, as `OLD->NEW`.
impl fmt::Display for Moves {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shift = |(from, to): &(Location, Location)| to.offset.wrapping_sub(from.offset);
        let mut starts = self.0.chunk_by(|a, b| shift(a) == shift(b)).map(|stretch| stretch[0]);
        starts.try_for_each(|(from, to)| write!(out, " {}->{}", from.offset, to.offset))
    }
}

impl Moves {
    pub fn apply(&self, old: Location) -> Location {
        match self.0.binary_search_by_key(&old, |&(from, _)| from) {
            Ok(index) => self.0[index].1,
            Err(_) if is_inside_function(old) => Location { offset: old.offset + PARKING, ..old },
            Err(_) => old,
        }
    }

    /// Whether the line that `old` is on has left its place, as far as the matches around it tell.
    pub fn displaces(&self, old: Location) -> bool {
        let matched_up_to = self.0.partition_point(|&(from, _)| from <= old);
        match self.0[..matched_up_to].last() {
            _ if !is_inside_function(old) => false,
            Some(&(from, to)) if from == old => to != old,
            Some(&(from, to)) if from.offset == old.offset => to.offset != old.offset,
            _ => true,
        }
    }
}
