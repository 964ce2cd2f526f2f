//! What a function's counts, and their absence, say about how often it ran.

use sprof_profile::{Name, ProfileFile, Samples};

use crate::llvm::{Body, Function, Thresholds};
use crate::settings;

/// What the lack of samples means.
#[derive(Clone, Copy)]
enum Accuracy {
    /// Nothing: the code may be new, or rarely hit.
    Partial,
    /// That a function never ran, if the profile lists it as part of the binary.
    ForListedSymbols { warm_loops: bool },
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
            Accuracy::ForListedSymbols { warm_loops: settings.warm_loops }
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
    pub fn initial_entry_count(self, file: &ProfileFile, body: Body, name: Name) -> u64 {
        const UNKNOWN: u64 = u64::MAX;
        match self.accuracy {
            Accuracy::Full => 0,
            Accuracy::ForListedSymbols { warm_loops }
                if file.lists_symbol(body.function().name()) && !file.in_name_table(name) =>
            {
                if warm_loops {
                    self.entry_count_that_warms_loops(body)
                } else {
                    0
                }
            }
            _ => UNKNOWN,
        }
    }

    /// Sampling cannot tell code that never runs from code that ran briefly, and another workload
    /// may spend its time there. That takes a loop. With this count, what runs once in a call is
    /// still cold and stays small, while the loops are neither cold nor hot.
    fn entry_count_that_warms_loops(self, body: Body) -> u64 {
        /// Without a loop, only rounding puts a block above the entry.
        const FEWEST_TURNS: f64 = 1.5;
        let turns = body.block_frequencies().iter().map(|it| it.per_entry).fold(0.0, f64::max);
        if turns < FEWEST_TURNS {
            return 0;
        }
        // Under a count of 0 no loop can be warm, so the entry gets 1 even if that is not cold.
        let Thresholds { hot, cold } = self.thresholds;
        cold.max(1).min((hot as f64 / 2.0 / turns) as u64)
    }
}
