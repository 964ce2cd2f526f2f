//! Decides what became of each record of one body.

use rustc_hash::FxHashMap;
use sprof_matching::{Match, Matcher, NameChange};
use sprof_profile::Location;
use sprof_report::{Cause, Fate};
use sprof_samples::Use;

pub fn name_cause(change: NameChange) -> Option<Cause> {
    Some(match change {
        NameChange::None => return None,
        NameChange::SourcePath => Cause::SourcePath,
        NameChange::Suffix | NameChange::Renamed => Cause::Renamed,
        NameChange::CutAtDot => Cause::CutAtDot,
        NameChange::Split => Cause::Split,
        NameChange::Renumbered => Cause::Renumbered,
        NameChange::CrateHash => Cause::CrateHash,
        NameChange::Folded => Cause::Folded,
    })
}

/// Decides the fates in one body.
pub struct BodyFates<'r> {
    /// Or why nothing looked into the body.
    pub uses: Result<&'r FxHashMap<Location, Use>, Cause>,
    /// How the function has changed, whether that was acted on or not.
    pub drift: Option<&'r Match<'r>>,
    pub applied: Option<&'r Match<'r>>,
    /// What had to be overcome for the body to reach its function.
    pub overcome: Option<Cause>,
    pub probe_based: bool,
}

impl BodyFates<'_> {
    fn edit_cause(&self) -> Cause {
        if self.probe_based { Cause::ChecksumChanged } else { Cause::LinesMoved }
    }

    fn is_displaced(&self, location: Location) -> bool {
        self.drift
            .and_then(|found| found.locations.as_ref())
            .is_some_and(|moves| moves.displaces(location))
    }

    /// LLVM's matching moves only calls, so it does not count.
    fn is_aligned(&self) -> bool {
        self.applied.is_some_and(|it| it.matcher == Matcher::Sprof && it.locations.is_some())
    }

    fn use_of(&self, location: Location) -> Option<Use> {
        self.uses.ok()?.get(&location).copied()
    }

    pub fn obstacle_at(&self, call: Location) -> Option<Cause> {
        let is_astray = self.is_displaced(call) && !self.is_aligned();
        self.uses.err().or(is_astray.then(|| self.edit_cause()))
    }

    pub fn fate(&self, location: Location) -> Fate {
        if let Err(cause) = self.uses {
            return Fate::Lost(cause);
        }
        let is_displaced = self.is_displaced(location);
        let is_edited = is_displaced || self.drift.is_some_and(|found| found.checksum_changed);
        let Some(found) = self.use_of(location) else {
            return Fate::Lost(if is_edited { self.edit_cause() } else { Cause::NoInstruction });
        };
        if is_displaced && !found.is_relocated && !self.is_aligned() {
            // The count went to whatever code has taken its line.
            return Fate::Lost(self.edit_cause());
        }
        let edit = (is_edited || found.is_relocated).then(|| self.edit_cause());
        self.overcome.or(edit).map_or(Fate::Applied, Fate::Recovered)
    }

    pub fn line(&self, location: Location, first_line: Option<u32>) -> Option<u32> {
        if self.probe_based {
            return self.use_of(location).map(|found| found.line);
        }
        let moves = self.drift.and_then(|found| found.locations.as_ref());
        let moves = moves.filter(|moves| moves.displaces(location));
        let offset = moves.map_or(Some(location), |moves| moves.present(location))?.offset;
        first_line?.checked_add_signed(u16::try_from(offset).ok()?.cast_signed().into())
    }
}
