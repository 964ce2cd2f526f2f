//! The profile as one module sees it: decoded on demand, found under changed names and
//! locations, and added to as calls turn out not to be inlined.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_policy::contexts::ContextTree;
use sprof_policy::relocation::Relocation;
use sprof_profile::{Header, Location, Name, Profile, Samples, SamplesId, Store, Traits};

use super::diagnostics::{self, Failure};
use super::files::Files;
use super::naming::Naming;
use super::remapper::Remapper;
use super::report::{BodyId, Journal};
use super::symbols::{canonical_name, canonical_symbol};
use crate::llvm::{Function, Module};
use crate::settings::Inputs;

pub struct Catalog<'a> {
    pub profile: Profile<'a>,
    /// Present exactly if the profile is context-sensitive.
    pub contexts: Option<ContextTree<'a>>,
    pub relocations: Relocations<'a>,
    pub naming: Naming<'a>,
    /// Kept only for a report.
    pub journal: Option<Journal<'a>>,
    /// What has been enrolled in the journal and repaired.
    adopted: FxHashSet<SamplesId>,
    path: &'a Path,
    flatten: bool,
    remapper: Option<Remapper<'a>>,
    /// The profiled name of each function that was found to be renamed, by its symbol.
    old_names: FxHashMap<&'a [u8], &'a [u8]>,
    /// Samples gathered for functions that the profile has only as inlined instances.
    outlined: FxHashMap<&'a [u8], SamplesId>,
}

/// The moved locations of each edited function.
pub struct Relocations<'a> {
    by_function: FxHashMap<Name<'a>, Relocation>,
    /// Flattened samples stand in for those of the file.
    flatten: bool,
}

impl<'a> Relocations<'a> {
    pub fn install(&mut self, mut by_function: FxHashMap<Name<'a>, Relocation>) {
        by_function.retain(|_, relocation| !relocation.is_empty());
        self.by_function = by_function;
    }

    /// Where `samples` hold what is now at `location`.
    ///
    /// Quirk: samples that a merge created are taken to be fresh.
    pub fn place(&self, samples: &Samples<'a>, location: Location) -> Location {
        let relocation =
            self.by_function.get(&samples.name).filter(|_| samples.from_file || self.flatten);
        relocation.map_or(location, |relocation| relocation.apply(location))
    }
}

impl<'a> Catalog<'a> {
    pub fn load(
        module: Module<'a>,
        inputs: &'a Inputs,
        files: &'a Files,
        naming: Naming<'a>,
        flatten: bool,
    ) -> Result<Self, Failure> {
        let (path, traits) = (&*inputs.profile, files.profile.traits());
        let wanted: Vec<_> = module.functions().map(|f| canonical_name(f, traits)).collect();
        let remapping = inputs.remapping.as_deref().zip(files.remapping.as_deref());
        let mut remapper = remapping
            .map(|(path, text)| {
                Remapper::new(text, &wanted).map_err(|e| diagnostics::bad_remapping(path, &e))
            })
            .transpose()?;
        let remapping_is_futile = remapper.take_if(|_| traits.md5).is_some();

        let names = wanted.iter().map(|symbol| naming.name(symbol));
        let is_wanted = remapper.as_ref().map(|remapper| |name: &[u8]| remapper.is_wanted(name));
        let mut profile =
            (files.profile.load_names(names, is_wanted.as_ref().map(|test| test as _)))
                .map_err(|error| diagnostics::unreadable_profile(path, &error))?;
        for warning in profile.take_warnings() {
            diagnostics::warn_about_profile(module, path, &warning);
        }
        if remapping_is_futile {
            let text = "Profile data remapping cannot be applied to profile data using MD5 names \
                        (original mangled names are not available).";
            diagnostics::warn_about_profile(module, path, text);
        }
        if let Some(remapper) = &mut remapper {
            profile
                .names()
                .into_iter()
                .filter_map(Name::text)
                .for_each(|name| remapper.add_profile_name(name));
        }

        let mut catalog = Self {
            profile,
            contexts: None,
            relocations: Relocations { by_function: FxHashMap::default(), flatten },
            naming,
            journal: inputs.report_folder.as_ref().map(|_| Journal::default()),
            adopted: FxHashSet::default(),
            path,
            flatten,
            remapper,
            old_names: FxHashMap::default(),
            outlined: FxHashMap::default(),
        };
        // The journal follows merges from the first on.
        catalog.end_turn();
        catalog.contexts = traits.context_sensitive.then(|| catalog.context_tree());
        Ok(catalog)
    }

    fn context_tree(&mut self) -> ContextTree<'a> {
        // Quirk: flattening leaves no contexts, yet functions still look for theirs.
        let mut contexts = if self.flatten { Vec::new() } else { self.profile.contexts() };
        for context in &mut contexts {
            let leaf = self.store()[context.samples].name;
            self.adopt(context.samples, || BodyId::context(context, leaf));
            for frame in &mut context.callers {
                frame.location = self
                    .naming
                    .moves(frame.name)
                    .map_or(frame.location, |moves| moves.apply(frame.location));
            }
        }
        ContextTree::new(contexts, self.store())
    }

    /// Takes in samples from the file. Repairing them here, once, spares every later step
    /// from knowing that the code has moved.
    fn adopt(&mut self, root: SamplesId, id: impl FnOnce() -> BodyId) {
        if (self.journal.is_none() && self.naming.repairs.is_empty()) || !self.adopted.insert(root)
        {
            return;
        }
        let store = &mut self.profile.store;
        if let Some(journal) = &mut self.journal {
            journal.enrol(store, root, id());
        }
        let mut pending = vec![root];
        while let Some(samples) = pending.pop() {
            if let Some(moves) = self.naming.moves(store[samples].name) {
                store.relocate(samples, |location| moves.apply(location));
            }
            pending.extend(store[samples].instances().iter().map(|instance| instance.samples));
        }
    }

    pub fn end_turn(&mut self) {
        if let Some(journal) = &mut self.journal {
            journal.end_turn(&mut self.profile.store);
        }
    }

    pub fn traits(&self) -> Traits {
        self.profile.traits()
    }

    pub fn store(&self) -> &Store<'a> {
        &self.profile.store
    }

    /// Reads the samples of functions that the module does not name.
    ///
    /// Quirk: with a remapping file, all that was read before is read again, and adds up.
    pub fn load_more(&mut self, names: &[&'a [u8]]) -> Result<(), Failure> {
        self.remapper.iter_mut().for_each(|remapper| remapper.want(names));
        let is_wanted =
            self.remapper.as_ref().map(|remapper| |name: &[u8]| remapper.is_wanted(name));
        (self.profile.load_more(names, is_wanted.as_ref().map(|test| test as _)))
            .map_err(|error| diagnostics::unreadable_profile(self.path, &error))
    }

    pub fn add_old_name(&mut self, function: Function<'a>, old_name: &'a [u8]) {
        // Quirk: it is filed under the full symbol, but looked for under the canonical one.
        self.old_names.insert(function.name(), old_name);
    }

    pub fn remapped(&self, symbol: &[u8]) -> Option<&'a [u8]> {
        self.remapper.as_ref()?.profile_name(symbol)
    }

    /// The names under which the profile may know a canonical symbol, best first.
    /// All but the first are rare, and computed only if the first fails.
    fn aliases(&self, symbol: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let old_name = self.old_names.get(symbol).copied();
        old_name.into_iter().chain(self.remapped(old_name.unwrap_or(symbol)))
    }

    /// The context-free samples that the file has for a canonical symbol.
    pub fn top_level(&mut self, symbol: &'a [u8]) -> Option<SamplesId> {
        self.top_level_named(symbol)
            .or_else(|| self.aliases(symbol).find_map(|alias| self.top_level_named(alias)))
    }

    fn top_level_named(&mut self, symbol: &'a [u8]) -> Option<SamplesId> {
        let name = self.naming.name(symbol);
        let (samples, id): (_, fn(Name) -> BodyId) =
            match self.flatten.then(|| self.profile.flattened(name)).flatten() {
                Some(samples) => (samples, BodyId::flattened),
                None => (self.profile.top_level(name)?, BodyId::top_level),
            };
        self.adopt(samples, || id(name));
        Some(samples)
    }

    /// The name, total and checksum of everything at the top level that passes the filter.
    pub fn headers(&mut self, mut keep: impl FnMut(&Header<'a>) -> bool) -> Vec<Header<'a>> {
        if !self.flatten {
            return self.profile.headers().filter(keep).collect();
        }
        let names = self.profile.names().into_iter();
        let headers = names.filter_map(|name| {
            let id = self.profile.flattened(name)?;
            Some(Header {
                name,
                total: self.store()[id].total,
                checksum: self.store()[id].checksum,
            })
        });
        headers.filter(|header| keep(header)).collect()
    }

    /// The samples to annotate a function with, now that its turn has come.
    pub fn samples_for_turn(&mut self, function: Function<'a>) -> Option<SamplesId> {
        let traits = self.traits();
        let symbol = canonical_name(function, traits);
        if let Some(contexts) = &mut self.contexts {
            return contexts.build_base(self.naming.name(symbol), &mut self.profile.store);
        }
        self.top_level(symbol).or_else(|| {
            self.outlined.get(symbol).or_else(|| self.outlined.get(self.remapped(symbol)?)).copied()
        })
    }

    /// The instance of `callee` that `owner` has at a call. Without a name, the busiest one.
    pub fn instance(
        &self,
        owner: SamplesId,
        call: Location,
        callee: &'a [u8],
    ) -> Option<SamplesId> {
        let (store, traits) = (self.store(), self.traits());
        let instances = store[owner].instances_at(self.relocations.place(&store[owner], call));
        if instances.is_empty() {
            return None;
        }
        let named = |symbol| {
            let index =
                instances.binary_search_by_key(&self.naming.name(symbol), |instance| instance.name);
            index.ok().map(|index| instances[index].samples)
        };
        let busiest =
            || instances.iter().map(|instance| instance.samples).max_by_key(|&id| store[id].total);
        let symbol = canonical_symbol(callee, traits);
        named(symbol)
            .or_else(|| self.aliases(symbol).find_map(named))
            .or_else(|| symbol.is_empty().then(busiest)?)
    }

    /// Credits `callee` with an instance that was not inlined, and returns what received it.
    pub fn merge_into_callee(&mut self, instance: SamplesId, callee: Function<'a>) -> SamplesId {
        let traits = self.traits();
        let destination = self.top_level(canonical_name(callee, traits)).unwrap_or_else(|| {
            // Quirk: this ignores the callee's suffix policy, which its own search obeys.
            let symbol = canonical_symbol(callee.name(), traits);
            *self
                .outlined
                .entry(symbol)
                .or_insert_with(|| self.profile.store.add_empty(self.naming.name(symbol)))
        });
        let store = &mut self.profile.store;
        // Quirk: the instance's calls are relocated, although they are as old as the rest.
        store.merge(destination, instance, |samples, call| self.relocations.place(samples, call));
        store.mark_synthetic(destination);
        destination
    }
}
