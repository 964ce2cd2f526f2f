//! Whether the hot code makes enough calls into other files for LTO to be worth a try.

use std::path::Path;

use rustc_hash::FxHashMap;
use sprof_profile::Name;
use sprof_report::Phase;
use sprof_report::sums::summary::Summary;

use crate::profiles;
use crate::terminal::{percent, share};

/// A call costs about as much as two blocks do. So from one such call for every 100 blocks that
/// run, inlining could save a few percent.
const NOTABLE_PERCENT: f64 = 1.0;

/// Returns nothing for a build that has LTO already. rustc always has some, within each crate.
pub fn advice(summary: &Summary, profile: &Path) -> anyhow::Result<Option<String>> {
    if summary.build.phases.keys().any(|&phase| phase != Phase::None) {
        return Ok(None);
    }
    let modules = summary
        .functions
        .iter()
        .filter_map(|it| Some((Name::Text(it.symbol.as_bytes()), it.module.as_deref()?)));
    let (modules, mut calls, mut crossings) = (FxHashMap::from_iter(modules), 0u64, 0u64);
    profiles::open(profile)?.load_all()?.visit(|caller, samples| {
        for target in samples.targets() {
            let ends = modules.get(&caller).zip(modules.get(&target.name));
            calls = calls.saturating_add(target.count);
            if ends.is_some_and(|(from, to)| from != to) {
                crossings = crossings.saturating_add(target.count);
            }
        }
    });
    Ok((summary.percent(crossings) >= NOTABLE_PERCENT).then(|| {
        let crossing = share(percent(crossings, calls));
        format!("{crossing} of the calls go to another source file.\n--lto would let the compiler inline them.")
    }))
}
