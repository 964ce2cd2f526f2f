//! Call graph matching: recognizes a function that the profile knows under another name.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use sprof_algorithms::diff;
use sprof_profile::{Error, Guid, Name, Profile, ProfileFile, Samples, SamplesId};

use super::anchors::{self, IrLocations};
use super::rules::Rules;
use super::sums::Sums;
use crate::{Binding, Code, FunctionId, Survey};

#[derive(Clone, Copy, Default)]
pub struct RenameOptions {
    /// More than this percentage of the old function's anchors must be found in the new one.
    pub similarity: u32,
    pub min_blocks: u32,
    pub min_anchors: u32,
    /// Read a candidate's record if no function of the module has asked for it.
    pub read_candidates: bool,
    /// A module with this many functions is left alone.
    pub max_functions: Option<u32>,
    pub before_thin_link: bool,
}

/// Testing a candidate may read its record, so this holds the records while matching runs.
pub(super) struct Renames<'m, 'a> {
    survey: &'m Survey<'a>,
    code: &'m dyn Code<'a>,
    binding: &'m mut Binding<'a>,
    profile: &'m mut Profile<'a>,
    options: RenameOptions,
    rules: Rules,
    sums: Sums<'a>,
    /// The functions that the profile does not mention at all.
    new_functions: FxHashMap<Name<'a>, FunctionId>,
    verdicts: FxHashMap<(FunctionId, &'a [u8]), bool>,
    old_names: IndexMap<FunctionId, &'a [u8], FxBuildHasher>,
    /// The function that each name of the profile was first matched with.
    owners: FxHashMap<Name<'a>, FunctionId>,
    /// Only for settling who owns a name.
    by_symbol: FxHashMap<Name<'a>, FunctionId>,
    base_names: FxHashMap<&'a [u8], Option<Vec<u8>>>,
    /// Damage found in the middle of a diff, to be reported after it.
    error: Option<Error>,
}

impl<'m, 'a> Renames<'m, 'a> {
    pub fn new(
        file: &'a ProfileFile,
        (survey, code): (&'m Survey<'a>, &'m dyn Code<'a>),
        (binding, profile): (&'m mut Binding<'a>, &'m mut Profile<'a>),
        (options, rules): (Option<RenameOptions>, Rules),
    ) -> Self {
        let is_wanted = options.is_some() && !file.traits().md5;
        let defined = survey.iter().filter(|(_, function)| is_wanted && function.is_defined());
        let new_functions = defined.filter_map(|(id, function)| {
            let symbol = binding.canonical(function.symbol);
            let is_known = profile.flattened(binding.name(binding.symbol_of(function))).is_some()
                || file.in_name_table(binding.name(symbol))
                || file.lists_symbol(symbol);
            (!is_known).then_some((Name::Text(symbol), id))
        });
        let new_functions: FxHashMap<_, _> = new_functions.collect();
        let can_be_contested = rules.copies_contested_records && !new_functions.is_empty();
        let symbols = survey.iter().filter(|_| can_be_contested);
        let mut renames = Self {
            by_symbol: symbols.map(|(id, function)| (Name::Text(function.symbol), id)).collect(),
            new_functions,
            survey,
            code,
            binding,
            profile,
            options: options.unwrap_or_default(),
            rules,
            sums: Sums::default(),
            owners: FxHashMap::default(),
            verdicts: FxHashMap::default(),
            old_names: IndexMap::default(),
            base_names: FxHashMap::default(),
            error: None,
        };
        if rules.pairs_unique_base_names && renames.options.read_candidates {
            renames.pair_unique_base_names(file);
        }
        renames
    }

    /// Pairs each new function with the only name in the file's table that has its base name.
    fn pair_unique_base_names(&mut self, file: &'a ProfileFile) {
        let base_name = |symbol| self.code.cxx_name(symbol).map(|name| name.base);
        let mut ids = Vec::from_iter(self.new_functions.values().copied());
        ids.sort_unstable();
        let mut namesakes = IndexMap::<_, (Vec<_>, Vec<_>), FxBuildHasher>::default();
        for (base, id) in
            ids.into_iter().filter_map(|id| Some((base_name(self.survey[id].symbol)?, id)))
        {
            namesakes.entry(base).or_default().0.push(id);
        }
        if namesakes.is_empty() {
            return;
        }
        for name in file.names().filter(|&name| file.in_name_table(name)).filter_map(Name::text) {
            if let Some((_, old_names)) = base_name(name).and_then(|it| namesakes.get_mut(&it)) {
                old_names.push(name);
            }
        }
        let unique = namesakes.values().filter(|(new, old)| new.len() == 1 && old.len() == 1);
        let (ids, old_names): (Vec<_>, Vec<_>) = unique.map(|(new, old)| (new[0], old[0])).unzip();
        self.read(&old_names);
        for (id, old_name) in ids.into_iter().zip(old_names) {
            if self.unused_name(Name::Text(old_name)).is_some() {
                self.old_names.insert(id, old_name);
                self.owners.insert(Name::Text(old_name), id);
                self.add_to_sums(old_name);
            }
        }
    }

    pub fn binding(&self) -> &Binding<'a> {
        self.binding
    }

    pub fn samples(&self, id: SamplesId) -> &Samples<'a> {
        &self.profile.store[id]
    }

    pub fn are_possible(&self) -> bool {
        !self.new_functions.is_empty()
    }

    pub fn new_function(&self, name: Name<'a>) -> Option<FunctionId> {
        self.new_functions.get(&name).copied()
    }

    /// The text of a profile name that no function of the module answers to.
    pub fn unused_name(&self, name: Name<'a>) -> Option<&'a [u8]> {
        // Such a function was inlined everywhere and then deleted.
        let is_probed = |text| {
            self.rules.probed_names_are_in_use
                && !self.options.before_thin_link
                && self.survey.checksum(|| Guid::of(self.binding.canonical(text))).is_some()
        };
        name.text().filter(|text| !self.binding.is_claimed(name) && !is_probed(text))
    }

    /// Each renamed function with its old name.
    pub fn finish(self) -> Result<Vec<(FunctionId, &'a [u8])>, Error> {
        self.error.map_or_else(|| Ok(self.old_names.into_iter().collect()), Err)
    }

    /// All instances of the function summed, since any one of them may lack some calls.
    pub fn record_to_match(&mut self, id: FunctionId) -> Option<SamplesId> {
        self.sum(self.binding.name(self.binding.symbol_of(&self.survey[id]))).or_else(|| {
            let old_name = *self.old_names.get(&id)?;
            self.sum(Name::Text(old_name)).or_else(|| {
                self.options.read_candidates.then(|| self.binding.record(self.profile, old_name))?
            })
        })
    }

    fn sum(&mut self, name: Name<'a>) -> Option<SamplesId> {
        self.sums.get(self.profile, name)
    }

    /// Takes note of a call of `callee`, which the diff may have matched with one of `old_name`.
    /// If that name has gone to another function, the callee gets a copy of its samples.
    pub fn settle(&mut self, callee: Name<'a>, old_name: Option<Name<'a>>) {
        let Some(&id) = self.by_symbol.get(&callee) else { return };
        if let Some(old_name) = old_name.or_else(|| Some(Name::Text(self.old_names.get(&id)?)))
            && *self.owners.entry(old_name).or_insert(id) != id
            && let Some(samples) =
                self.sum(old_name).or_else(|| self.binding.record(self.profile, old_name.text()?))
        {
            self.give_copy(id, samples);
        }
    }

    fn give_copy(&mut self, id: FunctionId, samples: SamplesId) {
        let own_name = self.binding.canonical(self.survey[id].symbol);
        if self.verdicts.insert((id, own_name), true) != Some(true) {
            let copy = self.sums.add(self.profile, Name::Text(own_name), samples);
            self.profile.store[copy].from_file = true;
            self.binding.add_copy(Name::Text(own_name), copy);
            self.old_names.insert(id, own_name);
        }
    }

    /// Whether the function used to be called `old_name`.
    ///
    /// Quirk: a match counts at once, even if the diff that asked ends up not using it.
    pub fn test(&mut self, id: FunctionId, old_name: &'a [u8]) -> bool {
        if let Some(&verdict) = self.verdicts.get(&(id, old_name)) {
            return verdict;
        }
        let verdict = (self.rules.base_name_suffices
            && self.share_base_name(self.survey[id].symbol, old_name))
            || self.candidate_record(old_name).is_some_and(|samples| self.resembles(id, samples));
        self.verdicts.insert((id, old_name), verdict);
        if verdict {
            self.old_names.insert(id, old_name);
        }
        verdict
    }

    /// This catches a changed signature. Quirk: it also takes `A::get` for `B::get`.
    fn share_base_name(&mut self, left: &'a [u8], right: &'a [u8]) -> bool {
        for symbol in [left, right] {
            let base_name = || self.code.cxx_name(symbol).map(|name| name.base);
            self.base_names.entry(symbol).or_insert_with(base_name);
        }
        self.base_names[left].is_some() && self.base_names[left] == self.base_names[right]
    }

    fn candidate_record(&mut self, name: &'a [u8]) -> Option<SamplesId> {
        let flattened = self.sum(Name::Text(name));
        if flattened.is_some() || !self.options.read_candidates {
            return flattened;
        }
        self.read(&[name]);
        if !self.rules.flattens_candidates {
            return self.binding.record(self.profile, name);
        }
        self.add_to_sums(name);
        self.sum(Name::Text(name))
    }

    fn read(&mut self, names: &[&'a [u8]]) {
        if let Err(error) = self.binding.read_more(self.profile, names) {
            self.error.get_or_insert(error);
        }
    }

    fn add_to_sums(&mut self, name: &'a [u8]) {
        if let Some(record) = self.binding.record(self.profile, name) {
            self.sums.add_flattened(self.profile, record);
        }
    }

    fn resembles(&self, id: FunctionId, samples: SamplesId) -> bool {
        let samples = self.samples(samples);
        // Small functions all look alike.
        let min_blocks = self.options.min_blocks as usize;
        if samples.records().len() < min_blocks || self.code.block_count(id) < min_blocks {
            return false;
        }
        if self.survey.checksum(|| Guid::of(self.survey[id].canonical)) == Some(samples.checksum) {
            return true;
        }
        let present = IrLocations::new(self.code.call_sites(id)).anchors();
        let profiled = anchors::in_profile(samples);
        if present.len().min(profiled.len()) < self.options.min_anchors as usize {
            return false;
        }
        // Only renames that are known already count here, which keeps this from recursing.
        let is_known_rename = |new: Name<'a>, old: Name<'a>| {
            self.new_function(new)
                .zip(old.text())
                .is_some_and(|pair| self.verdicts.get(&pair) == Some(&true))
        };
        let common = diff::common_subsequence(present.len(), profiled.len(), |x, y| {
            let (new, old) = (present[x].callee, profiled[y].callee);
            new == old || is_known_rename(new, old)
        });
        let similarity = match self.rules.similarity_ignores_new_calls {
            true => common.len() as f32 / profiled.len() as f32,
            false => common.len() as f32 * 2.0 / (present.len() + profiled.len()) as f32,
        };
        similarity * 100.0 > self.options.similarity as f32
    }
}
