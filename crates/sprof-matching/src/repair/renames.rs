//! Functions that the profile knows under an altogether different name.
//!
//! A wrong pair is worse than none. So the code must agree, the agreement must be too
//! detailed to be chance, and no other pair may come close.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_profile::Name;

use super::likeness::Likeness;
use super::pairing::{Pairing, SourceId};
use super::ranking::clear_winners;
use super::shape::Slot;
use crate::stem::Stem;
use crate::{NameChange, rust_symbol};

/// A caller calls the new name where it used to call the old one.
const SAME_CALL: u32 = 6;
/// The name is the same but for the parameters or the hash of the source path.
const SAME_STEM: u32 = 3;
const PROBABLE: u32 = 5;
const CERTAIN: u32 = 9;

/// Each round can reveal the renamed callees of the functions that the last one paired.
const MAX_ROUNDS: usize = 8;

/// The evidence for each pair of a function and an old name, apart from their code.
type Leads<'a> = BTreeMap<(SourceId, Name<'a>), u32>;

/// How two mangled names are related.
enum Relation {
    /// They differ in their parameters alone.
    Overloads,
    /// They differ in scope or template arguments, as `A::get` and `B::get` do.
    SameBaseName,
    Unrelated,
}

pub(super) fn pair(pairing: &mut Pairing) {
    for round in 0..MAX_ROUNDS {
        let mut leads = pairing.leads_from_callers();
        if round == 0 {
            pairing.add_lookalikes(&mut leads);
        }
        if leads.is_empty() || !pairing.follow(leads) {
            break;
        }
    }
}

impl<'a> Pairing<'_, 'a> {
    fn leads_from_callers(&mut self) -> Leads<'a> {
        let unknown: FxHashMap<_, _> =
            self.unknown_functions().into_iter().map(|i| (self.profile_name(i), i)).collect();
        let is_unknown = FxHashSet::from_iter(unknown.values().copied());
        let mut leads = Leads::new();
        for caller in self.ids() {
            if !self.is_known(caller)
                || !self.callees(caller).any(|callee| is_unknown.contains(&callee))
            {
                continue;
            }
            let new = self.present_shape(caller);
            let Some(old) = self.profiled_shape(self.profile_name(caller)) else { continue };
            let moves = self.moves(caller, (&old.shape, old.checksum), &new);
            for slot in &old.shape.0 {
                let now = new.successor_of(slot, moves.as_ref());
                let callees = now.into_iter().flat_map(|slot| &slot.callees);
                for &id in callees.filter_map(|name| unknown.get(name)) {
                    let unclaimed = slot.callees.iter().filter(|&&name| !self.is_claimed(name));
                    leads.extend(unclaimed.map(|&name| ((id, name), SAME_CALL)));
                }
            }
        }
        leads
    }

    /// Finds functions whose callers are all in other modules, provided they are unedited.
    fn add_lookalikes(&mut self, leads: &mut Leads<'a>) {
        let mut unknown = self.unknown_functions();
        // Inline functions and instances of one template are often alike, and spread over modules.
        unknown.retain(|&id| {
            self[id].is_only_definition && !self[id].is_generic && self.shares(id).is_empty()
        });
        if unknown.is_empty() {
            return;
        }
        let present: Vec<_> = unknown.into_iter().map(|id| (id, self.present_shape(id))).collect();
        for name in self.hottest_unclaimed() {
            let Some(old) = self.profiled_shape(name) else { continue };
            let lines = old.shape.lines().count();
            let fitting = present.iter().filter(|(_, new)| {
                let calls = || old.shape.0.iter().filter(|slot| !slot.callees.is_empty());
                let is_kept = |slot: &&Slot| {
                    new.line(slot.location.offset).iter().any(|it| it.shares_callee(slot))
                };
                old.shape.0.iter().rev().all(|slot| !new.line(slot.location.offset).is_empty())
                    && Likeness::may_be_distinctive(lines, calls().filter(is_kept).count())
            });
            for &(id, _) in fitting {
                leads.entry((id, name)).or_insert(0);
            }
        }
    }

    /// Returns whether any pair was certain.
    fn follow(&mut self, leads: Leads<'a>) -> bool {
        let called_elsewhere = self.callees_of_outsiders();
        let weighed = leads.into_iter().filter_map(|((id, name), lead)| {
            Some((self.weigh(id, name, lead, &called_elsewhere)?, id, name))
        });
        let winners = clear_winners(weighed.filter(|&(points, ..)| points >= PROBABLE).collect());
        for &(points, id, name) in &winners {
            let is_moved = self.is_same_but_for_path(id, name);
            let change = if is_moved { NameChange::SourcePath } else { NameChange::Renamed };
            self.pair(id, name, change, points >= CERTAIN);
        }
        winners.iter().any(|&(points, ..)| points >= CERTAIN)
    }

    fn relate(&self, left: &[u8], right: &[u8]) -> Relation {
        // Rust's standard library has its own instances, and may have the other mangling.
        let is_v0 = |symbol: &[u8]| symbol.starts_with(b"_R");
        if is_v0(left) != is_v0(right) || rust_symbol::differ_only_in_hashes(left, right) {
            return Relation::SameBaseName;
        }
        match self.code.cxx_name(left).zip(self.code.cxx_name(right)) {
            Some((left, right)) if left.qualified == right.qualified => Relation::Overloads,
            Some((left, right)) if left.base == right.base => Relation::SameBaseName,
            _ => Relation::Unrelated,
        }
    }

    fn is_same_but_for_path(&self, id: SourceId, name: Name<'a>) -> bool {
        let new = Stem::of(self[id].symbol);
        name.text().map(Stem::of).is_some_and(|old| {
            old.name == new.name || new.c_name() == Some(old.name) || old.c_name() == Some(new.name)
        })
    }

    fn weigh(
        &mut self,
        id: SourceId,
        name: Name<'a>,
        lead: u32,
        called_elsewhere: &FxHashSet<Name<'a>>,
    ) -> Option<u32> {
        let symbol = self[id].symbol;
        let is_called = lead > 0;
        let is_other_files =
            name.text().is_some_and(|old| Stem::of(old).path_hash != Stem::of(symbol).path_hash);
        if !is_called && is_other_files {
            return None;
        }
        let likeness = self.likeness(id, name, is_called)?;
        if !(if is_called { likeness.is_compatible() } else { likeness.is_identical() }) {
            return None;
        }
        let relation = match name.text() {
            Some(_) if self.is_same_but_for_path(id, name) => Relation::Overloads,
            Some(old) => self.relate(symbol, old),
            None => Relation::Unrelated,
        };
        let points = lead + likeness.points();
        // A function that others use may well live on, and the call may have been changed.
        let may_be_replaced = likeness.is_slight() && called_elsewhere.contains(&name);
        let may_share_base_name = name.text().is_none() && can_share_base_name(symbol);
        let is_evident =
            (is_called || likeness.is_distinctive()) && !may_be_replaced && !may_share_base_name;
        match relation {
            Relation::SameBaseName => None,
            // Two overloads can be alike, so only a caller can tell that one became the other.
            Relation::Overloads => is_called.then_some(points + SAME_STEM),
            Relation::Unrelated if is_evident => Some(points),
            // Without a caller, it is more likely a function of another module than a doubtful pair.
            Relation::Unrelated => is_called.then_some(points.min(CERTAIN - 1)),
        }
    }
}

/// Whether the symbol is mangled, other than for being static, and so may have a scope or template
/// arguments. A hash of the old name does not show that more than those have changed.
fn can_share_base_name(symbol: &[u8]) -> bool {
    matches!(symbol, [b'_', b'Z' | b'R', kind, ..] if *kind != b'L')
}
