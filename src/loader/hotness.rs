//! What a function's counts, and their absence, say about how often it ran.

use sprof_profile::{Name, ProfileFile, Samples};

use crate::llvm::{Function, Thresholds};
use crate::settings;

/// What the lack of samples means.
#[derive(Clone, Copy)]
enum Accuracy {
    /// Nothing: the code may be new, or rarely hit.
    Partial,
    /// That a function never ran, if the profile lists it as part of the binary.
    ForListedSymbols { is_unknown: bool },
    /// That it never ran.
    Full,
}

#[derive(Clone, Copy)]
pub struct Hotness {
    pub thresholds: Thresholds,
    accuracy: Accuracy,
}

impl Hotness {
    pub fn new(
        function: Function,
        file: &ProfileFile,
        thresholds: Thresholds,
        settings: settings::Accuracy,
    ) -> Self {
        let accuracy = if settings.full || function.has_attribute("profile-sample-accurate") {
            Accuracy::Full
        } else if settings.for_listed_symbols && file.has_symbol_list() {
            Accuracy::ForListedSymbols { is_unknown: settings.listed_is_unknown }
        } else {
            Accuracy::Partial
        };
        Self { thresholds, accuracy }
    }

    /// Whether call-site samples are enough for their call to be inlined again.
    pub fn is_hot_call_site(self, instance: &Samples) -> bool {
        match self.accuracy {
            // Outlined, a merely warm instance would leave a function that looks cold.
            Accuracy::ForListedSymbols { .. } => !self.thresholds.is_cold(instance.total),
            Accuracy::Partial | Accuracy::Full => self.thresholds.is_hot(instance.total),
        }
    }

    /// The entry count of a function until samples say otherwise.
    pub fn initial_entry_count(self, file: &ProfileFile, function: Function, name: Name) -> u64 {
        const UNKNOWN: u64 = u64::MAX;
        let is_listed = || file.lists_symbol(function.name()) && !file.in_name_table(name);
        match self.accuracy {
            Accuracy::Full => 0,
            Accuracy::ForListedSymbols { is_unknown: false } if is_listed() => 0,
            _ => UNKNOWN,
        }
    }
}
