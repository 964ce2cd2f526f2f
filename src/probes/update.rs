//! The `pseudo-probe-update` pass.
//!
//! Optimization duplicates probes, and a second annotation would give each copy the whole
//! count. This shares each probe out among its copies, by how often they are estimated to run.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use sprof_profile::probe::Factor;
use sprof_settings::Setting;

use super::copies::{CopyKey, CopyKeys};
use super::{DESCRIPTORS, Probe};
use crate::llvm::{Analyses, Bodies, Body, Module, Severity};
use crate::settings;

pub fn update_factors<'ir>(module: Module<'ir>, analyses: Analyses<'ir>, bodies: &Bodies<'ir>) {
    log::info!("updating probes of {}", module.identifier().as_bstr());
    if !settings::update_probes() {
        return;
    }
    let improvements = match settings::improvements() {
        Ok(improvements) => improvements,
        Err(message) => return module.diagnose(Severity::Error, b"", 0, message),
    };
    // No table will have the factors, and no loader will read them.
    if improvements[Setting::OmitProbeSections] && !module.has_named_metadata(DESCRIPTORS) {
        return;
    }
    // Without an entry count every block counts 0, and nothing would change.
    for function in module.functions().filter(|f| f.is_defined() && f.has_entry_count()) {
        share_out(
            bodies.of(function),
            &analyses.block_counts(function),
            CopyKeys::new(improvements),
        );
    }
}

fn share_out<'ir>(body: Body<'_, 'ir>, block_counts: &[u64], mut keys: CopyKeys<'ir>) {
    let mut sums = FxHashMap::<CopyKey, f32>::default();
    let mut copies = Vec::new();
    for (block, &count) in body.blocks().zip(block_counts) {
        for probe in block.instructions().filter_map(Probe::of) {
            let key = keys.of(probe);
            *sums.entry(key).or_default() += count as f32;
            copies.push((probe, key, count as f32));
        }
    }
    for (probe, key, count) in copies {
        let sum = sums[&key];
        if sum != 0.0 {
            probe.set_factor(Factor(count / sum));
        }
    }
}
