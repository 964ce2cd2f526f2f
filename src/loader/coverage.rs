//! Tells how much of a function's profile found a place in it.

use std::ffi::CStr;

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_profile::{Location, SamplesId, Store};
use sprof_samples::wrapping_sum;

use super::diagnostics;
use super::hotness::Hotness;
use crate::llvm::{Function, Instruction, Remark, RemarkEmitter};
use crate::probes::Probe;
use crate::settings::Warnings;

const REMARK_PASS: &CStr = c"sample-profile-impl";

pub struct Coverage<'s, 'a> {
    remarks: RemarkEmitter<'a>,
    warnings: &'s Warnings,
    /// Without remarks or coverage warnings, nothing is tracked.
    is_wanted: bool,
    used: FxHashMap<SamplesId, FxHashSet<Location>>,
    used_samples: u64,
}

impl<'s, 'a> Coverage<'s, 'a> {
    pub fn new(remarks: RemarkEmitter<'a>, warnings: &'s Warnings) -> Self {
        let is_wanted = remarks.is_enabled()
            || warnings.min_record_coverage > 0
            || warnings.min_sample_coverage > 0;
        Self { remarks, warnings, is_wanted, used: FxHashMap::default(), used_samples: 0 }
    }

    pub fn use_line(
        &mut self,
        instruction: Instruction,
        owner: SamplesId,
        line: Location,
        count: u64,
    ) {
        if self.is_first_use(owner, line, count) {
            self.remarks.emit(|| {
                let remark =
                    applied(instruction, count, "offset: ").number("LineOffset", line.offset);
                with_discriminator(remark, line.discriminator).text(")")
            });
        }
    }

    pub fn use_probe(&mut self, probe: Probe, owner: SamplesId, count: u64) {
        let share = probe.factor.scale(count);
        if self.is_first_use(owner, Location { offset: probe.id, discriminator: 0 }, share) {
            self.remarks.emit(|| {
                let remark = applied(*probe.call, share, "ProbeId=").number("ProbeId", probe.id);
                with_discriminator(remark, probe.discriminator())
                    .text(", Factor=")
                    .float("Factor", probe.factor.0)
                    .text(", OriginalSamples=")
                    .number("OriginalSamples", count)
                    .text(")")
            });
        }
    }

    fn is_first_use(&mut self, owner: SamplesId, location: Location, count: u64) -> bool {
        let is_first = self.is_wanted && self.used.entry(owner).or_default().insert(location);
        if is_first {
            self.used_samples = self.used_samples.wrapping_add(count);
        }
        is_first
    }

    /// Warns if too little was used of the function's samples and of its hot call sites.
    pub fn check(&self, function: Function, store: &Store, root: SamplesId, hotness: Hotness) {
        if !self.is_wanted {
            return;
        }
        let (mut used_records, mut records, mut samples) = (0, 0, 0u64);
        let mut pending = vec![root];
        while let Some(id) = pending.pop() {
            let body = &store[id];
            used_records += self.used.get(&id).map_or(0, FxHashSet::len) as u64;
            records += body.records().len() as u64;
            samples = samples
                .wrapping_add(wrapping_sum(body.records().iter().map(|record| record.count)));
            let instances = body.instances().iter().map(|instance| instance.samples);
            pending
                .extend(instances.filter(|&instance| hotness.is_hot_call_site(&store[instance])));
        }
        let Warnings { min_record_coverage, min_sample_coverage, .. } = *self.warnings;
        for (minimum, unit, used, all) in [
            (min_record_coverage, "records", used_records, records),
            (min_sample_coverage, "samples", self.used_samples, samples),
        ] {
            // Quirk: the percentage is computed in 32 bits.
            let percent = (used as u32).wrapping_mul(100).checked_div(all as u32).unwrap_or(100);
            if percent < minimum {
                diagnostics::warn_low_coverage(function, unit, used, all, percent);
            }
        }
    }
}

fn applied<'a>(at: Instruction<'a, 'a>, count: u64, label: &str) -> Remark<'a> {
    Remark::analysis(REMARK_PASS, "AppliedSamples", at)
        .text("Applied ")
        .number("NumSamples", count)
        .text(&format!(" samples from profile ({label}"))
}

fn with_discriminator(remark: Remark, discriminator: u32) -> Remark {
    if discriminator == 0 {
        remark
    } else {
        remark.text(".").number("Discriminator", discriminator)
    }
}
