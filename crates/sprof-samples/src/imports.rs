//! The functions that ThinLTO must import for its back end to repeat an inlining.

use sprof_profile::{Attributes, Name, SamplesId};

use crate::module_samples::{Layout, ModuleSamples};

#[derive(Clone, Copy)]
pub struct ImportRules {
    pub hot_threshold: u64,
    /// The profile's generator has marked what is to be inlined.
    pub obey_preinliner: bool,
}

impl<'a> ModuleSamples<'a> {
    /// The hot functions under `instances` that are reached through other hot ones, along with
    /// their hot call targets, which the back end may promote and inline.
    pub fn worth_importing(&self, instances: Vec<SamplesId>, rules: ImportRules) -> Vec<Name<'a>> {
        let store = self.store();
        // The call-site samples of a pre-inlined profile are exactly those meant to be inlined.
        let bar = if rules.obey_preinliner && self.is_nested() { 0 } else { rules.hot_threshold };
        let (mut pending, mut names) = (instances, Vec::new());
        while let Some(id) = pending.pop() {
            let samples = &store[id];
            let is_chosen =
                rules.obey_preinliner && samples.attributes.contains(Attributes::SHOULD_BE_INLINED);
            match &self.layout {
                Layout::Nested if samples.total > bar => {
                    pending.extend(samples.instances().iter().map(|instance| instance.samples));
                }
                Layout::Contexts(tree) if is_chosen || store.head_estimate(id) >= bar => {
                    pending.extend(tree.callees_of(id));
                }
                _ => continue,
            }
            let targets = samples.targets().iter().filter(|target| target.count > bar);
            names.extend(targets.map(|target| target.name).chain([samples.name]));
        }
        names
    }
}
