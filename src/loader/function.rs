//! One function's turn: inline, weigh, annotate.

use bstr::ByteSlice;
use sprof_profile::{Samples, SamplesId};

use super::catalog::Catalog;
use super::coverage::Coverage;
use super::inline::{self, DeferredEntryCounts};
use super::lookup::Lookup;
use super::symbols::canonical_name;
use super::weights::FlowGraph;
use super::{Loader, annotate, diagnostics};
use crate::llvm::{Function, RemarkEmitter};

/// The entry count that later passes read as "no information".
const UNKNOWN_COUNT: u64 = u64::MAX;

/// What the stages of a turn share.
#[derive(Clone, Copy)]
pub struct Turn<'s, 'a> {
    pub loader: &'s Loader<'a>,
    pub function: Function<'a>,
    pub remarks: RemarkEmitter<'a>,
    accuracy: Accuracy,
}

/// What the lack of samples means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Accuracy {
    /// Nothing: the code may be new, or rarely hit.
    Partial,
    /// That a function never ran, if the profile lists it as part of the binary.
    ForListedSymbols,
    /// That it never ran.
    Full,
}

impl Turn<'_, '_> {
    /// Whether an instance is busy enough to be inlined again.
    pub fn is_worthy(&self, instance: &Samples) -> bool {
        let thresholds = self.loader.thresholds;
        match self.accuracy {
            // Outlined, a merely warm instance would leave a function that looks cold.
            Accuracy::ForListedSymbols => !thresholds.is_cold(instance.total),
            Accuracy::Partial | Accuracy::Full => thresholds.is_hot(instance.total),
        }
    }
}

/// Returns whether the function was changed by more than an initial entry count.
pub fn take_turn<'a>(
    loader: &Loader<'a>,
    catalog: &mut Catalog<'a>,
    deferred: &mut DeferredEntryCounts<'a>,
    function: Function<'a>,
) -> bool {
    let accuracy = accuracy(loader, function);
    if !function.has_entry_count() {
        function.set_entry_count(if never_ran(loader, function, accuracy) {
            0
        } else {
            UNKNOWN_COUNT
        });
    }
    let turn =
        Turn { loader, function, remarks: loader.analyses.remark_emitter(function), accuracy };
    let Some(root) = usable_samples(loader, catalog, function) else { return false };
    log::debug!("{}: {} samples", function.name().as_bstr(), catalog.store()[root].total);

    let mut lookup = Lookup::new(catalog, root);
    let inlined = inline::run(turn, &mut lookup, deferred);

    let mut coverage = Coverage::new(turn);
    let graph = FlowGraph::sample(turn, &mut lookup, &mut coverage);
    let has_evidence = graph.has_samples() || !inlined.imports.is_empty();
    if has_evidence {
        let (weights, entry_count) = graph.solve(turn, lookup.samples(root).head);
        function.set_entry_count_and_imports(entry_count, inlined.imports.keys().copied());
        annotate::write(turn, &mut lookup, &graph, &weights);
    } else if inlined.any {
        annotate::write(turn, &mut lookup, &graph, &graph.zero_weights());
    }
    coverage.check(&lookup);
    catalog.end_turn();
    has_evidence || inlined.any
}

fn accuracy(loader: &Loader, function: Function) -> Accuracy {
    let settings = &loader.settings.annotation;
    if settings.accurate || function.has_attribute("profile-sample-accurate") {
        Accuracy::Full
    } else if settings.accurate_for_listed && loader.file.has_symbol_list() {
        Accuracy::ForListedSymbols
    } else {
        Accuracy::Partial
    }
}

/// What to assume until samples say otherwise.
fn never_ran(loader: &Loader, function: Function, accuracy: Accuracy) -> bool {
    let traits = loader.traits;
    match accuracy {
        Accuracy::Partial => false,
        Accuracy::Full => true,
        Accuracy::ForListedSymbols => {
            loader.file.lists_symbol(function.name())
                && !loader.file.in_name_table(loader.naming.name(canonical_name(function, traits)))
        }
    }
}

fn usable_samples<'a>(
    loader: &Loader<'a>,
    catalog: &mut Catalog<'a>,
    function: Function<'a>,
) -> Option<SamplesId> {
    let id = catalog.samples_for_turn(function)?;
    let samples = &catalog.store()[id];
    if samples.total == 0 {
        return None;
    }
    if loader.traits.probe_based {
        let usable = loader.settings.staleness.ignore_checksums
            || loader.descriptors.accept(
                function,
                canonical_name(function, loader.traits),
                samples.checksum,
            );
        return usable.then_some(id);
    }
    let subprogram = function.subprogram();
    if subprogram.is_none() && loader.settings.warnings.missing_debug_info {
        diagnostics::warn_missing_debug_info(loader.module, function);
    }
    (subprogram?.line() != 0).then_some(id)
}
