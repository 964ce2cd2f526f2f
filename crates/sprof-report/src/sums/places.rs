//! Where in the source a record's samples belong.

use crate::format::{Cause, Fate};

use super::build::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// In today's source.
    Line(u32),
    /// The offset or probe id of a record whose line is not known.
    Offset(u32),
    /// The offset of the code to which the optimizer gave line 0, which stands for no line.
    LineZero(u32),
}

impl Place {
    pub fn of(record: &Outcome, line_zero: Option<u32>) -> Self {
        match (record.location.offset, record.line) {
            (offset, _) if line_zero == Some(offset) => Self::LineZero(offset),
            (offset, 0) => Self::Offset(offset),
            (_, line) => Self::Line(line),
        }
    }
}

/// An offset has 16 bits, and wraps for a line above the function's first.
pub fn signed(offset: u32) -> i16 {
    offset as i16
}

pub fn offset_of_line_zero(first_line: u32) -> u32 {
    first_line.wrapping_neg() & 0xffff
}

/// The offset that stands for line 0 in a function of a line-based profile, if any has samples.
///
/// A profile has only the distance from the function's first line, so this is that line, negated.
/// If the function has moved since, it is the farthest offset above the function, provided that
/// no code is there. Real code can be: a C++ constructor has the initializers of its members.
pub fn line_zero<'r>(
    first_line: u32,
    records: impl Iterator<Item = &'r Outcome> + Clone,
) -> Option<u32> {
    let offsets = records.clone().map(|record| record.location.offset);
    let unmoved = offset_of_line_zero(first_line);
    if first_line > 0 && offsets.clone().any(|offset| offset == unmoved) {
        return Some(unmoved);
    }
    let farthest = offsets.filter(|&it| signed(it) < 0).min_by_key(|&it| signed(it))?;
    let mut there = records.filter(|record| record.location.offset == farthest);
    there
        .all(|record| record.line == 0 || record.fate == Fate::Lost(Cause::NoInstruction))
        .then_some(farthest)
}
