//! Reads a whole profile, in any format, as a sequence of sample sets.

use std::path::Path;

use anyhow::Context;
use sprof_profile::{Attributes, Name, Profile, ProfileFile, ReadOptions, Samples};

pub fn open(path: &Path) -> anyhow::Result<ProfileFile> {
    ProfileFile::open(path, &ReadOptions::default()).with_context(|| path.display().to_string())
}

/// Visits each function, context and inlined instance, with the name of the function that it is
/// nested in, or else its own.
pub fn visit<'p>(profile: &mut Profile<'p>, mut visitor: impl FnMut(Name<'p>, &Samples<'p>)) {
    for context in profile.contexts() {
        let store = &profile.store;
        let outermost = store[context.samples].name;
        let mut pending = vec![&store[context.samples]];
        while let Some(samples) = pending.pop() {
            visitor(outermost, samples);
            let instances = samples.instances().iter().map(|instance| &store[instance.samples]);
            // The function's own profile repeats the counts of these.
            pending.extend(
                instances.filter(|it| !it.attributes.contains(Attributes::DUPLICATED_INTO_BASE)),
            );
        }
    }
}

/// The sum of the counts, without those of inlined instances.
pub fn own_samples(samples: &Samples<'_>) -> u64 {
    samples.records().iter().fold(0, |sum, record| sum.saturating_add(record.count))
}

pub fn kind(probe_based: bool, context_sensitive: bool) -> &'static str {
    match (probe_based, context_sensitive) {
        (false, false) => "line-based",
        (false, true) => "line-based, context-sensitive",
        (true, false) => "probe-based",
        (true, true) => "probe-based, context-sensitive",
    }
}
