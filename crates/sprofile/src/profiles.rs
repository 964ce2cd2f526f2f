//! Opens a profile in any format, and describes it.

use std::path::Path;

use anyhow::Context;
use sprof_profile::{ProfileFile, ReadOptions, Samples};

pub fn open(path: &Path) -> anyhow::Result<ProfileFile> {
    ProfileFile::open(path, &ReadOptions::default()).with_context(|| path.display().to_string())
}

/// The sum of the counts, without those of inlined instances.
pub fn own_samples(samples: &Samples<'_>) -> u64 {
    samples.records().iter().fold(0, |sum, record| sum.saturating_add(record.count))
}

pub fn kind(probe_based: bool, context_sensitive: bool) -> &'static str {
    match (probe_based, context_sensitive) {
        (false, false) => "line-based",
        (false, true) => "line-based, context-sensitive",
        (true, false) => "probe-based",
        (true, true) => "probe-based, context-sensitive",
    }
}
