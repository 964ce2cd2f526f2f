//! Names the functions whose samples no report lists, which only the profile knows.

use std::path::Path;

use crate::format::Cause;
use rustc_hash::FxHashMap;
use sprof_matching::rust_symbol;
use sprof_profile::{Guid, ProfileFile, ReadOptions};

use super::build::Build;
use crate::names;

pub struct Absent {
    pub name: String,
    /// With those of the instances that were inlined into it.
    pub samples: u64,
}

impl Absent {
    pub fn cause(&self) -> Cause {
        let is_precompiled = rust_symbol::is_of_standard_library(self.name.as_bytes());
        if is_precompiled { Cause::Precompiled } else { Cause::NotInBuild }
    }
}

/// Returns nothing if the profile is gone, or no longer adds up to what the reports say.
pub fn find(build: &Build) -> Option<FxHashMap<Guid, Absent>> {
    let path = Path::new(&build.profile.path);
    if !path.is_absolute() || !path.is_file() {
        return None;
    }
    let file = ProfileFile::open(path, &ReadOptions::default()).ok()?;
    let mut totals = FxHashMap::default();
    file.load_all().ok()?.visit(|outermost, samples| {
        let total: &mut u64 = totals.entry(outermost).or_default();
        *total = samples.records().iter().fold(*total, |sum, it| sum.saturating_add(it.count));
    });
    if totals.values().copied().fold(0, u64::saturating_add) != build.profile.samples {
        return None;
    }

    let mut absent: FxHashMap<_, _> = totals
        .into_iter()
        .map(|(name, samples)| (name.guid(), Absent { name: name.to_string(), samples }))
        .collect();
    for (&guid, function) in &build.functions {
        for body in function.bodies.values() {
            // A context stands alone in its file, whereas an instance is nested in its caller.
            let caller = body.within.as_deref().filter(|_| !build.profile.context_sensitive);
            let outermost = absent.get_mut(&caller.map_or(guid, names::guid))?;
            for record in &body.records {
                outermost.samples = outermost.samples.checked_sub(record.count)?;
            }
        }
    }
    absent.retain(|_, function| function.samples > 0);
    Some(absent)
}
