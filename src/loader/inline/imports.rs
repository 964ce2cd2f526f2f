//! Lists the functions that ThinLTO must import for the back end to repeat an inlining.

use sprof_profile::{Attributes, Name, SamplesId};

use super::Inliner;
use crate::llvm::Call;
use crate::loader::Loader;

impl<'a> Inliner<'_, '_, 'a> {
    pub(super) fn import_for(&mut self, call: Call<'a>) {
        let is_replayed = self.is_replayed(call);
        let starts = match call.is_indirect() {
            true => self.lookup.targets(call).instances,
            false => Vec::from_iter(self.lookup.instance(call)),
        };
        if starts.is_empty() && is_replayed {
            let name = call.called_symbol().map(Name::Text);
            self.outcome.imports.extend(name.map(|name| (name.guid(), name)));
        }
        for &instance in &starts {
            self.leave(call, Some(instance), "left to the ThinLTO back end");
        }
        // The instances of a pre-inlined profile are exactly those that are meant to be inlined.
        let all_are_chosen =
            self.settings.obey_preinliner && !self.turn.loader.traits.context_sensitive;
        let bar = if is_replayed || all_are_chosen { 0 } else { self.turn.loader.thresholds.hot };
        self.import_trees(starts, bar);
    }

    /// Takes the functions that clear the bar and are reached through others that do,
    /// along with their hot call targets, which the back end may promote and inline.
    fn import_trees(&mut self, mut pending: Vec<SamplesId>, bar: u64) {
        let Loader { symbols, naming, .. } = self.turn.loader;
        while let Some(id) = pending.pop() {
            if !self.clears(id, bar) {
                continue;
            }
            let samples = self.lookup.samples(id);
            let targets = samples.targets().iter().filter(|target| target.count > bar);
            let names = targets.map(|target| target.name).chain([samples.name]);
            self.outcome.imports.extend(
                names
                    .filter(|&name| symbols.is_external(name))
                    .map(|name| (naming.present_guid(name), name)),
            );
            match &self.lookup.catalog.contexts {
                Some(contexts) => pending.extend(contexts.callees_of(id)),
                None => pending.extend(samples.instances().iter().map(|instance| instance.samples)),
            }
        }
    }

    fn clears(&self, id: SamplesId, bar: u64) -> bool {
        let samples = self.lookup.samples(id);
        if !self.turn.loader.traits.context_sensitive {
            return samples.total > bar;
        }
        self.lookup.store().head_estimate(id) >= bar
            || (self.settings.obey_preinliner
                && samples.attributes.contains(Attributes::SHOULD_BE_INLINED))
    }
}
