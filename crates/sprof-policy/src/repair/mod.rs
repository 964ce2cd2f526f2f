//! Works out how a module's source has drifted from its profile, and how to undo that.
//!
//! The result is one [`Repair`] for each function whose name or lines have changed. The
//! improved mode applies them to the samples before anything else looks at those. In the
//! exact mode they only tell a report why samples were lost.

mod alignment;
mod likeness;
mod moves;
mod renames;
mod shape;
mod source_paths;
mod suffixes;
mod survey;
#[cfg(test)]
mod tests;
mod wire;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sprof_profile::Name;

pub use self::moves::Moves;
pub use self::shape::{Callee, Site};
pub use self::survey::{Kinship, Scope, SourceFunction, SourceModule, survey};

/// How the profile's name for a function differs from the module's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NameChange {
    None,
    /// By a suffix that a compiler adds to a copy, such as `.cfi`.
    Suffix,
    /// By the hash of the source path that a static function carries.
    SourcePath,
    Renamed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repair<'a> {
    /// The function's canonical name in the module.
    pub symbol: &'a [u8],
    pub profile_name: Name<'a>,
    pub name_change: NameChange,
    /// If not, the names probably belong together: enough to mention, but not to act on.
    pub is_certain: bool,
    /// None if the code is as it was.
    pub moves: Option<Moves>,
    /// Only probes have a checksum.
    pub checksum_changed: bool,
}

/// Repairs, found from either side.
#[derive(Clone, Debug, Default)]
pub struct Repairs<'a> {
    list: Vec<Repair<'a>>,
    by_symbol: FxHashMap<&'a [u8], usize>,
    by_profile_name: FxHashMap<Name<'a>, usize>,
}

impl<'a> Repairs<'a> {
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Repair<'a>> {
        self.list.iter()
    }

    pub fn for_symbol(&self, symbol: &[u8]) -> Option<&Repair<'a>> {
        self.by_symbol.get(symbol).map(|&index| &self.list[index])
    }

    pub fn for_profile_name(&self, name: Name<'a>) -> Option<&Repair<'a>> {
        self.by_profile_name.get(&name).map(|&index| &self.list[index])
    }

    /// The first repair of a symbol stands.
    pub fn insert(&mut self, repair: Repair<'a>) {
        let index = self.list.len();
        if *self.by_symbol.entry(repair.symbol).or_insert(index) == index {
            self.by_profile_name.entry(repair.profile_name).or_insert(index);
            self.list.push(repair);
        }
    }
}

impl<'a> FromIterator<Repair<'a>> for Repairs<'a> {
    fn from_iter<I: IntoIterator<Item = Repair<'a>>>(repairs: I) -> Self {
        let mut all = Self::default();
        repairs.into_iter().for_each(|repair| all.insert(repair));
        all
    }
}
