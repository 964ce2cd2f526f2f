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
    ForListedSymbols,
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
            Accuracy::ForListedSymbols
        } else {
            Accuracy::Partial
        };
        Self { thresholds, accuracy }
    }

    /// Whether call-site samples are enough for their call to be inlined again.
    pub fn is_hot_call_site(self, instance: &Samples) -> bool {
        match self.accuracy {
            // Outlined, a merely warm instance would leave a function that looks cold.
            Accuracy::ForListedSymbols => !self.thresholds.is_cold(instance.total),
            Accuracy::Partial | Accuracy::Full => self.thresholds.is_hot(instance.total),
        }
    }

    /// The entry count of a function until samples say otherwise.
    pub fn initial_entry_count(self, file: &ProfileFile, symbol: &[u8], name: Name) -> u64 {
        const UNKNOWN: u64 = u64::MAX;
        match self.accuracy {
            Accuracy::Full => 0,
            Accuracy::ForListedSymbols
                if file.lists_symbol(symbol) && !file.in_name_table(name) =>
            {
                0
            }
            _ => UNKNOWN,
        }
    }
}
