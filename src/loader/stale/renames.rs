//! Recognizes a function that the profile knows under another name.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use sprof_algorithms::diff;
use sprof_profile::{Guid, Name, SamplesId};

use super::anchors::{self, Landmarks};
use crate::llvm::{Function, mangling};
use crate::loader::Loader;
use crate::loader::catalog::Catalog;
use crate::loader::diagnostics::Failure;
use crate::loader::symbols::{canonical_name, canonical_symbol};

#[derive(Default)]
pub struct Renames<'a> {
    /// The functions that the profile does not mention at all.
    new_functions: FxHashMap<Name<'a>, Function<'a>>,
    verdicts: FxHashMap<(Function<'a>, &'a [u8]), bool>,
    old_names: IndexMap<Function<'a>, &'a [u8], FxBuildHasher>,
    base_names: FxHashMap<&'a [u8], Option<Vec<u8>>>,
    /// Damage found in the middle of a diff, to be reported after it.
    failure: Option<Failure>,
}

/// The text of a profile name that no function of the module answers to.
pub fn unused_name<'a>(loader: &Loader<'a>, name: Name<'a>) -> Option<&'a [u8]> {
    name.text().filter(|_| !loader.symbols.is_claimed(name))
}

impl<'a> Renames<'a> {
    pub fn new(loader: &Loader<'a>, catalog: &mut Catalog<'a>) -> Self {
        let (traits, file) = (loader.traits, loader.file);
        let mut renames = Self::default();
        if !loader.settings.staleness.match_renames || traits.md5 {
            return renames;
        }
        for function in loader.module.functions().filter(|function| function.is_defined()) {
            let symbol = canonical_symbol(function.name(), traits);
            let is_known =
                catalog.profile.flattened(Name::Text(canonical_name(function, traits))).is_some()
                    || file.in_name_table(Name::Text(symbol))
                    || file.lists_symbol(symbol);
            if !is_known {
                renames.new_functions.insert(Name::Text(symbol), function);
            }
        }
        renames
    }

    pub fn are_possible(&self) -> bool {
        !self.new_functions.is_empty()
    }

    pub fn new_function(&self, name: Name<'a>) -> Option<Function<'a>> {
        self.new_functions.get(&name).copied()
    }

    /// Each renamed function with its old name.
    pub fn finish(self) -> Result<Vec<(Function<'a>, &'a [u8])>, Failure> {
        self.failure.map_or_else(|| Ok(self.old_names.into_iter().collect()), Err)
    }

    pub fn samples_under_old_name(
        &self,
        loader: &Loader<'a>,
        catalog: &mut Catalog<'a>,
        function: Function<'a>,
    ) -> Option<SamplesId> {
        let old_name = *self.old_names.get(&function)?;
        let flattened = catalog.profile.flattened(Name::Text(old_name));
        flattened.or_else(|| {
            loader.settings.staleness.rename_loads_profiles.then(|| catalog.top_level(old_name))?
        })
    }

    /// Whether `function` used to be called `old_name`.
    ///
    /// Quirk: a match counts at once, even if the diff that asked ends up not using it.
    pub fn test(
        &mut self,
        loader: &Loader<'a>,
        catalog: &mut Catalog<'a>,
        function: Function<'a>,
        old_name: &'a [u8],
    ) -> bool {
        if let Some(&verdict) = self.verdicts.get(&(function, old_name)) {
            return verdict;
        }
        let verdict = self.share_base_name(function.name(), old_name)
            || (self.find_samples(loader, catalog, old_name))
                .is_some_and(|samples| self.resembles(loader, catalog, function, samples));
        self.verdicts.insert((function, old_name), verdict);
        if verdict {
            self.old_names.insert(function, old_name);
        }
        verdict
    }

    /// This catches a changed signature. Quirk: it also takes `A::get` for `B::get`.
    fn share_base_name(&mut self, left: &'a [u8], right: &'a [u8]) -> bool {
        for symbol in [left, right] {
            self.base_names
                .entry(symbol)
                .or_insert_with(|| mangling::function_name(symbol).map(|name| name.base));
        }
        self.base_names[left].is_some() && self.base_names[left] == self.base_names[right]
    }

    fn find_samples(
        &mut self,
        loader: &Loader<'a>,
        catalog: &mut Catalog<'a>,
        name: &'a [u8],
    ) -> Option<SamplesId> {
        let flattened = catalog.profile.flattened(Name::Text(name));
        if flattened.is_some() || !loader.settings.staleness.rename_loads_profiles {
            return flattened;
        }
        if let Err(failure) = catalog.load_more(&[name]) {
            self.failure.get_or_insert(failure);
        }
        catalog.top_level(name)
    }

    fn resembles(
        &self,
        loader: &Loader<'a>,
        catalog: &Catalog<'a>,
        function: Function<'a>,
        samples: SamplesId,
    ) -> bool {
        let (traits, settings) = (loader.traits, &loader.settings.staleness);
        let samples = &catalog.store()[samples];
        // Small functions all look alike.
        let min_blocks = settings.rename_min_blocks as usize;
        if samples.records().len() < min_blocks
            || function.blocks().take(min_blocks).count() < min_blocks
        {
            return false;
        }
        if loader.descriptors.checksum(Guid::of(canonical_name(function, traits)))
            == Some(samples.checksum)
        {
            return true;
        }
        let (present, profiled) =
            (Landmarks::of(function, traits).anchors(), anchors::in_profile(samples));
        if present.len().min(profiled.len()) < settings.rename_min_anchors as usize {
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
        common.len() as f32 / profiled.len() as f32 * 100.0 > settings.rename_similarity as f32
    }
}
