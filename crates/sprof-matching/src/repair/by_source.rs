//! Functions whose symbol has changed although their name in the source has not.
//!
//! A symbol also holds hashes, versions, parameter types and the numbers of lambdas. Those that
//! differ only in these form a *family*. Within one, a name that is unique settles a pair. Any
//! other needs evidence: a paired caller that has both at one call, or code that agrees.

mod evidence;
mod instances;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_profile::Name;

use super::families::Families;
use super::pairing::{Pairing, SourceId};
use super::ranking::clear_winners;
use super::source_name::{Difference, may_be_numbered, rough_family};
use crate::NameChange;

/// Each round follows calls one level up. Calls downwards are followed to their end at once.
const MAX_ROUNDS: usize = 24;
/// The code of a function is compared with that of at most this many names.
const MAX_CANDIDATES: usize = 24;

struct SourceMatcher<'p, 'm, 'a> {
    pairing: &'p mut Pairing<'m, 'a>,
    families: Families<'m, 'a>,
    callers: FxHashMap<SourceId, Vec<SourceId>>,
    /// The functions that are looking for a name.
    open: BTreeSet<SourceId>,
    /// Those whose own name is in the profile, but has come under doubt.
    doubted: BTreeSet<SourceId>,
    /// Paired functions whose calls have yet to be followed.
    to_follow: Vec<SourceId>,
    /// The candidates of each open function, with their points, until a callee of it is paired.
    candidates: BTreeMap<SourceId, Vec<(Name<'a>, u32)>>,
    has_drifted: bool,
}

pub(super) fn pair(pairing: &mut Pairing) {
    let mut matcher = SourceMatcher::new(pairing);
    let is_rebuilt = matcher.is_rebuilt_crate();
    matcher.doubt_numbered_functions();
    for _ in 0..MAX_ROUNDS {
        matcher.follow_calls();
        if !(matcher.pair_by_name_and_code() || is_rebuilt && matcher.pair_remaining_instances()) {
            break;
        }
    }
    matcher.follow_calls();
    matcher.restore_doubted();
}

impl<'p, 'm, 'a> SourceMatcher<'p, 'm, 'a> {
    fn new(pairing: &'p mut Pairing<'m, 'a>) -> Self {
        let mut callers = FxHashMap::<_, Vec<_>>::default();
        for caller in pairing.ids() {
            pairing
                .callees(caller)
                .for_each(|callee| callers.entry(callee).or_default().push(caller));
        }
        Self {
            families: Families::new(pairing.file, pairing.code),
            callers,
            open: pairing.unknown_functions().into_iter().collect(),
            doubted: BTreeSet::new(),
            to_follow: pairing.ids().filter(|&id| pairing.is_known(id)).collect(),
            candidates: BTreeMap::new(),
            has_drifted: pairing.ids().any(|id| pairing.change(id) == NameChange::SourcePath),
            pairing,
        }
    }

    /// A number that the profile has too may have been another lambda's then.
    fn doubt_numbered_functions(&mut self) {
        for id in self.pairing.ids() {
            if self.pairing[id].has_code()
                && self.pairing.is_known(id)
                && may_be_numbered(self.pairing[id].symbol)
                && (self.pairing.likeness(id, self.pairing.profile_name(id), false))
                    .is_some_and(|likeness| !likeness.fits())
            {
                self.doubt(id);
            }
        }
    }

    /// Sets a function's own name free, if that name leaves room for doubt.
    fn doubt(&mut self, id: SourceId) {
        let function = &self.pairing[id];
        let is_by_name = self.pairing.is_known(id) && self.pairing.has_own_name(id);
        if is_by_name
            && (function.is_generic || self.families.source_name(function.symbol).is_numbered())
            && self.doubted.insert(id)
        {
            self.pairing.unpair(id, NameChange::Renumbered);
            self.open.insert(id);
            self.candidates.clear();
            self.to_follow.extend(self.callers.get(&id).into_iter().flatten());
        }
    }

    fn accept(&mut self, id: SourceId, name: Name<'a>) {
        self.open.remove(&id);
        self.candidates.remove(&id);
        self.to_follow.push(id);
        if name == self.pairing.own_name(id) {
            return self.pairing.restore_own_name(id);
        }
        let former_owner = self.pairing.function_named(name);
        let is_renumbered = former_owner.is_some() || self.doubted.contains(&id);
        let change = if is_renumbered { NameChange::Renumbered } else { self.change(id, name) };
        self.pairing.pair(id, name, change, true);
        if self.differs(id, name) == Difference::Version
            || matches!(change, NameChange::CrateHash | NameChange::SourcePath)
        {
            self.note_drift();
        }
        self.callers.get(&id).into_iter().flatten().for_each(|it| _ = self.candidates.remove(it));
        // The templates that were instantiated for a renumbered lambda are renumbered with it.
        for moved in [id].into_iter().chain(former_owner).filter(|_| is_renumbered) {
            let callers = self.callers.get(&moved).into_iter().flatten().copied();
            for neighbour in Vec::from_iter(callers.chain(self.pairing.callees(moved))) {
                self.doubt(neighbour);
            }
        }
    }

    fn note_drift(&mut self) {
        if !std::mem::replace(&mut self.has_drifted, true) {
            self.candidates.clear();
            self.to_follow.extend(self.pairing.ids().filter(|&id| self.pairing.is_known(id)));
        }
    }

    /// Pairs the callees that a paired function and its record have at the same call. This ends,
    /// since a function is queued only at a pairing, a doubt or the first sign of drift, once each.
    fn follow_calls(&mut self) {
        while let Some(caller) = self.to_follow.pop() {
            for (id, name) in self.same_calls(caller) {
                if self.open.contains(&id)
                    && !self.pairing.is_claimed(name)
                    && self.is_plausible(id, name)
                {
                    self.accept(id, name);
                }
            }
        }
    }

    fn same_calls(&mut self, caller: SourceId) -> Vec<(SourceId, Name<'a>)> {
        let calls_open = self.pairing.callees(caller).any(|callee| self.open.contains(&callee));
        let name = self.pairing.profile_name(caller);
        let Some(old) = calls_open.then(|| self.pairing.profiled_shape(name)).flatten() else {
            return Vec::new();
        };
        let is_free = |name: &Name<'a>| !self.pairing.is_claimed(*name);
        if !old.shape.0.iter().flat_map(|slot| &slot.callees).any(is_free) {
            return Vec::new();
        }
        let new = self.pairing.shape_by_own_names(caller);
        let blurred = [&old.shape, &new].map(|shape| self.families.blur(shape));
        let moves = self.pairing.moves(caller, (&blurred[0], old.checksum), &blurred[1]);

        let mut pairs = Vec::new();
        for slot in &old.shape.0 {
            let Some(now) = new.successor_of(slot, moves.as_ref()) else { continue };
            for &name in slot.callees.iter().filter(|name| is_free(name)) {
                let family = self.families.blur_name(name);
                let members =
                    now.callees.iter().filter(|&&it| self.families.blur_name(it) == family);
                let members = members.filter_map(|&it| self.pairing.function_named(it));
                if let [only] = Vec::from_iter(members.filter(|id| self.open.contains(id)))[..] {
                    pairs.push((only, name));
                }
            }
        }
        pairs
    }

    /// Returns whether it paired anything.
    fn pair_by_name_and_code(&mut self) -> bool {
        for id in self.open.clone() {
            if !self.candidates.contains_key(&id) {
                let candidates = self.find_candidates(id);
                self.candidates.insert(id, candidates);
            }
        }
        let scored = self.candidates.iter().flat_map(|(&id, candidates)| {
            candidates.iter().map(move |&(name, points)| (points, id, name))
        });
        let winners = clear_winners(scored.filter(|it| !self.pairing.is_claimed(it.2)).collect());
        winners.iter().for_each(|&(_, id, name)| self.accept(id, name));
        !winners.is_empty()
    }

    fn find_candidates(&mut self, id: SourceId) -> Vec<(Name<'a>, u32)> {
        let (symbol, pairing) = (self.pairing[id].symbol, &*self.pairing);
        // With the hashes of its crates unchanged, a symbol that the profile lacks is just cold.
        if symbol.starts_with(b"_R")
            && self.doubted.is_empty()
            && !self.families.has_rebuilt_crate(symbol)
        {
            return Vec::new();
        }
        let members = self.families.members(symbol, |name| !pairing.is_claimed(Name::Text(name)));
        let mut names = Vec::from_iter(members.into_iter().map(Name::Text));
        if names.len() > MAX_CANDIDATES {
            let paired = pairing.callees(id).filter(|&callee| pairing.has_other_name(callee));
            let paired = FxHashSet::from_iter(paired.map(|callee| pairing.profile_name(callee)));
            names.retain(|&name| {
                let old = (!paired.is_empty()).then(|| self.pairing.profiled_shape(name)).flatten();
                old.is_some_and(|old| old.shape.callees().any(|callee| paired.contains(&callee)))
            });
        }
        if names.len() > MAX_CANDIDATES {
            return Vec::new();
        }
        names.into_iter().filter_map(|name| Some((name, self.points(id, name)?))).collect()
    }

    /// Whether the module or the profile has another member of the function's family.
    fn has_sibling(&mut self, id: SourceId) -> bool {
        let symbol = self.pairing[id].symbol;
        let family = self.families.source_name(symbol).family;
        let others = self.pairing.ids().filter(|&it| it != id).map(|it| self.pairing[it].symbol);
        let mut others = others.filter(|it| rough_family(it) == rough_family(symbol));
        others.any(|it| self.families.source_name(it).family == family)
            || self.families.members(symbol, |_| true).len() > 1
    }

    /// A function keeps its own name if no other has taken it, unless its code speaks against it.
    fn restore_doubted(&mut self) {
        for id in Vec::from_iter(self.doubted.intersection(&self.open).copied()) {
            let name = self.pairing.own_name(id);
            let is_lost = self.pairing.is_claimed(name)
                || (!self.pairing[id].is_generic
                    && self.is_refuted(id, name)
                    && self.has_sibling(id));
            if !is_lost {
                self.pairing.restore_own_name(id);
            }
        }
    }
}
