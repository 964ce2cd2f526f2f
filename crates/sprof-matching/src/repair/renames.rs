//! Functions that the profile knows under an altogether different name.
//!
//! A wrong pair is worse than none. So the code must agree, the agreement must be too
//! detailed to be chance, and no other pair may come close.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_profile::Name;

use super::pairing::Pairing;
use crate::NameChange;
use crate::stem::Stem;

/// A caller calls the new name where it used to call the old one.
const SAME_CALL: u32 = 6;
/// The name is the same but for the parameters or the hash of the source path.
const SAME_STEM: u32 = 3;
const PROBABLE: u32 = 5;
const CERTAIN: u32 = 9;

/// Each round can reveal the renamed callees of the functions that the last one paired.
const MAX_ROUNDS: usize = 8;

/// The evidence for each pair of a function's index and an old name, apart from their code.
type Leads<'a> = BTreeMap<(usize, Name<'a>), u32>;

/// How two mangled names are related.
enum Relation {
    /// They differ in their parameters alone.
    Overloads,
    /// They differ in scope or template arguments, as `A::get` and `B::get` do.
    SameBaseName,
    Unrelated,
}

impl<'a> Pairing<'_, 'a> {
    pub(super) fn match_renames(&mut self) {
        for round in 0..MAX_ROUNDS {
            let mut leads = self.leads_from_callers();
            if round == 0 {
                self.add_lookalikes(&mut leads);
            }
            if leads.is_empty() || !self.follow(leads) {
                break;
            }
        }
    }

    fn leads_from_callers(&mut self) -> Leads<'a> {
        let unknown: FxHashMap<_, _> =
            self.unknown_functions().into_iter().map(|i| (self.profile_name(i), i)).collect();
        let mut leads = Leads::new();
        for caller in 0..self.functions.len() {
            let new = self.present_shape(caller);
            let calls_unknown =
                new.0.iter().flat_map(|slot| &slot.callees).any(|name| unknown.contains_key(name));
            if !calls_unknown || !self.is_known(caller) {
                continue;
            }
            let Some(old) = self.profiled_shape(self.profile_name(caller)) else { continue };
            let moves = self.moves(caller, &old, &new);
            for slot in &old.shape.0 {
                let location =
                    moves.as_ref().map_or(Some(slot.location), |it| it.present(slot.location));
                let callees =
                    location.and_then(|it| new.at(it)).into_iter().flat_map(|slot| &slot.callees);
                for &index in callees.filter_map(|name| unknown.get(name)) {
                    let unclaimed = slot.callees.iter().filter(|&&name| !self.is_claimed(name));
                    leads.extend(unclaimed.map(|&name| ((index, name), SAME_CALL)));
                }
            }
        }
        leads
    }

    /// Finds functions whose callers are all in other modules, provided they are unedited.
    fn add_lookalikes(&mut self, leads: &mut Leads<'a>) {
        let mut unknown = self.unknown_functions();
        unknown.retain(|&index| !self.functions[index].sites.is_empty());
        if unknown.is_empty() {
            return;
        }
        let present: Vec<_> =
            unknown.into_iter().map(|index| (index, self.present_shape(index))).collect();
        for name in self.hottest_unclaimed() {
            let Some(old) = self.profiled_shape(name) else { continue };
            let fitting = present.iter().filter(|(_, new)| {
                old.shape.0.iter().rev().all(|slot| !new.line(slot.location.offset).is_empty())
            });
            for &(index, _) in fitting {
                leads.entry((index, name)).or_insert(0);
            }
        }
    }

    /// Returns whether any pair was certain.
    fn follow(&mut self, leads: Leads<'a>) -> bool {
        let called_elsewhere = self.callees_of_outsiders();
        let mut weighed: Vec<_> = leads
            .into_iter()
            .filter_map(|((index, name), lead)| {
                Some((self.weigh(index, name, lead, &called_elsewhere)?, index, name))
            })
            .filter(|&(points, ..)| points >= PROBABLE)
            .collect();
        weighed.sort_by_key(|&(points, ..)| Reverse(points));

        let (mut of_function, mut of_name) =
            (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        for &(points, index, name) in &weighed {
            of_function.entry(index).or_default().push(points);
            of_name.entry(name).or_default().push(points);
        }
        let mut progress = false;
        for (points, index, name) in weighed {
            let is_clear_best = |ranking: &[u32]| {
                ranking[0] == points && ranking.get(1).is_none_or(|next| next + SAME_STEM <= points)
            };
            if is_clear_best(&of_function[&index]) && is_clear_best(&of_name[&name]) {
                let is_moved = self.is_same_but_for_path(index, name);
                self.pair(
                    index,
                    name,
                    if is_moved { NameChange::SourcePath } else { NameChange::Renamed },
                    points >= CERTAIN,
                );
                progress |= points >= CERTAIN;
            }
        }
        progress
    }

    fn relate(&self, left: &[u8], right: &[u8]) -> Relation {
        match self.code.cxx_name(left).zip(self.code.cxx_name(right)) {
            Some((left, right)) if left.qualified == right.qualified => Relation::Overloads,
            Some((left, right)) if left.base == right.base => Relation::SameBaseName,
            _ => Relation::Unrelated,
        }
    }

    fn is_same_but_for_path(&self, index: usize, name: Name<'a>) -> bool {
        let new = Stem::of(self.functions[index].symbol);
        name.text().map(Stem::of).is_some_and(|old| {
            old.name == new.name || new.c_name() == Some(old.name) || old.c_name() == Some(new.name)
        })
    }

    fn weigh(
        &mut self,
        index: usize,
        name: Name<'a>,
        lead: u32,
        called_elsewhere: &FxHashSet<Name<'a>>,
    ) -> Option<u32> {
        let symbol = self.functions[index].symbol;
        let is_called = lead > 0;
        let is_other_files =
            name.text().is_some_and(|old| Stem::of(old).path_hash != Stem::of(symbol).path_hash);
        if !is_called && is_other_files {
            return None;
        }
        let likeness = self.likeness(index, name, is_called)?;
        if !(if is_called { likeness.is_compatible() } else { likeness.is_identical() }) {
            return None;
        }
        let relation = match name.text() {
            Some(_) if self.is_same_but_for_path(index, name) => Relation::Overloads,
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
            Relation::Unrelated => Some(points.min(CERTAIN - 1)),
        }
    }
}

/// Whether the symbol is mangled, other than for being static, and so may have a scope or template
/// arguments. A hash of the old name does not show that more than those have changed.
fn can_share_base_name(symbol: &[u8]) -> bool {
    matches!(symbol, [b'_', b'Z' | b'R', kind, ..] if *kind != b'L')
}
