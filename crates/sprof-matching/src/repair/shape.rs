//! The pattern of a function's code: which locations hold any, and what is called there.

use std::collections::BTreeMap;

use sprof_profile::{Location, Name};

use crate::location_map::is_inside_function;
use crate::{Callee, LocationMap};

/// All that one location holds.
#[derive(Clone, Debug, Default)]
pub(super) struct Slot<'a> {
    pub location: Location,
    pub callees: Vec<Name<'a>>,
    /// Only the IR can tell.
    pub calls_indirectly: bool,
}

impl Slot<'_> {
    pub fn shares_callee(&self, other: &Self) -> bool {
        self.callees.iter().any(|callee| other.callees.contains(callee))
    }

    /// Where a profiled slot is now. `moves` is None for a function that was not edited.
    pub fn present_location(&self, moves: Option<&LocationMap>) -> Option<Location> {
        moves.map_or(Some(self.location), |moves| moves.present(self.location))
    }
}

/// Slots in ascending order.
#[derive(Clone, Debug, Default)]
pub(super) struct Shape<'a>(pub Vec<Slot<'a>>);

impl<'a> Shape<'a> {
    /// More at one place add nothing to a comparison but its cost.
    const MAX_CALLEES: usize = 8;

    pub fn new(sites: impl IntoIterator<Item = (Location, Callee<Name<'a>>)>) -> Self {
        let mut slots = BTreeMap::new();
        for (location, callee) in sites.into_iter().filter(|&(at, _)| is_inside_function(at)) {
            let slot =
                slots.entry(location).or_insert_with(|| Slot { location, ..Slot::default() });
            match callee {
                Callee::Named(name)
                    if slot.callees.len() < Self::MAX_CALLEES && !slot.callees.contains(&name) =>
                {
                    slot.callees.push(name);
                }
                Callee::Indirect => slot.calls_indirectly = true,
                Callee::Named(_) | Callee::None => {}
            }
        }
        Self(slots.into_values().collect())
    }

    /// Leaves out one line, and all that follows a gap of more than `longest_gap` lines.
    pub fn without_strays(&self, line: Option<u32>, longest_gap: u32) -> Self {
        let mut previous = 0;
        let is_near = |slot: &&Slot| {
            let offset = slot.location.offset;
            offset - std::mem::replace(&mut previous, offset) <= longest_gap
        };
        let others = self.0.iter().filter(|slot| Some(slot.location.offset) != line);
        Self(others.take_while(is_near).cloned().collect())
    }

    pub fn callees(&self) -> impl Iterator<Item = Name<'a>> {
        self.0.iter().flat_map(|slot| slot.callees.iter().copied())
    }

    /// What [`Self::new`] takes, for a profiled shape.
    pub fn sites(&self) -> impl Iterator<Item = (Location, Callee<Name<'a>>)> {
        self.0.iter().flat_map(|slot| {
            let callees = slot.callees.iter().map(|&callee| Callee::Named(callee));
            callees.chain([Callee::None]).map(|callee| (slot.location, callee))
        })
    }

    pub fn at(&self, location: Location) -> Option<&Slot<'a>> {
        self.0
            .binary_search_by_key(&location, |slot| slot.location)
            .ok()
            .map(|index| &self.0[index])
    }

    /// What has become of a profiled slot.
    pub fn successor_of(&self, slot: &Slot, moves: Option<&LocationMap>) -> Option<&Slot<'a>> {
        self.at(slot.present_location(moves)?)
    }

    pub fn line(&self, offset: u32) -> &[Slot<'a>] {
        let start = self.0.partition_point(|slot| slot.location.offset < offset);
        let length = self.0[start..].partition_point(|slot| slot.location.offset == offset);
        &self.0[start..start + length]
    }

    pub fn lines(&self) -> impl Iterator<Item = &[Slot<'a>]> {
        self.0.chunk_by(|a, b| a.location.offset == b.location.offset)
    }
}
