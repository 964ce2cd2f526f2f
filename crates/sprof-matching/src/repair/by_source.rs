//! Functions whose symbol has changed although their name in the source has not.
//!
//! A symbol also holds hashes, versions, parameter types and the numbers of lambdas. Those that
//! differ only in these form a *family*. Within one, a name that is unique settles a pair. Any
//! other needs evidence: a paired caller that has both at one call, or code that agrees.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_profile::Name;

use super::families::Families;
use super::likeness::Likeness;
use super::pairing::{Pairing, SourceId};
use super::ranking::clear_winners;
use super::source_name::{Difference, Mangling, differ_in_linkage, may_be_numbered, rough_family};
use crate::NameChange;
use crate::stem::Stem;

/// Each round follows calls one level up. Calls downwards are followed to their end at once.
const MAX_ROUNDS: usize = 24;
/// The code of a function is compared with that of at most this many names.
const MAX_CANDIDATES: usize = 24;
/// For a call of a function that has been paired under another name.
const PAIRED_CALL: u32 = 6;
/// For the name that the function has anyway.
const OWN_NAME: u32 = 3;
const FEW_LINES: u32 = 3;

/// What it takes, short of a paired caller, to pair two symbols of a family.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Nothing,
    /// A few lines that are all in place will do.
    UneditedCode,
    AgreeingCode,
    DistinctiveCode,
    /// Also proof that names have changed at all, since the other may just be another instance.
    AgreeingCodeAndDrift,
    Caller,
}

/// How a function's code compares with that of one name in the profile.
struct Comparison {
    likeness: Likeness,
    /// The calls that agree only thanks to a pair found here.
    paired_calls: u32,
    /// Those among them that go to an instance of a generic function, or to a closure.
    specific_calls: u32,
    /// The calls that go to another member of the callee's family than the profile has there.
    conflicts: u32,
}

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
    matcher.doubt_numbered_functions();
    for _ in 0..MAX_ROUNDS {
        matcher.follow_calls();
        if !matcher.pair_by_name_and_code() {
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

    /// Whether a pair that a caller suggests may be believed.
    fn is_plausible(&mut self, id: SourceId, name: Name<'a>) -> bool {
        let (symbol, difference) = (self.pairing[id].symbol, self.differs(id, name));
        // An inline caller's record also has the instances that it called in other crates.
        let is_other_instance = self.change(id, name) == NameChange::CrateHash
            && !(self.has_drifted || self.families.has_rebuilt_crate(symbol))
            && !self.doubted.contains(&id)
            && self.pairing.function_named(name).is_none();
        !is_other_instance
            && self.compare(id, name).is_none_or(|it| match difference {
                // A caller that is still to be renumbered itself vouches for the old number.
                _ if it.conflicts > 0 && self.doubted.contains(&id) => false,
                Difference::Decoration => !it.likeness.is_contradicted(),
                _ => it.likeness.is_compatible(),
            })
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
            let location =
                moves.as_ref().map_or(Some(slot.location), |it| it.present(slot.location));
            let Some(now) = location.and_then(|location| new.at(location)) else { continue };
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

    fn points(&mut self, id: SourceId, name: Name<'a>) -> Option<u32> {
        let need = self.need(id, name);
        if need == Need::Caller || (need == Need::AgreeingCodeAndDrift && !self.has_drifted) {
            return None;
        }
        let Some(Comparison { likeness, paired_calls, specific_calls, conflicts }) =
            self.compare(id, name)
        else {
            return (need == Need::Nothing).then_some(0);
        };
        let is_own = name == self.pairing.own_name(id);
        let is_enough = match need {
            Need::Nothing => {
                !(likeness.is_contradicted() && self.change(id, name) == NameChange::Renamed)
            }
            Need::DistinctiveCode => likeness.fits() && likeness.is_distinctive(),
            _ if conflicts > 0 => false,
            Need::UneditedCode if likeness.is_identical() && likeness.points() >= FEW_LINES => true,
            Need::AgreeingCode if is_own || paired_calls > 0 => !likeness.is_contradicted(),
            Need::UneditedCode | Need::AgreeingCode => {
                likeness.is_compatible() && !likeness.is_slight()
            }
            // All instances of a generic function have the same lines, so only a call that goes to
            // another instance or to a closure can tell them apart.
            _ if self.pairing[id].is_generic => likeness.fits() && specific_calls > 0,
            _ => likeness.fits() && (paired_calls > 0 || likeness.is_distinctive()),
        };
        let points = likeness.points() + PAIRED_CALL * paired_calls + OWN_NAME * u32::from(is_own);
        is_enough.then_some(points)
    }

    fn need(&mut self, id: SourceId, name: Name<'a>) -> Need {
        let (function, difference) = (self.pairing[id].symbol, self.differs(id, name));
        if self.change(id, name) == NameChange::SourcePath {
            return Need::AgreeingCodeAndDrift;
        }
        let [new, old] =
            [function, name.text().unwrap_or_default()].map(|it| self.families.source_name(it));
        let has_other_version = self.has_drifted && new.has_other_version(&old);
        match (new.mangling, difference) {
            (_, Difference::Decoration | Difference::Numbering) if self.doubted.contains(&id) => {
                Need::AgreeingCode
            }
            (Mangling::RustLegacy, _) if self.pairing.function_named(name).is_some() => {
                Need::AgreeingCode
            }
            // Its symbol does not tell instances or closures apart, and only code says which it is.
            (Mangling::RustLegacy, _) if !self.pairing[id].has_code() => Need::Caller,
            (Mangling::RustLegacy, _)
                if self.pairing[id].is_generic || may_be_numbered(function) =>
            {
                Need::AgreeingCodeAndDrift
            }
            (Mangling::RustV0, Difference::Decoration)
                if !self.families.has_rebuilt_crate(function) =>
            {
                Need::Caller
            }
            _ if differ_in_linkage(function, name.text().unwrap_or_default()) => Need::Caller,
            (_, Difference::Decoration) => Need::Nothing,
            (_, Difference::Version) if self.has_drifted => Need::Nothing,
            // Two versions of an interface may well live side by side.
            (_, Difference::Version) => Need::DistinctiveCode,
            (_, Difference::Numbering) => Need::AgreeingCode,
            // The old name is of a version of its library that is gone, so it is nobody else's.
            (_, Difference::ParameterCount | Difference::ParameterTypes) if has_other_version => {
                Need::AgreeingCode
            }
            // The overloads of an inline function are spread over modules, and often alike.
            (_, Difference::ParameterCount) if self.pairing[id].is_only_definition => {
                Need::UneditedCode
            }
            (_, Difference::ParameterCount | Difference::ParameterTypes) => Need::Caller,
        }
    }

    fn differs(&mut self, id: SourceId, name: Name<'a>) -> Difference {
        let old = self.families.source_name(name.text().unwrap_or_default());
        self.families.source_name(self.pairing[id].symbol).difference(&old)
    }

    fn change(&mut self, id: SourceId, name: Name<'a>) -> NameChange {
        let (new, old) = (self.pairing[id].symbol, name.text().unwrap_or_default());
        match (self.families.source_name(new).mangling, self.differs(id, name)) {
            _ if Stem::of(new).path_hash != Stem::of(old).path_hash => NameChange::SourcePath,
            (_, Difference::Numbering) => NameChange::Renumbered,
            (Mangling::Itanium, _) => NameChange::Renamed,
            (Mangling::RustLegacy | Mangling::RustV0, _) => NameChange::CrateHash,
        }
    }

    /// None unless both sides have code.
    fn compare(&mut self, id: SourceId, name: Name<'a>) -> Option<Comparison> {
        let old = self.pairing[id].has_code().then(|| self.pairing.profiled_shape(name))??;
        let new = self.pairing.shape_by_own_names(id);
        let [old_blurred, new_blurred] = [&old.shape, &new].map(|it| self.families.blur(it));
        let moves = self.pairing.moves(id, (&old_blurred, old.checksum), &new_blurred);
        let likeness =
            Likeness::of(&old_blurred, &new_blurred, moves.as_ref(), |it| it.calls_indirectly);

        let mut comparison =
            Comparison { likeness, paired_calls: 0, specific_calls: 0, conflicts: 0 };
        for (slot, blurred) in old.shape.0.iter().zip(&old_blurred.0) {
            let location =
                moves.as_ref().map_or(Some(slot.location), |it| it.present(slot.location));
            let now = location.and_then(|location| new.at(location)).into_iter();
            for &own_name in now.flat_map(|slot| &slot.callees) {
                let Some(callee) = self.pairing.function_named(own_name) else { continue };
                let is_displaced =
                    self.doubted.contains(&callee) && self.pairing.is_claimed(own_name);
                if slot.callees.contains(&self.pairing.profile_name(callee)) {
                    let is_paired = self.pairing.has_other_name(callee);
                    let is_specific = self.pairing[callee].is_generic
                        || may_be_numbered(self.pairing[callee].symbol);
                    comparison.paired_calls += u32::from(is_paired);
                    comparison.specific_calls += u32::from(is_paired && is_specific);
                } else if !self.open.contains(&callee) || is_displaced {
                    let family = self.families.blur_name(own_name);
                    comparison.conflicts += u32::from(blurred.callees.contains(&family));
                }
            }
        }
        Some(comparison)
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
            let is_another =
                |it: Comparison| it.likeness.is_contradicted() && it.likeness.lost_a_call();
            let is_lost = self.pairing.is_claimed(name)
                || (!self.pairing[id].is_generic
                    && self.compare(id, name).is_some_and(is_another)
                    && self.has_sibling(id));
            if !is_lost {
                self.pairing.restore_own_name(id);
            }
        }
    }
}
