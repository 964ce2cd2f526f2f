//! The one answer to "whose samples are these?".

use std::collections::hash_map::Entry;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use sprof_profile::{
    Context, Error, Guid, Instance, Location, Name, Profile, ProfileFile, Samples, SamplesId,
    SuffixPolicy, Traits,
};

use crate::remapping::Remapper;
use crate::stale::Rules;
use crate::{
    FunctionId, Match, Matcher, Matches, NameChange, Survey, SurveyedFunction, rust_symbol,
};

/// Links the module's functions to the profile's names, and their code to its locations.
///
/// A function without a [`Match`] is known by its own name, and its code has not moved.
pub struct Binding<'a> {
    traits: Traits,
    /// Each function's instances and contexts are summed into one record, as for `-O0`.
    flatten: bool,
    matches: Matches<'a>,
    has_new_crate_hashes: bool,
    remapper: Option<Remapper<'a>>,
    /// None for a name that several functions claim.
    functions: FxHashMap<Name<'a>, Option<FunctionId>>,
    /// Those of LLVM's stale matching, once that has started.
    rules: Rules,
    /// The records that LLVM's stale matching has made.
    copies: IndexMap<Name<'a>, SamplesId, FxBuildHasher>,
}

/// The part of a profile file that was read for a module.
pub struct Records<'a> {
    pub profile: Profile<'a>,
    /// Quirk: contexts that stale matching reads later on are not among them.
    pub contexts: Vec<Context<'a>>,
}

impl<'a> Binding<'a> {
    /// Binds the functions by their names and by `matches`, and reads their records.
    pub fn new(
        file: &'a ProfileFile,
        survey: &Survey<'a>,
        matches: Matches<'a>,
        remapper: Option<Remapper<'a>>,
        flatten: bool,
    ) -> Result<(Self, Records<'a>), Error> {
        let traits = file.traits();
        let has_new_crate_hashes = matches.iter().any(|it| it.name_change == NameChange::CrateHash);
        let mut binding = Self {
            traits,
            flatten,
            matches,
            has_new_crate_hashes,
            remapper,
            functions: FxHashMap::default(),
            rules: Rules::default(),
            copies: IndexMap::default(),
        };
        let mut profile = binding.read_records(file, survey)?;
        binding.claim_names(survey);
        // Quirk: flattening leaves no contexts, yet functions still look for theirs.
        let contexts =
            if traits.context_sensitive && !flatten { profile.contexts() } else { vec![] };
        Ok((binding, Records { profile, contexts }))
    }

    fn read_records(
        &mut self,
        file: &'a ProfileFile,
        survey: &Survey<'a>,
    ) -> Result<Profile<'a>, Error> {
        let symbols =
            Vec::from_iter(survey.functions.iter().map(|function| self.symbol_of(function)));
        let shares = self.matches.iter().flat_map(|found| &found.shares).map(|&(name, _)| name);
        let others = shares.chain(self.matches.inliners().iter().copied());
        let names = Vec::from_iter(symbols.iter().map(|symbol| self.name(symbol)).chain(others));
        let Some(remapper) = &mut self.remapper else { return file.load_names(names, None) };
        symbols.iter().for_each(|symbol| remapper.want(symbol));
        let profile = file.load_names(names, Some(&|name| remapper.is_wanted(name)))?;
        for name in profile.names().into_iter().filter_map(Name::text) {
            remapper.add_profile_name(name);
        }
        Ok(profile)
    }

    /// Reads the records of functions that the module does not name.
    ///
    /// Quirk: with a remapping file, all that was read before is read again, and adds up.
    pub(crate) fn read_more(
        &mut self,
        profile: &mut Profile<'a>,
        names: &[&'a [u8]],
    ) -> Result<(), Error> {
        let load =
            if self.rules.always_reads_again { Profile::load_again } else { Profile::load_more };
        let Some(remapper) = &mut self.remapper else { return load(profile, names, None) };
        names.iter().for_each(|name| remapper.want(name));
        load(profile, names, Some(&|name| remapper.is_wanted(name)))
    }

    fn claim_names(&mut self, survey: &Survey<'a>) {
        let mut claims = FxHashMap::default();
        // Quirk: an exact name overrides a contested one, but only if it comes later.
        for &id in &survey.symbol_table_order {
            let (mut symbol, canonical) = (survey[id].symbol, self.symbol_of(&survey[id]));
            claims.insert(self.name(symbol), Some(id));
            if canonical != symbol && !canonical.is_empty() {
                symbol = canonical;
                match claims.entry(self.name(symbol)) {
                    Entry::Vacant(free) => _ = free.insert(Some(id)),
                    Entry::Occupied(mut contested) => _ = contested.insert(None),
                }
            }
            if let Some(remapped) = self.remapped(symbol) {
                claims.entry(self.name(remapped)).or_insert(Some(id));
            }
        }
        // A copy such as `f.cfi` has the code, although `f` may still be declared.
        for (id, function) in survey.iter().filter(|(_, function)| function.is_defined()) {
            if let Some(found) = self.matches.for_symbol(self.symbol_of(function)) {
                claims.insert(found.profile_name, Some(id));
            }
        }
        self.functions = claims;
    }

    /// Takes in a match of LLVM's stale profile matching, which runs once the records are read.
    pub(crate) fn add(&mut self, function: FunctionId, found: Match<'a>) {
        if found.name_change == NameChange::Renamed {
            self.functions.remove(&Name::Text(found.symbol));
            self.functions.entry(found.profile_name).or_insert(Some(function));
        }
        self.matches.insert(found);
    }

    pub(crate) fn follow(&mut self, rules: Rules) {
        self.rules = rules;
    }

    /// Gives a name a record, unless it has one.
    pub(crate) fn add_copy(&mut self, name: Name<'a>, record: SamplesId) {
        self.copies.entry(name).or_insert(record);
    }

    /// The records that are not the file's.
    pub fn copies(&self) -> impl Iterator<Item = SamplesId> {
        self.copies.values().copied()
    }

    pub fn traits(&self) -> Traits {
        self.traits
    }

    pub fn flattens(&self) -> bool {
        self.flatten
    }

    pub fn matches(&self) -> &Matches<'a> {
        &self.matches
    }

    /// The canonical form of a symbol that comes without a function, and so without a policy.
    pub fn canonical<'s>(&self, symbol: &'s [u8]) -> &'s [u8] {
        self.traits.canonical(symbol, SuffixPolicy::Selected)
    }

    /// The canonical symbol that a function goes by.
    pub fn symbol_of(&self, function: &SurveyedFunction<'a>) -> &'a [u8] {
        self.matches.symbol_of(function, self.traits)
    }

    /// The profile's name for a canonical symbol.
    pub fn name(&self, symbol: &'a [u8]) -> Name<'a> {
        let found = self.matches.for_symbol(symbol).filter(|it| it.matcher == Matcher::Sprof);
        found.map_or_else(|| self.traits.name(symbol), |found| found.profile_name)
    }

    /// Tries each name that the profile may have for a canonical symbol, the best first.
    ///
    /// Quirk: LLVM's renames are only a second choice, and are filed under the full symbol.
    fn find<T>(
        &self,
        symbol: &'a [u8],
        follow_renames: bool,
        mut look_up: impl FnMut(Name<'a>) -> Option<T>,
    ) -> Option<T> {
        look_up(self.name(symbol)).or_else(|| {
            let renamed = self.matches.for_symbol(symbol).filter(|found| {
                found.matcher == Matcher::Llvm && found.name_change == NameChange::Renamed
            });
            let old_name =
                renamed.filter(|_| follow_renames).and_then(|found| found.profile_name.text());
            let mut aliases = old_name.into_iter().chain(self.remapped(old_name.unwrap_or(symbol)));
            aliases.find_map(|alias| look_up(self.name(alias)))
        })
    }

    /// The call-site samples of a canonical symbol, among those of one call.
    pub fn instance(&self, instances: &[Instance<'a>], symbol: &'a [u8]) -> Option<SamplesId> {
        let named = |name| instances.binary_search_by_key(&name, |instance| instance.name).ok();
        self.find(symbol, true, named).map(|index| instances[index].samples).or_else(|| {
            // The call itself says which instance of a generic function it was, whatever the hash.
            let is_same = |name: &[u8]| rust_symbol::differ_only_in_hashes(symbol, name);
            let instances = instances.iter().filter(|_| self.has_new_crate_hashes);
            match Vec::from_iter(instances.filter(|it| it.name.text().is_some_and(is_same)))[..] {
                [only] => Some(only.samples),
                _ => None,
            }
        })
    }

    /// The equivalent of a symbol under the remapping file.
    pub fn remapped(&self, symbol: &[u8]) -> Option<&'a [u8]> {
        self.remapper.as_ref()?.profile_name(symbol)
    }

    /// The context-free record that the file has for a canonical symbol.
    pub fn record(&self, profile: &mut Profile<'a>, symbol: &'a [u8]) -> Option<SamplesId> {
        self.find(symbol, self.rules.renames_reach_records, |name| {
            let flattened = self.flatten.then(|| profile.flattened(name)).flatten();
            flattened
                .or_else(|| profile.top_level(name))
                .or_else(|| self.copies.get(&name).copied())
        })
    }

    /// The function that a name of the profile stands for.
    pub fn function(&self, name: Name<'a>) -> Option<FunctionId> {
        self.functions.get(&name).copied().flatten()
    }

    /// Each name that stands for a function, in no particular order.
    pub fn functions(&self) -> impl Iterator<Item = (Name<'a>, FunctionId)> {
        self.functions.iter().filter_map(|(&name, &function)| Some((name, function?)))
    }

    pub(crate) fn is_claimed(&self, name: Name<'a>) -> bool {
        self.functions.contains_key(&name)
    }

    /// The GUID by which later passes and the linker know a function of the profile.
    ///
    /// Quirk: LLVM leaves a function that it has found to be renamed under its old GUID.
    pub fn present_guid(&self, name: Name<'a>) -> Guid {
        let found = self.matches.for_profile_name(name).filter(|it| it.matcher == Matcher::Sprof);
        // A namesake in this module would be taken for it.
        let is_free = |symbol: &&'a [u8]| !self.is_claimed(self.name(symbol));
        let of_another_module =
            || Some(self.matches.static_names.symbol(name.text()?)).filter(is_free);
        found.map(|found| found.symbol).or_else(of_another_module).map_or(name.guid(), Guid::of)
    }

    /// Where `samples` hold the code that is now at `location`. None for code that is new.
    ///
    /// Quirk: LLVM's matches do not reach samples that a merge has created.
    pub fn locate(&self, samples: &Samples<'a>, location: Location) -> Option<Location> {
        self.locate_if(samples.name, location, |matcher| {
            matcher == Matcher::Sprof || samples.from_file || self.flatten
        })
    }

    /// The same for a call that is known only by its caller's name, as in a calling context.
    ///
    /// Quirk: LLVM's matches do not reach these.
    pub fn locate_call(&self, caller: Name<'a>, location: Location) -> Option<Location> {
        self.locate_if(caller, location, |matcher| matcher == Matcher::Sprof)
    }

    /// Quirk: in two places, LLVM applies its matches to a location that is the profile's already.
    pub fn locate_again(&self, samples: &Samples<'a>, location: Location) -> Location {
        let applies = |matcher| matcher == Matcher::Llvm && (samples.from_file || self.flatten);
        self.locate_if(samples.name, location, applies).unwrap_or(location)
    }

    fn locate_if(
        &self,
        name: Name<'a>,
        location: Location,
        applies: impl FnOnce(Matcher) -> bool,
    ) -> Option<Location> {
        match self.matches.for_profile_name(name) {
            Some(Match { locations: Some(map), matcher, .. }) if applies(*matcher) => {
                map.profiled(location)
            }
            _ => Some(location),
        }
    }
}
