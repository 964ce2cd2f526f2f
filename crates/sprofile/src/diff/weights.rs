//! A profile reduced to what all kinds and formats have in common.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use sprof_profile::{Guid, Location, Traits};

use crate::profiles;
use crate::terminal::{self, DOUBTFUL};

pub struct Weights {
    pub path: String,
    pub traits: Traits,
    pub samples: u64,
    /// Those with samples.
    pub functions: BTreeMap<Guid, Function>,
}

/// The sum of a function's own samples over all its instances and contexts.
#[derive(Default)]
pub struct Function {
    /// Unknown in a profile with MD5 names.
    pub symbol: Option<String>,
    pub samples: u64,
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
        profiles::visit(&mut profile, |_, samples| {
            let function = by_name.entry(samples.name).or_default();
            function.samples = function.samples.saturating_add(profiles::own_samples(samples));
            function.checksum = function.checksum.max(samples.checksum);
            for record in samples.records() {
                let count = function.counts.entry(record.location).or_default();
                *count = count.saturating_add(record.count);
            }
        });
        drop(spinner);
        for warning in profile.take_warnings() {
            terminal::remark(DOUBTFUL, "warning", &format!("{shown}: {warning}"));
        }

        let sampled = by_name.into_iter().filter(|(_, function)| function.samples > 0);
        let functions: BTreeMap<_, _> = sampled
            .map(|(name, function)| {
                let symbol = name.text().map(|_| name.to_string());
                (name.guid(), Function { symbol, ..function })
            })
            .collect();
        let samples = functions.values().map(|it| it.samples).fold(0, u64::saturating_add);
        ensure!(samples > 0, "{shown} has no samples, so there is nothing to compare");
        Ok(Self { path: shown, traits: file.traits(), samples, functions })
    }
}
