//! `-sprof-verify-probes`: finds the passes that duplicate probes or lose part of them.

use std::fmt::Write;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use sprof_matching::Linkage;
use sprof_settings::Improvements;

use super::Probe;
use super::copies::{CopyKey, CopyKeys};
use crate::llvm::Body;
use crate::settings;

/// Call probes store whole percents, so sharing one out loses a little.
const TOLERANCE: f32 = 0.02;

pub struct Verifier {
    improvements: Improvements,
    /// The summed factors of each function, by its name, as they were after the last pass.
    sums: FxHashMap<Vec<u8>, FxHashMap<CopyKey, f32>>,
}

impl Verifier {
    pub fn if_requested() -> Option<Self> {
        // A bad mode is for the passes to report.
        let improvements = settings::improvements().ok()?;
        settings::verify_probes().then(|| Self { improvements, sums: FxHashMap::default() })
    }

    pub fn check(&mut self, pass: &[u8], body: Body) {
        let function = body.function();
        // An imported body is checked in the module that it comes from.
        if matches!(function.linkage(), Linkage::Declared | Linkage::AvailableExternally) {
            return;
        }
        let mut keys = CopyKeys::new(self.improvements);
        let mut sums = FxHashMap::default();
        let mut first_copies = Vec::new();
        for probe in body.instructions().filter_map(Probe::of) {
            let key = keys.of(probe);
            *sums.entry(key).or_insert_with(|| {
                first_copies.push((key, probe));
                0.0
            }) += probe.factor.0;
        }

        let earlier = self.sums.entry(function.name().to_vec()).or_default();
        let mut changes = String::new();
        for (key, probe) in first_copies {
            if let Some(&before) = earlier.get(&key)
                && (sums[&key] - before).abs() > TOLERANCE
            {
                let _ =
                    writeln!(changes, "  {}: {before:.2} -> {:.2}", describe(probe), sums[&key]);
            }
        }
        *earlier = sums;
        if !changes.is_empty() {
            let (pass, function) = (pass.as_bstr(), function.name().as_bstr());
            eprint!("sprof: probe factors changed by {pass} in {function}\n{changes}");
        }
    }
}

fn describe(probe: Probe) -> String {
    let frames = probe.call.location().into_iter().flat_map(|location| location.frames().skip(1));
    let calls: Vec<_> = frames
        .map(|call| format!("{}:{}:{}", call.subprogram.symbol().as_bstr(), call.line, call.column))
        .collect();
    match calls.as_slice() {
        [] => format!("probe {}", probe.id),
        calls => format!("probe {} inlined at {}", probe.id, calls.join(" @ ")),
    }
}
