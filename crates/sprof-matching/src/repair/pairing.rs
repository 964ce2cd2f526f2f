//! The state that the rules for pairing names share: what is paired so far, and how alike the
//! code of any two names is.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Index;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_profile::{Guid, Name, ProfileFile};

use super::alignment;
use super::likeness::Likeness;
use super::profiled::{Profiled, ProfiledCode};
use super::shape::Shape;
use crate::stem::Stem;
use crate::{Callee, Code, LocationMap, Match, Matcher, NameChange, SourceFunction};

/// Of the functions that are not in the module, only this many of the hottest are looked at.
const MAX_OUTSIDERS: usize = 2000;

/// The position of a [`SourceFunction`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SourceId(u32);

#[derive(Clone, Copy)]
struct Partner<'a> {
    name: Name<'a>,
    change: NameChange,
    is_certain: bool,
}

pub(super) struct Pairing<'m, 'a> {
    pub code: &'m dyn Code<'a>,
    pub file: &'a ProfileFile,
    pub profiled: ProfiledCode<'a>,
    functions: Vec<SourceFunction<'a>>,
    own_names: Vec<Name<'a>>,
    by_own_name: FxHashMap<Name<'a>, SourceId>,
    /// The distinct functions that each one calls.
    callees: Vec<Vec<SourceId>>,
    /// For each function that does not go by its own name.
    partners: FxHashMap<SourceId, Partner<'a>>,
    paired_names: FxHashSet<Name<'a>>,
    shares: FxHashMap<SourceId, Vec<(Name<'a>, NameChange)>>,
}

impl<'a> Index<SourceId> for Pairing<'_, 'a> {
    type Output = SourceFunction<'a>;

    fn index(&self, id: SourceId) -> &Self::Output {
        &self.functions[id.0 as usize]
    }
}

impl<'m, 'a> Pairing<'m, 'a> {
    /// The functions must have distinct symbols.
    pub fn new(
        functions: Vec<SourceFunction<'a>>,
        code: &'m dyn Code<'a>,
        file: &'a ProfileFile,
        profiled: ProfiledCode<'a>,
    ) -> Self {
        let own_names = Vec::from_iter(functions.iter().map(|it| file.traits().name(it.symbol)));
        let by_own_name: FxHashMap<_, _> =
            own_names.iter().copied().zip((0..u32::MAX).map(SourceId)).collect();
        let callees = Vec::from_iter(functions.iter().map(|function| {
            let callees = function.sites.iter().filter_map(|site| match site.callee {
                Callee::Named(symbol) => by_own_name.get(&file.traits().name(symbol)).copied(),
                Callee::None | Callee::Indirect => None,
            });
            Vec::from_iter(BTreeSet::from_iter(callees))
        }));
        let (partners, paired_names, shares) = Default::default();
        Self {
            code,
            file,
            profiled,
            functions,
            own_names,
            by_own_name,
            callees,
            partners,
            paired_names,
            shares,
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = SourceId> + use<> {
        (0..self.functions.len() as u32).map(SourceId)
    }

    pub fn own_name(&self, id: SourceId) -> Name<'a> {
        self.own_names[id.0 as usize]
    }

    /// The function whose own name this is.
    pub fn function_named(&self, name: Name<'a>) -> Option<SourceId> {
        self.by_own_name.get(&name).copied()
    }

    pub fn callees(&self, id: SourceId) -> impl Iterator<Item = SourceId> {
        self.callees[id.0 as usize].iter().copied()
    }

    fn partner(&self, id: SourceId) -> Option<&Partner<'a>> {
        self.partners.get(&id).filter(|partner| partner.is_certain)
    }

    pub fn profile_name(&self, id: SourceId) -> Name<'a> {
        self.partner(id).map_or(self.own_name(id), |partner| partner.name)
    }

    pub fn change(&self, id: SourceId) -> NameChange {
        self.partner(id).map_or(NameChange::None, |partner| partner.change)
    }

    pub fn has_own_name(&self, id: SourceId) -> bool {
        self.partner(id).is_none()
    }

    pub fn has_other_name(&self, id: SourceId) -> bool {
        self.partner(id).is_some() && self.is_known(id)
    }

    pub fn is_known(&self, id: SourceId) -> bool {
        self.partner(id).map_or_else(
            || self.file.mentions(self.own_name(id)),
            |partner| self.paired_names.contains(&partner.name),
        )
    }

    /// Those that the profiled binary does not seem to have had.
    pub fn unknown_functions(&self) -> Vec<SourceId> {
        let is_listed = |id: SourceId| self.file.lists_symbol(self[id].symbol);
        self.ids().filter(|&id| !self.is_known(id) && !is_listed(id)).collect()
    }

    pub fn is_claimed(&self, name: Name<'a>) -> bool {
        self.function_named(name).is_some_and(|id| self.has_own_name(id))
            || self.paired_names.contains(&name)
    }

    pub fn has_code_for(&self, name: Name<'a>) -> bool {
        self.function_named(name).is_some_and(|id| self[id].has_code())
            || self.paired_names.contains(&name)
    }

    pub fn pair(&mut self, id: SourceId, name: Name<'a>, change: NameChange, is_certain: bool) {
        let partner = Partner { name, change, is_certain };
        if is_certain {
            self.paired_names.insert(name);
            self.partners.insert(id, partner);
        } else {
            self.partners.entry(id).or_insert(partner);
        }
    }

    /// Leaves a function without samples. Only a profile of strings can do that, where a hash
    /// finds nothing.
    pub fn unpair(&mut self, id: SourceId, change: NameChange) {
        let name = Name::Hashed(Guid::of(self[id].symbol));
        self.partners.insert(id, Partner { name, change, is_certain: true });
    }

    pub fn restore_own_name(&mut self, id: SourceId) {
        self.partners.remove(&id);
    }

    /// Gives a function the samples of another name, on top of its own.
    pub fn share(&mut self, id: SourceId, name: Name<'a>, reason: NameChange) {
        let shares = self.shares.entry(id).or_default();
        if !shares.contains(&(name, reason)) {
            shares.push((name, reason));
            self.paired_names.extend((reason == NameChange::Split).then_some(name));
        }
    }

    pub fn shares(&self, id: SourceId) -> &[(Name<'a>, NameChange)] {
        self.shares.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn hottest_unclaimed(&self) -> Vec<Name<'a>> {
        self.hottest(|name| !self.is_claimed(name))
    }

    /// Those that the module declares at most.
    pub fn hottest_without_code(&self) -> Vec<Name<'a>> {
        self.hottest(|name| !self.has_code_for(name))
    }

    fn hottest(&self, keep: impl Fn(Name<'a>) -> bool) -> Vec<Name<'a>> {
        let mut headers = Vec::from_iter(self.profiled.headers().filter(|it| keep(it.name)));
        headers.sort_by_key(|header| Reverse(header.total));
        let mut seen = FxHashSet::default();
        let names = headers.into_iter().map(|header| header.name);
        names.filter(|&name| seen.insert(name)).take(MAX_OUTSIDERS).collect()
    }

    /// What the hottest functions that are not in this module call.
    pub fn callees_of_outsiders(&mut self) -> FxHashSet<Name<'a>> {
        let mut callees = FxHashSet::default();
        for name in self.hottest_unclaimed() {
            let Some(outsider) = self.profiled_shape(name) else { continue };
            callees.extend(outsider.shape.callees().filter(|&callee| callee != name));
        }
        callees
    }

    /// With the callees under the names that the profile has for them.
    pub fn present_shape(&self, id: SourceId) -> Shape<'a> {
        self.shape(id, |name| self.function_named(name).map_or(name, |id| self.profile_name(id)))
    }

    pub fn shape_by_own_names(&self, id: SourceId) -> Shape<'a> {
        self.shape(id, |name| name)
    }

    fn shape(&self, id: SourceId, rename: impl Fn(Name<'a>) -> Name<'a>) -> Shape<'a> {
        Shape::new(self[id].sites.iter().map(|site| {
            let callee = match site.callee {
                Callee::Named(symbol) => Callee::Named(rename(self.file.traits().name(symbol))),
                Callee::Indirect => Callee::Indirect,
                Callee::None => Callee::None,
            };
            (site.location, callee)
        }))
    }

    pub fn profiled_shape(&mut self, name: Name<'a>) -> Option<Rc<Profiled<'a>>> {
        self.profiled.get(name)
    }

    /// `old` is a profiled shape with its checksum.
    pub fn moves(
        &self,
        id: SourceId,
        old: (&Shape<'a>, u64),
        new: &Shape<'a>,
    ) -> Option<LocationMap> {
        match self[id].checksum {
            Some(checksum) if checksum == old.1 => None,
            Some(_) => alignment::align(old.0, new),
            None => alignment::align_if_edited(old.0, new, self[id].first_line),
        }
    }

    /// How the function's code agrees with that profiled under `name`.
    pub fn likeness(
        &mut self,
        id: SourceId,
        name: Name<'a>,
        may_be_edited: bool,
    ) -> Option<Likeness> {
        let (old, new) = (self.profiled_shape(name)?, self.present_shape(id));
        let moves =
            may_be_edited.then(|| self.moves(id, (&old.shape, old.checksum), &new)).flatten();
        let mut likeness = Likeness::of(&old.shape, &new, moves.as_ref(), |slot| {
            slot.calls_indirectly || slot.callees.iter().any(|&callee| !self.file.mentions(callee))
        });
        likeness.same_checksum = self[id].checksum.map(|sum| sum == old.checksum);
        Some(likeness)
    }

    /// None if the function is as it was profiled, and LLVM would find it by its symbol.
    pub fn conclude(&mut self, id: SourceId, with_moves: bool) -> Option<Match<'a>> {
        let SourceFunction { symbol, checksum, is_cut_by_llvm, .. } = self[id];
        let is_cut = is_cut_by_llvm && Stem::of(symbol).has_meaningful_dot();
        let change = if is_cut { NameChange::CutAtDot } else { NameChange::None };
        let unchanged = Partner { name: self.own_name(id), change, is_certain: true };
        let partner = self.partners.get(&id).filter(|partner| partner.is_certain || !is_cut);
        let Partner { name, change, is_certain } = partner.copied().unwrap_or(unchanged);

        let shares = self.shares.remove(&id).unwrap_or_default();
        let names = [name].into_iter().chain(shares.iter().map(|&(name, _)| name));
        // An inlined copy may lack any of its function's lines, so that alone shows no edit.
        let is_comparable = self[id].is_defined || (self[id].has_code() && self.has_other_name(id));
        let old = (with_moves && is_comparable)
            .then(|| self.profiled.sum(names))
            .flatten()
            .filter(|old| old.has_samples);
        let locations = old
            .as_ref()
            .and_then(|old| self.moves(id, (&old.shape, old.checksum), &self.present_shape(id)));
        let checksum_changed = checksum.zip(old).is_some_and(|(now, old)| now != old.checksum);
        let is_changed = change != NameChange::None || locations.is_some() || checksum_changed;
        (is_changed || !shares.is_empty()).then_some(Match {
            symbol,
            profile_name: name,
            name_change: change,
            shares,
            locations,
            checksum_changed,
            is_certain,
            matcher: Matcher::Sprof,
        })
    }
}
