//! Takes in a module's records, and hands each function its own.

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_matching::{Binding, Records};
use sprof_profile::{Location, Profile, SamplesId, Store};

use crate::contexts::{ContextTree, NameHash};
use crate::journal::{BodyId, Journal, Usage};

/// No instruction has an offset this large.
const BEYOND_ALL_CODE: u32 = 1 << 16;

/// Where a profile keeps the samples that a callee has at one particular call.
pub(crate) enum Layout<'a> {
    /// Inside the caller's record, as call-site samples, if the callee was inlined there.
    Nested,
    /// In a calling context of their own, inlined or not.
    Contexts(ContextTree<'a>),
}

pub struct ModuleSamples<'a> {
    pub(crate) binding: &'a Binding<'a>,
    pub(crate) profile: Profile<'a>,
    pub(crate) layout: Layout<'a>,
    /// Samples gathered for functions that the profile has only as call-site samples.
    pub(crate) outlined: FxHashMap<&'a [u8], SamplesId>,
    /// Kept only for a report.
    journal: Option<Journal>,
    adopted: FxHashSet<SamplesId>,
}

impl<'a> ModuleSamples<'a> {
    pub fn new(
        binding: &'a Binding<'a>,
        records: Records<'a>,
        context_hash: Option<NameHash>,
        keep_journal: bool,
    ) -> Self {
        let Records { mut profile, contexts } = records;
        let mut samples = Self {
            binding,
            journal: keep_journal.then(|| Journal::new(&mut profile.store)),
            profile,
            layout: Layout::Nested,
            outlined: FxHashMap::default(),
            adopted: FxHashSet::default(),
        };
        if binding.traits().context_sensitive {
            for context in &contexts {
                let leaf = samples.store()[context.samples].name;
                samples.adopt(context.samples, || BodyId::context(context, leaf));
            }
            samples.layout =
                Layout::Contexts(ContextTree::new(contexts, samples.store(), context_hash));
        }
        samples
    }

    /// From here on, a count that most of the merged copies lacked is marked as a fragment.
    pub fn mark_fragments(&mut self) {
        self.profile.store.track_witnesses();
    }

    pub fn binding(&self) -> &'a Binding<'a> {
        self.binding
    }

    pub fn store(&self) -> &Store<'a> {
        &self.profile.store
    }

    /// The samples to annotate a function with. Call this once its callers have been annotated,
    /// since it gathers the contexts that they have not inlined.
    pub fn begin_function(&mut self, symbol: &'a [u8]) -> Option<(SamplesId, Usage)> {
        let root = match &mut self.layout {
            Layout::Contexts(tree) => {
                tree.build_base(self.binding.name(symbol), &mut self.profile.store)
            }
            Layout::Nested => self.record(symbol).or_else(|| {
                let outlined = |symbol| self.outlined.get(symbol).copied();
                outlined(symbol).or_else(|| outlined(self.binding.remapped(symbol)?))
            }),
        };
        Some((root?, Usage::new(self.journal.is_some())))
    }

    /// Takes note of the samples that a function has used up.
    pub fn end_function(&mut self, usage: Usage) {
        if let Layout::Contexts(tree) = &mut self.layout {
            usage.bodies().for_each(|samples| tree.mark_inlined(samples));
        }
        if let Some(journal) = &mut self.journal {
            journal.enter(usage, &mut self.profile.store);
        }
    }

    pub fn into_journal(self) -> Journal {
        self.journal.unwrap_or_default()
    }

    /// The context-free record that the file has for a canonical symbol.
    pub(crate) fn record(&mut self, symbol: &'a [u8]) -> Option<SamplesId> {
        let id = self.binding.record(&mut self.profile, symbol)?;
        let (name, from_file) = (self.store()[id].name, self.store()[id].from_file);
        self.adopt(
            id,
            || if from_file { BodyId::top_level(name) } else { BodyId::flattened(name) },
        );
        Some(id)
    }

    /// Prepares samples that are fresh from the file.
    pub(crate) fn adopt(&mut self, root: SamplesId, id: impl FnOnce() -> BodyId) {
        let is_needless = self.journal.is_none() && self.binding.matches().is_empty();
        if is_needless || !self.adopted.insert(root) {
            return;
        }
        if let Some(journal) = &mut self.journal {
            journal.enrol(&self.profile.store, root, id());
        }
        self.set_aside_deleted_code(root);
    }

    /// The first count of a body is taken for the number of its calls, so it must not be that of
    /// code which is gone.
    fn set_aside_deleted_code(&mut self, root: SamplesId) {
        let store = &mut self.profile.store;
        let mut pending = vec![root];
        while let Some(id) = pending.pop() {
            let found = self.binding.matches().for_profile_name(store[id].name);
            if let Some(map) = found.and_then(|found| found.locations.as_ref()) {
                store.relocate(id, |location| match map.present(location) {
                    Some(_) => location,
                    None => Location { offset: location.offset + BEYOND_ALL_CODE, ..location },
                });
            }
            pending.extend(store[id].instances().iter().map(|instance| instance.samples));
        }
    }
}
