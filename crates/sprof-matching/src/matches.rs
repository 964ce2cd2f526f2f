//! What a matcher says about a function whose name or code has changed since it was profiled.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sprof_profile::{Name, SuffixPolicy, Traits};

use crate::stem::StaticNames;
use crate::{LocationMap, SurveyedFunction};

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
    /// It does not differ, but LLVM would look for only the part before the first dot.
    CutAtDot,
    /// It is that of a piece which a later pass splits off, such as a coroutine's `.resume`.
    Split,
    /// By the number of a lambda, a closure or an OpenMP region.
    Renumbered,
    /// By the hashes in a Rust symbol.
    CrateHash,
    /// It is that of a twin with the same machine code.
    Folded,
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
    /// Further names whose samples are the function's too, each with the reason.
    pub shares: Vec<(Name<'a>, NameChange)>,
    /// None if the code is where it was.
    pub locations: Option<LocationMap>,
    /// Only probes have a checksum.
    pub checksum_changed: bool,
    /// If not, the names probably belong together: enough to report, but not to act on.
    pub is_certain: bool,
    pub matcher: Matcher,
}

impl Match<'_> {
    /// Whether the function's signature, its library's version or its crate's hash has changed.
    pub fn has_new_symbol(&self) -> bool {
        matches!(self.name_change, NameChange::Renamed | NameChange::CrateHash)
    }
}

/// Matches, which can be found from either side.
#[derive(Clone, Debug, Default)]
pub struct Matches<'a> {
    list: Vec<Match<'a>>,
    by_symbol: FxHashMap<&'a [u8], usize>,
    by_profile_name: FxHashMap<Name<'a>, usize>,
    by_share: FxHashMap<Name<'a>, (usize, NameChange)>,
    /// The records that have call-site samples which may be left for this module to gather.
    inliners: Vec<Name<'a>>,
    /// Those of other modules, which this one can reach through a pointer.
    pub(crate) static_names: StaticNames,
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

    /// The match that has `name` among its shares, and the reason.
    pub fn sharing(&self, name: Name<'a>) -> Option<(&Match<'a>, NameChange)> {
        self.by_share.get(&name).map(|&(index, reason)| (&self.list[index], reason))
    }

    /// The canonical symbol that a function goes by. It is LLVM's, unless that has lost too much.
    pub fn symbol_of(&self, function: &SurveyedFunction<'a>, traits: Traits) -> &'a [u8] {
        let is_cut = !self.is_empty() && function.canonical != function.symbol;
        let whole = is_cut.then(|| traits.canonical(function.symbol, SuffixPolicy::Selected));
        let found = whole.and_then(|symbol| self.for_symbol(symbol));
        found.filter(|it| it.matcher == Matcher::Sprof).map_or(function.canonical, |it| it.symbol)
    }

    pub fn inliners(&self) -> &[Name<'a>] {
        &self.inliners
    }

    /// Adds what is known of the functions in other modules.
    pub(crate) fn among(self, inliners: Vec<Name<'a>>, static_names: StaticNames) -> Self {
        Self { inliners, static_names, ..self }
    }

    /// Without the doubtful ones.
    pub fn certain(&self) -> Self {
        let certain = self.iter().filter(|found| found.is_certain).cloned();
        Self::from_iter(certain).among(self.inliners.clone(), self.static_names)
    }

    /// The first match of a symbol stands.
    pub(crate) fn insert(&mut self, found: Match<'a>) {
        let index = self.list.len();
        if *self.by_symbol.entry(found.symbol).or_insert(index) == index {
            self.by_profile_name.entry(found.profile_name).or_insert(index);
            self.by_share
                .extend(found.shares.iter().map(|&(name, reason)| (name, (index, reason))));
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
