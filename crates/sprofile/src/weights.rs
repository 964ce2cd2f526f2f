//! A profile reduced to what all kinds and formats have in common.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use sprof_profile::{Guid, Location, Record, Samples, Traits};
use sprof_writer::Note;

use crate::profiles;
use crate::terminal::{self, DOUBTFUL};

pub struct Weights {
    pub path: String,
    pub traits: Traits,
    pub fingerprint: u64,
    pub counts: u64,
    /// Only a profile from `sprofile record` has one.
    pub note: Option<Note>,
    /// The sum of the functions' weights.
    pub weight: u64,
    /// Those with any weight.
    pub functions: BTreeMap<Guid, Function>,
}

/// A function's own weights, summed over all its instances and contexts.
#[derive(Default)]
pub struct Function {
    /// Unknown in a profile with MD5 names.
    pub symbol: Option<String>,
    pub weight: u64,
    /// 0 without probes.
    pub checksum: u64,
    pub counts: FxHashMap<Location, u64>,
}

impl Weights {
    pub fn read(path: &Path) -> Result<Self> {
        let shown = path.display().to_string();
        let spinner = terminal::spinner(&format!("Reading {shown}"));
        let file = profiles::open(path)?;
        let mut profile = file.load_all().with_context(|| shown.clone())?;
        let mut by_name = FxHashMap::<_, Function>::default();
        let (traits, mut total) = (file.traits(), 0u64);
        profile.visit(|_, samples| {
            total = total.saturating_add(profiles::own_samples(samples));
            let function = by_name.entry(samples.name).or_default();
            function.checksum = function.checksum.max(samples.checksum);
            for record in samples.records() {
                let weight = weigh(record, samples, traits);
                // Pass bits differ from build to build. They are dropped from every profile, since
                // text and raw binary files cannot say whether they are flow-sensitive.
                let sum = function.counts.entry(record.location.without_pass_bits()).or_default();
                *sum = sum.saturating_add(weight);
                function.weight = function.weight.saturating_add(weight);
            }
        });
        drop(spinner);
        for warning in profile.take_warnings() {
            terminal::remark(DOUBTFUL, "warning", &format!("{shown}: {warning}"));
        }

        let sampled = by_name.into_iter().filter(|(_, function)| function.weight > 0);
        let functions: BTreeMap<_, _> = sampled
            .map(|(name, function)| {
                let symbol = name.text().map(|_| name.to_string());
                (name.guid(), Function { symbol, ..function })
            })
            .collect();
        let weight = functions.values().map(|it| it.weight).fold(0, u64::saturating_add);
        let (fingerprint, note) = (file.fingerprint(), Note::read(path));
        Ok(Self { path: shown, traits, fingerprint, counts: total, note, weight, functions })
    }
}

/// A call's probe repeats the count of its block, but only where the callee's samples are not
/// nested in the caller's. Leaving calls out makes both layouts weigh the same.
fn weigh(record: &Record, samples: &Samples<'_>, traits: Traits) -> u64 {
    if !traits.probe_based {
        return record.count;
    }
    let calls = samples.targets_at(record.location).iter().map(|target| target.count);
    calls.fold(record.count, u64::saturating_sub)
}
