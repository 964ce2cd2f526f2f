//! Compares shares of two profiles, so that the length of a recording does not matter.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::terminal::percent;
use crate::weights::{Function, Weights};
use crate::{names, profiles};

/// What `--json` prints. Each list has the largest change first.
#[derive(Serialize)]
pub struct Comparison {
    /// By location if the profiles' locations are of one kind, and otherwise by function.
    pub overlap_percent: f64,
    pub function_overlap_percent: f64,
    pub by_location: bool,
    /// The overlap that nine of ten pairs of recordings of one workload reach, if both profiles tell their error.
    pub expected_overlap_percent: Option<f64>,
    pub old: Side,
    pub new: Side,
    pub gained: Vec<Change>,
    pub lost: Vec<Change>,
    pub came: Vec<Change>,
    pub went: Vec<Change>,
    /// Static functions whose symbols differ only in the hash of the source path.
    pub other_path: Vec<Change>,
    /// These may have gained or lost as well.
    pub checksum_changed: Vec<Change>,
}

#[derive(Serialize)]
pub struct Side {
    pub path: String,
    pub kind: &'static str,
    pub samples: u64,
    pub functions: u64,
}

#[derive(Clone, Serialize)]
pub struct Change {
    pub name: String,
    pub symbol: String,
    pub old_percent: f64,
    pub new_percent: f64,
}

impl Change {
    pub fn points(&self) -> f64 {
        self.new_percent - self.old_percent
    }
}

impl Side {
    fn of(weights: &Weights) -> Self {
        Self {
            path: weights.path.clone(),
            kind: profiles::kind(weights.traits.probe_based, weights.traits.context_sensitive),
            samples: weights.counts,
            functions: weights.functions.len() as u64,
        }
    }
}

/// Sums the smaller of two shares. In integers, so that equal profiles come to exactly 100.
struct Overlap {
    totals: [u128; 2],
    sum: u128,
}

impl Overlap {
    fn new(old: &Weights, new: &Weights) -> Self {
        Self { totals: [old.weight.into(), new.weight.into()], sum: 0 }
    }

    fn add(&mut self, old: u64, new: u64) {
        let [old_total, new_total] = self.totals;
        let smaller = (u128::from(old) * new_total).min(u128::from(new) * old_total);
        self.sum = self.sum.saturating_add(smaller);
    }

    fn add_locations(&mut self, old: &Function, new: &Function) {
        for (location, &count) in &old.counts {
            self.add(count, new.counts.get(location).copied().unwrap_or(0));
        }
    }

    fn percent(&self) -> f64 {
        let whole = self.totals[0] * self.totals[1];
        if self.sum >= whole { 100.0 } else { self.sum as f64 * 100.0 / whole as f64 }
    }
}

impl Comparison {
    pub fn new(old: &Weights, new: &Weights) -> Self {
        let (mut functions, mut locations) = (Overlap::new(old, new), Overlap::new(old, new));
        let [mut gained, mut lost, mut came, mut went, mut checksum_changed] = Default::default();
        for guid in BTreeSet::from_iter(old.functions.keys().chain(new.functions.keys())) {
            let (before, after) = (old.functions.get(guid), new.functions.get(guid));
            let symbol = before.into_iter().chain(after).find_map(|it| it.symbol.clone());
            let symbol = symbol.unwrap_or_else(|| guid.0.to_string());
            let change = Change {
                name: names::short(&symbol),
                symbol,
                old_percent: percent(before.map_or(0, |it| it.weight), old.weight),
                new_percent: percent(after.map_or(0, |it| it.weight), new.weight),
            };
            let (Some(before), Some(after)) = (before, after) else {
                Vec::push(if before.is_none() { &mut came } else { &mut went }, change);
                continue;
            };
            functions.add(before.weight, after.weight);
            // A probe id means the same only under the same checksum.
            if before.checksum != after.checksum && before.checksum != 0 && after.checksum != 0 {
                checksum_changed.push(change.clone());
            } else {
                locations.add_locations(before, after);
            }
            if change.points() > 0.0 {
                gained.push(change);
            } else if change.points() < 0.0 {
                lost.push(change);
            }
        }

        let mut other_path = take_other_paths(&mut went, &mut came);
        for list in [&mut gained, &mut lost, &mut came, &mut went] {
            list.sort_by(|a, b| b.points().abs().total_cmp(&a.points().abs()));
        }
        for list in [&mut other_path, &mut checksum_changed] {
            list.sort_by(|a, b| b.new_percent.total_cmp(&a.new_percent));
        }
        let by_location = old.traits.probe_based == new.traits.probe_based;
        Self {
            overlap_percent: if by_location { locations.percent() } else { functions.percent() },
            function_overlap_percent: functions.percent(),
            by_location,
            expected_overlap_percent: old
                .note
                .as_ref()
                .zip(new.note.as_ref())
                .map(|(old, new)| 100.0 * (1.0 - old.expected_difference(new))),
            old: Side::of(old),
            new: Side::of(new),
            gained,
            lost,
            came,
            went,
            other_path,
            checksum_changed,
        }
    }
}

/// Pairs a function that went with one that came, where only they share a name.
fn take_other_paths(went: &mut Vec<Change>, came: &mut Vec<Change>) -> Vec<Change> {
    let mut namesakes = BTreeMap::<String, [Vec<Change>; 2]>::new();
    for (side, list) in [&mut *went, &mut *came].into_iter().enumerate() {
        for change in list.drain(..) {
            let name = names::without_hash(&change.symbol).to_owned();
            namesakes.entry(name).or_default()[side].push(change);
        }
    }
    let mut pairs = Vec::new();
    for [old, new] in namesakes.into_values() {
        if let ([old], [new]) = (&old[..], &new[..]) {
            pairs.push(Change { old_percent: old.old_percent, ..new.clone() });
        } else {
            went.extend(old);
            came.extend(new);
        }
    }
    pairs
}
