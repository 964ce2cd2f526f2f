//! sprof's own matching: works out how a module's source has drifted from its profile.
//!
//! The result is one [`Match`](crate::Match) for each function whose name or lines have changed.
//! Improved mode binds by them. In exact mode they only tell a report why samples were lost.

mod alignment;
mod copies;
mod likeness;
mod pairing;
mod renames;
mod shape;
mod source_paths;
#[cfg(test)]
mod tests;

use sprof_profile::{Error, ProfileFile};

use self::pairing::Pairing;
use crate::{Code, Matches, Survey};

/// The kinds of change to look for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub copies: bool,
    pub source_paths: bool,
    pub renames: bool,
    pub moves: bool,
}

impl Scope {
    pub fn covers(self, other: Self) -> bool {
        let parts = |scope: Self| [scope.copies, scope.source_paths, scope.renames, scope.moves];
        parts(self).into_iter().zip(parts(other)).all(|(own, needed)| own || !needed)
    }
}

/// The surest rules go first, since each pair is evidence for the rules after it.
pub fn find<'a>(
    file: &'a ProfileFile,
    survey: &Survey<'a>,
    code: &dyn Code<'a>,
    scope: Scope,
) -> Result<Matches<'a>, Error> {
    let mut pairing = Pairing::new(file, survey, code)?;
    if scope.copies {
        pairing.match_copies();
    }
    if scope.source_paths {
        pairing.match_source_paths();
    }
    if scope.renames {
        pairing.match_renames();
    }
    Ok((0..pairing.functions.len())
        .filter_map(|index| pairing.conclude(index, scope.moves))
        .collect())
}
