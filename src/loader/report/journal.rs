//! Notes which samples were used, and follows them back through merges to the file.

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_profile::{Context, Guid, Location, Name, SamplesId, Store};
use sprof_report::Decision;

use crate::llvm::Function;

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

/// The inliner's work on one function.
pub struct Inlining<'a> {
    pub function: Function<'a>,
    pub decisions: Vec<Decision>,
    pub imports: Vec<Name<'a>>,
}

#[derive(Default)]
pub struct Journal<'a> {
    bodies: FxHashMap<SamplesId, BodyId>,
    /// What has been merged into each set of samples.
    sources: FxHashMap<SamplesId, Vec<SamplesId>>,
    in_this_turn: FxHashMap<SamplesId, FxHashMap<Location, Use>>,
    /// A body is listed once an instruction has looked into it, even in vain.
    uses: FxHashMap<BodyId, FxHashMap<Location, Use>>,
    pub inlinings: Vec<Inlining<'a>>,
}

impl<'a> Journal<'a> {
    /// Call this for samples that are fresh from the file.
    pub fn enrol(&mut self, store: &Store<'a>, root: SamplesId, id: BodyId) {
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

    pub fn note_lookup(&mut self, owner: SamplesId, location: Location, found: Option<Use>) {
        self.in_this_turn.entry(owner).or_default().extend(found.map(|found| (location, found)));
    }

    /// Credits the turn's uses to all that had been merged by now. A later merge comes too late.
    pub fn end_turn(&mut self, store: &mut Store<'a>) {
        for merge in store.take_merges() {
            self.sources.entry(merge.destination).or_default().push(merge.source);
        }
        let mut owners = Vec::from_iter(mem::take(&mut self.in_this_turn));
        owners.sort_by_key(|&(owner, _)| owner);
        for (owner, uses) in owners {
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
    pub(super) fn uses(&self, body: BodyId, name: Name) -> Option<&FxHashMap<Location, Use>> {
        self.uses.get(&body).or_else(|| self.uses.get(&BodyId::flattened(name)))
    }
}
