//! Copies a profile that was read into a draft.

use sprof_profile::{Error, ProfileFile, SamplesId, Store};

use crate::draft::{Context, Draft, Spelling, name_of_hash};
use crate::samples::{Name, Samples};

impl Draft {
    /// Drafts are walked by recursion. This much stack is enough for the deepest inlining that the
    /// readers accept, and only what is used of it takes memory.
    pub const STACK_SIZE: usize = 1 << 30;

    /// Leaves out the file's counts of vtables.
    pub fn import(file: &ProfileFile) -> Result<Self, Error> {
        let traits = file.traits();
        let mut draft = Self {
            functions: Default::default(),
            context_sensitive: traits.context_sensitive,
            flow_sensitive: traits.flow_sensitive,
            partial: file.summary().partial,
            spelling: match traits.md5 {
                true => Spelling::Hashes { keeps_uniq_suffix: traits.keeps_uniq_suffix },
                false => Spelling::Symbols,
            },
            symbols: file.listed_symbols().map(Name::from).collect(),
        };
        let mut profile = file.load_whole()?;
        for context in profile.contexts() {
            let callers = context.callers.iter().map(|it| (name(it.name), it.location)).collect();
            let function = name(profile.store[context.samples].name);
            draft.add(Context { callers, function }, copy(&profile.store, context.samples));
        }
        Ok(draft)
    }
}

fn name(name: sprof_profile::Name) -> Name {
    name.text().map_or_else(|| name_of_hash(name.guid()), Name::from)
}

fn copy(store: &Store, id: SamplesId) -> Samples {
    let source = &store[id];
    let mut samples = Samples {
        total: source.total,
        head: source.head,
        checksum: source.checksum,
        attributes: source.attributes,
        ..Samples::default()
    };
    for record in source.records() {
        samples.record(record.location).count = record.count;
    }
    for target in source.targets() {
        samples.record(target.location).add_target(name(target.name), target.count);
    }
    for instance in source.instances() {
        *samples.inlinee(instance.location, &name(instance.name)) = copy(store, instance.samples);
    }
    samples
}
