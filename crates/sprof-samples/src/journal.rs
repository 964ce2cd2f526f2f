//! Notes which samples were used, and follows them back through merges to the file.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_profile::{Context, Guid, Location, Name, SamplesId, Store};

/// Names a set of samples by its place in the profile, the same way in every module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BodyId(pub u64);

impl BodyId {
    const OUTSIDE: Self = Self(0);
    const FLATTENED: Self = Self(1);

    pub fn top_level(name: Name) -> Self {
        Self::OUTSIDE.child(Location::default(), name)
    }

    /// Stands for all bodies of a function at once.
    pub fn flattened(name: Name) -> Self {
        Self::FLATTENED.child(Location::default(), name)
    }

    pub fn context(context: &Context, leaf: Name) -> Self {
        let (caller, call) = (context.callers.iter())
            .fold((Self::OUTSIDE, Location::default()), |(id, call), frame| {
                (id.child(call, frame.name), frame.location)
            });
        caller.child(call, leaf)
    }

    /// It has 53 bits, as the report promises.
    pub fn child(self, call: Location, name: Name) -> Self {
        let words = [self.0, call.offset.into(), call.discriminator.into(), name.guid().0];
        Self(Guid::of(words.map(u64::to_le_bytes).as_flattened()).0 >> 11)
    }
}

/// An instruction took its weight from a record.
#[derive(Clone, Copy)]
pub struct Use {
    pub line: u32,
    /// The instruction has another location than the record.
    pub is_relocated: bool,
}

/// What the annotation of one function has looked at.
pub struct Usage {
    bodies: Vec<SamplesId>,
    /// Kept only for a journal. A body is listed once an instruction has looked into it.
    lookups: Option<BTreeMap<SamplesId, FxHashMap<Location, Use>>>,
}

impl Usage {
    pub(crate) fn new(keep_lookups: bool) -> Self {
        Self { bodies: Vec::new(), lookups: keep_lookups.then(BTreeMap::new) }
    }

    pub fn keeps_lookups(&self) -> bool {
        self.lookups.is_some()
    }

    /// Notes that these samples annotate code in the function.
    pub fn note_body(&mut self, samples: SamplesId) {
        if self.bodies.last() != Some(&samples) {
            self.bodies.push(samples);
        }
    }

    pub fn note_lookup(&mut self, owner: SamplesId, found: Option<(Location, Use)>) {
        if let Some(lookups) = &mut self.lookups {
            lookups.entry(owner).or_default().extend(found);
        }
    }

    pub(crate) fn bodies(&self) -> impl Iterator<Item = SamplesId> {
        self.bodies.iter().copied()
    }
}

#[derive(Default)]
pub struct Journal {
    bodies: FxHashMap<SamplesId, BodyId>,
    /// What has been merged into each set of samples.
    sources: FxHashMap<SamplesId, Vec<SamplesId>>,
    uses: FxHashMap<BodyId, FxHashMap<Location, Use>>,
}

impl Journal {
    /// Follows the merges in `store` from now on.
    pub(crate) fn new(store: &mut Store) -> Self {
        store.take_merges();
        Self::default()
    }

    /// Call this for samples that are fresh from the file.
    pub(crate) fn enrol(&mut self, store: &Store, root: SamplesId, id: BodyId) {
        let mut pending = vec![(root, id)];
        while let Some((samples, id)) = pending.pop() {
            self.bodies.insert(samples, id);
            pending.extend(
                store[samples]
                    .instances()
                    .iter()
                    .map(|it| (it.samples, id.child(it.location, it.name))),
            );
        }
    }

    /// Credits a function's uses to all that had been merged by now. A later merge comes too late.
    pub(crate) fn enter(&mut self, usage: Usage, store: &mut Store) {
        for merge in store.take_merges() {
            self.sources.entry(merge.destination).or_default().push(merge.source);
        }
        for (owner, uses) in usage.lookups.into_iter().flatten() {
            let (mut pending, mut seen) = (vec![owner], FxHashSet::from_iter([owner]));
            while let Some(samples) = pending.pop() {
                if let Some(&body) = self.bodies.get(&samples) {
                    let own = store[samples]
                        .records()
                        .iter()
                        .filter_map(|it| uses.get_key_value(&it.location));
                    self.uses.entry(body).or_default().extend(own);
                }
                let sources = self.sources.get(&samples).into_iter().flatten();
                pending.extend(sources.filter(|&&source| seen.insert(source)));
            }
        }
    }

    /// None if no instruction ever looked into the body.
    pub fn uses(&self, body: BodyId, name: Name) -> Option<&FxHashMap<Location, Use>> {
        self.uses.get(&body).or_else(|| self.uses.get(&BodyId::flattened(name)))
    }
}
