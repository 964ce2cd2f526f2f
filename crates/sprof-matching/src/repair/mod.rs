//! sprof's own matching: works out how a module's source has drifted from its profile.
//!
//! The result is one [`Match`](crate::Match) for each function whose name or lines have changed.
//! Improved mode binds by them. In exact mode they only tell a report why samples were lost.

mod alignment;
mod by_source;
mod copies;
mod families;
mod folded;
mod likeness;
mod pairing;
mod profiled;
mod ranking;
mod renames;
mod shape;
mod source_name;
mod source_paths;
#[cfg(test)]
mod tests;

use sprof_profile::{Error, ProfileFile};

use self::pairing::Pairing;
use self::profiled::ProfiledCode;
use crate::stem::StaticNames;
use crate::{Code, Matches, Survey};

/// The kinds of change to look for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub copies: bool,
    /// Symbols that LLVM would cut at their first dot, and pieces of functions.
    pub split_code: bool,
    pub source_paths: bool,
    pub source_names: bool,
    pub folded: bool,
    pub renames: bool,
    pub moves: bool,
    /// The call-site samples that the module's functions have in other modules' records.
    pub inlined_elsewhere: bool,
}

impl Scope {
    /// All that explains a loss. What was inlined elsewhere, that module's report explains.
    pub const EXPLANATIONS: Self = Self {
        copies: true,
        split_code: true,
        source_paths: true,
        source_names: true,
        folded: true,
        renames: true,
        moves: true,
        inlined_elsewhere: false,
    };

    /// The part that needs no look at the code, and so still works once that has been optimized.
    pub fn by_names_alone(self) -> Self {
        Self { copies: self.copies, split_code: self.split_code, ..Self::default() }
    }
}

type Rule = fn(&mut Pairing);

/// The surest rules go first, since each pair is evidence for the rules after it.
pub fn find<'a>(
    file: &'a ProfileFile,
    survey: &Survey<'a>,
    code: &dyn Code<'a>,
    scope: Scope,
) -> Result<Matches<'a>, Error> {
    let with_code = scope != scope.by_names_alone();
    let functions = survey.source_functions(file.traits(), code, scope.split_code, with_code);
    let profiled = ProfiledCode::read(file, &functions)?;
    let mut pairing = Pairing::new(functions, code, file, profiled);
    let rules: [(bool, Rule); 6] = [
        (scope.copies, copies::pair),
        (scope.source_paths, source_paths::pair),
        (scope.source_names && !file.traits().md5, by_source::pair),
        (scope.split_code, copies::gather_pieces),
        (scope.folded, folded::share),
        (scope.renames, renames::pair),
    ];
    rules.into_iter().filter(|&(is_wanted, _)| is_wanted).for_each(|(_, rule)| rule(&mut pairing));

    let inliners = if scope.inlined_elsewhere {
        let takers = pairing
            .ids()
            .filter(|&id| pairing[id].is_only_definition || pairing.has_other_name(id));
        let pieces = pairing.ids().flat_map(|id| pairing.shares(id)).map(|&(name, _)| name);
        pairing.profiled.inliners_of(takers.map(|id| pairing.profile_name(id)).chain(pieces))
    } else {
        Vec::new()
    };
    let matches =
        Matches::from_iter(pairing.ids().filter_map(|id| pairing.conclude(id, scope.moves)));
    let symbols = survey.functions.iter().map(|function| function.symbol);
    let static_names = scope.source_paths.then(|| StaticNames::like(symbols));
    Ok(matches.among(inliners, static_names.unwrap_or_default()))
}
