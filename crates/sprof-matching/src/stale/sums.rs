//! Each function's samples summed over all its instances, as stale matching sees them.

use rustc_hash::FxHashMap;
use sprof_profile::{Name, Profile, SamplesId};

/// The profile's flattened records, and what matching has added to them. The additions are kept
/// apart, since an unoptimized build is annotated from the originals.
#[derive(Default)]
pub(super) struct Sums<'a>(FxHashMap<Name<'a>, SamplesId>);

impl<'a> Sums<'a> {
    pub fn get(&self, profile: &mut Profile<'a>, name: Name<'a>) -> Option<SamplesId> {
        self.0.get(&name).copied().or_else(|| profile.flattened(name))
    }

    /// Adds a record, and each of its instances, to the sum of its function.
    ///
    /// Quirk: a record that was read from the start then counts twice.
    pub fn add_flattened(&mut self, profile: &mut Profile<'a>, record: SamplesId) {
        let mut pending = vec![record];
        while let Some(id) = pending.pop() {
            let sum = self.editable(profile, profile.store[id].name);
            profile.store.add_outlined(sum, id);
            pending.extend(profile.store[id].instances().iter().rev().map(|it| it.samples));
        }
    }

    /// Adds `samples` to the sum of `name`, and returns a copy of the result.
    pub fn add(
        &mut self,
        profile: &mut Profile<'a>,
        name: Name<'a>,
        samples: SamplesId,
    ) -> SamplesId {
        let sum = self.editable(profile, name);
        profile.store.merge(sum, samples, |_, location| location);
        profile.store[sum].name = name;
        profile.store[sum].attributes = Default::default();
        copy(profile, name, Some(sum))
    }

    fn editable(&mut self, profile: &mut Profile<'a>, name: Name<'a>) -> SamplesId {
        *self.0.entry(name).or_insert_with(|| {
            let original = profile.flattened(name);
            copy(profile, name, original)
        })
    }
}

fn copy<'a>(profile: &mut Profile<'a>, name: Name<'a>, original: Option<SamplesId>) -> SamplesId {
    let copy = profile.store.add_empty(name);
    if let Some(original) = original {
        profile.store.merge(copy, original, |_, location| location);
    }
    copy
}
