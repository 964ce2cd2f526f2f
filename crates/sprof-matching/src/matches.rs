//! What a matcher says about a function whose name or code has changed since it was profiled.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sprof_profile::Name;

use crate::LocationMap;

/// How the profile's name for a function differs from the module's.
///
/// Bitcode stores these by their position, so a new kind goes at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NameChange {
    None,
    /// By a suffix that a compiler adds to a copy, such as `.cfi`.
    Suffix,
    /// By the hash of the source path that a static function carries.
    SourcePath,
    Renamed,
}

/// Who found a match. Exact mode has to apply LLVM's matches as patchily as LLVM does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matcher {
    Llvm,
    Sprof,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match<'a> {
    /// The function's name in the module.
    pub symbol: &'a [u8],
    pub profile_name: Name<'a>,
    pub name_change: NameChange,
    /// None if the code is where it was.
    pub locations: Option<LocationMap>,
    /// Only probes have a checksum.
    pub checksum_changed: bool,
    /// If not, the names probably belong together: enough to report, but not to act on.
    pub is_certain: bool,
    pub matcher: Matcher,
}

/// Matches, which can be found from either side.
#[derive(Clone, Debug, Default)]
pub struct Matches<'a> {
    list: Vec<Match<'a>>,
    by_symbol: FxHashMap<&'a [u8], usize>,
    by_profile_name: FxHashMap<Name<'a>, usize>,
}

impl<'a> Matches<'a> {
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Match<'a>> {
        self.list.iter()
    }

    pub fn for_symbol(&self, symbol: &[u8]) -> Option<&Match<'a>> {
        self.by_symbol.get(symbol).map(|&index| &self.list[index])
    }

    pub fn for_profile_name(&self, name: Name<'a>) -> Option<&Match<'a>> {
        self.by_profile_name.get(&name).map(|&index| &self.list[index])
    }

    /// The first match of a symbol stands.
    pub(crate) fn insert(&mut self, found: Match<'a>) {
        let index = self.list.len();
        if *self.by_symbol.entry(found.symbol).or_insert(index) == index {
            self.by_profile_name.entry(found.profile_name).or_insert(index);
            self.list.push(found);
        }
    }
}

impl<'a> FromIterator<Match<'a>> for Matches<'a> {
    fn from_iter<I: IntoIterator<Item = Match<'a>>>(matches: I) -> Self {
        let mut all = Self::default();
        matches.into_iter().for_each(|found| all.insert(found));
        all
    }
}
