//! How the CPU time of a training run divided between the code that its profile describes and the
//! code that it leaves out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Whether some time is in the profile, or else why it is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Profiled,
    /// System calls and page faults of the processes that have a profiled binary.
    Kernel,
    /// Code that belongs to no file, such as that of a just-in-time compiler.
    Generated,
    /// Threads that could not be stopped without a risk to them.
    NotStopped,

    // These are about a whole binary.
    /// It belongs to the distribution.
    System,
    /// The user named other binaries.
    NotChosen,
    Unreadable,
    /// It was built without the flags for profiling.
    NoLineTables,
    /// It has line tables, but was built without `-fdebug-info-for-profiling`.
    NoFirstLines,
    NoProbes,
    NoSymbols,
    NoDebugFile,

    // These are about some of the functions of a profiled binary.
    /// They were built without the flags for profiling, as a crate's C code or assembly may be.
    NoFlags,
    /// They are of Rust's standard library, which comes compiled.
    StandardLibrary,
    /// Their `.dwo` files are missing.
    NoDwo,
    /// The linker folded them into one, and their callers do not tell which ran.
    Folded,

    /// A reason that a later version has added.
    #[serde(other)]
    Other,
}

/// The time that went to code of one status in one binary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub status: Status,
    pub seconds: f64,
    /// The name of the binary's file, without its folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binary: Option<String>,
    /// The symbols of the busiest few functions, if only some of a binary's are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage(Vec<Part>);

impl Coverage {
    /// Adds up the parts that have the same status and binary. Times are kept to a microsecond.
    pub fn new(parts: impl IntoIterator<Item = Part>) -> Self {
        let mut sums = BTreeMap::new();
        for part in parts {
            let sum = sums.entry((part.status, part.binary.clone()));
            sum.and_modify(|sum: &mut Part| sum.seconds += part.seconds).or_insert(part);
        }
        let rounded = |part: Part| Part { seconds: (part.seconds * 1e6).round() / 1e6, ..part };
        let mut parts = Vec::from_iter(sums.into_values().map(rounded));
        parts.retain(|part| part.seconds.is_finite() && part.seconds > 0.0);
        parts.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        Self(parts)
    }

    /// The coverage of a sum of profiles is known only if that of each is.
    pub(crate) fn of_sum<'a>(mut all: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let parts = all.clone().flat_map(|coverage| coverage.0.clone());
        if all.any(|coverage| coverage.0.is_empty()) { Self::default() } else { Self::new(parts) }
    }

    pub fn scaled(&self, factor: f64) -> Self {
        Self::new(self.0.iter().map(|part| Part { seconds: part.seconds * factor, ..part.clone() }))
    }

    /// The largest comes first.
    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    /// The CPU time of the whole run.
    pub fn seconds(&self) -> f64 {
        self.0.iter().map(|part| part.seconds).sum()
    }

    /// The share of that time which has the `status`, unless the profile does not tell.
    pub fn share(&self, status: Status) -> Option<f64> {
        let parts = self.0.iter().filter(|part| part.status == status);
        let seconds = parts.fold(0.0, |sum, part| sum + part.seconds);
        (!self.0.is_empty()).then(|| seconds / self.seconds())
    }
}
