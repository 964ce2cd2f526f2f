//! How closely a function's code agrees with the profile of some name.

use super::shape::{Shape, Slot};
use crate::LocationMap;

/// So many lines are unlikely to agree by chance, even without a call.
const LONG_PATTERN: usize = 16;

/// Counts of profiled lines, unless a field says otherwise.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Likeness {
    lines: u32,
    /// Those that hold no code now, or lack their call.
    misfits: u32,
    /// Those with a discriminator that they no longer have, and no call to vouch for them.
    reshaped: u32,
    /// Those of the misfits that lack their call.
    lost_calls: u32,
    same_calls: u32,
    /// Those that call a function which might be the same under a new name.
    doubtful_calls: u32,
    /// The lines that hold code now.
    present_lines: u32,
    /// Known only with probes.
    pub same_checksum: Option<bool>,
}

impl Likeness {
    /// `is_new_call` tells whether a slot could be calling a profiled function in disguise.
    pub fn of(
        old: &Shape,
        new: &Shape,
        moves: Option<&LocationMap>,
        is_new_call: impl Fn(&Slot) -> bool,
    ) -> Self {
        let mut likeness = Self { present_lines: new.lines().count() as u32, ..Self::default() };
        let mut has_stray_call = false;
        for line in old.lines() {
            let places = line.iter().map(|slot| slot.present_location(moves));
            let now = places
                .clone()
                .flatten()
                .map(|place| new.line(place.offset))
                .find(|now| !now.is_empty());
            let now = now.unwrap_or_default();
            likeness.lines += 1;
            if line.iter().any(|slot| now.iter().any(|it| it.shares_callee(slot))) {
                likeness.same_calls += 1;
                continue;
            }
            likeness.reshaped += u32::from(
                places.clone().any(|place| place.and_then(|place| new.at(place)).is_none()),
            );
            if line.iter().all(|slot| slot.callees.is_empty()) {
                likeness.misfits += u32::from(now.is_empty());
            } else if now.iter().any(&is_new_call) {
                likeness.doubtful_calls += 1;
            } else if !now.is_empty() && !has_stray_call && is_called_anywhere(line, new) {
                // The back end puts the odd tail call on the line of its condition.
                has_stray_call = true;
            } else {
                likeness.misfits += 1;
                likeness.lost_calls += 1;
            }
        }
        likeness
    }

    /// A shared callee is much less likely to be chance than a line that merely exists.
    pub fn points(self) -> u32 {
        self.lines - self.misfits + 3 * self.same_calls
    }

    /// Whether this could be the same function after an edit. It takes other evidence too.
    pub fn is_compatible(self) -> bool {
        5 * self.misfits <= self.lines && 4 * self.lines >= self.present_lines
    }

    /// Whether every profiled line is still there, with its call.
    pub fn fits(self) -> bool {
        self.misfits == 0 && self.doubtful_calls == 0 && self.same_checksum != Some(false)
    }

    /// Whether so much is amiss that this is rather another function than an edited one.
    pub fn is_contradicted(self) -> bool {
        self.same_calls == 0 && 3 * self.misfits > self.lines
    }

    pub fn lost_a_call(self) -> bool {
        self.lost_calls > 0
    }

    /// Whether this looks like the same function, unedited.
    pub fn is_identical(self) -> bool {
        self.misfits == 0
            && self.doubtful_calls <= self.same_calls
            && 4 * self.reshaped <= self.lines
            && 2 * self.lines >= self.present_lines
            && self.same_checksum != Some(false)
    }

    /// Whether the agreement alone rules out chance, in a program of many similar functions.
    pub fn is_distinctive(self) -> bool {
        let is_long_pattern =
            self.lines as usize >= LONG_PATTERN && 5 * self.lines >= 4 * self.present_lines;
        // Two calls alone are too little: many short functions lock and unlock.
        (self.same_calls >= 2 && self.points() >= 12) || is_long_pattern
    }

    /// A quick test that spares most comparisons.
    pub fn may_be_distinctive(lines: usize, same_calls: usize) -> bool {
        same_calls >= 2 || lines >= LONG_PATTERN
    }

    /// Whether almost any short function would agree as well.
    pub fn is_slight(self) -> bool {
        self.same_calls == 0 && self.lines < 6
    }
}

fn is_called_anywhere(line: &[Slot], new: &Shape) -> bool {
    line.iter().any(|slot| new.0.iter().any(|it| it.shares_callee(slot)))
}
