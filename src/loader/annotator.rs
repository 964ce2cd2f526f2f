//! Drives the stages of each function: inline, merge what was not inlined, weigh, solve, annotate.

use bstr::ByteSlice;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use sprof_algorithms::cfg::Weights;
use sprof_inlining::replay::Replay;
use sprof_matching::{FunctionId, Survey};
use sprof_profile::{Hints, Name, ProfileFile, Samples};
use sprof_samples::{Credit, ModuleSamples};

use super::coverage::Coverage;
use super::hotness::Hotness;
use super::inline::{self, Advisor};
use super::locator::Locator;
use super::lookup::{Lookup, Memo};
use super::report::Inlining;
use super::survey::Functions;
use super::{annotate, diagnostics, frequencies, lengths, solve, unpredictable, weigh};
use crate::llvm::{Analyses, Bodies, Function, RemarkEmitter};
use crate::recursion::StackGuard;
use crate::settings::Settings;

pub struct Annotator<'s, 'a> {
    pub analyses: Analyses<'a>,
    pub settings: &'s Settings,
    pub file: &'s ProfileFile,
    pub survey: &'s Survey<'a>,
    pub functions: &'s Functions<'a>,
    pub locator: Locator,
    pub hints: &'s Hints,
    pub replay: Option<&'s Replay>,
    pub stack: Option<&'s StackGuard>,
}

#[derive(Default)]
pub struct Outcome<'a> {
    /// By more than an initial entry count.
    pub changed: bool,
    /// Kept only for a report or a trace.
    pub inlinings: Vec<Inlining<'a>>,
    /// To add to the entry counts of callees, once all of them have been annotated.
    owed_calls: IndexMap<Function<'a>, u64, FxBuildHasher>,
}

/// The function that is being annotated.
#[derive(Clone, Copy)]
struct Subject<'a> {
    function: Function<'a>,
    hotness: Hotness,
    remarks: RemarkEmitter<'a>,
}

impl<'a> Annotator<'_, 'a> {
    pub fn annotate_all(
        &self,
        order: &[FunctionId],
        samples: &mut ModuleSamples<'a>,
        bodies: &mut Bodies<'a>,
    ) -> Outcome<'a> {
        let mut outcome = Outcome::default();
        order.iter().for_each(|&id| self.annotate(id, samples, bodies, &mut outcome));
        outcome.owed_calls.drain(..).for_each(|(callee, calls)| callee.add_to_entry_count(calls));
        outcome
    }

    fn annotate(
        &self,
        id: FunctionId,
        samples: &mut ModuleSamples<'a>,
        bodies: &mut Bodies<'a>,
        outcome: &mut Outcome<'a>,
    ) {
        let symbol = samples.binding().symbol_of(&self.survey[id]);
        let name = samples.binding().name(symbol);
        let subject = self.prepare(self.functions[id], name);
        let Some((root, usage)) = samples.begin_function(symbol) else { return };
        if !self.can_use(id, &samples.store()[root]) {
            return;
        }
        log::debug!(
            "{}: {} samples",
            self.survey[id].symbol.as_bstr(),
            samples.store()[root].total
        );
        let mut memo = Memo::new(root, usage);

        let inlined = self.inline(subject, self.lookup(samples, &mut memo), bodies);
        for &(instance, callee) in &inlined.not_inlined {
            let surveyed = &self.survey[self.functions.id(callee)];
            match samples.credit_callee(instance, surveyed, self.settings.not_inlined) {
                Credit::Calls(calls) => {
                    let owed = outcome.owed_calls.entry(callee).or_default();
                    *owed = owed.wrapping_add(calls);
                }
                Credit::MergedInto(record) if record == root => memo.note_root_has_grown(),
                Credit::MergedInto(_) | Credit::Nothing => {}
            }
        }
        outcome.changed |= self.weigh(subject, &inlined, self.lookup(samples, &mut memo), bodies);

        samples.end_function(memo.into_usage());
        if !inlined.decisions.is_empty() {
            let imports = inlined.imports.into_values().collect();
            outcome.inlinings.push(Inlining {
                function: id,
                decisions: inlined.decisions,
                imports,
            });
        }
    }

    /// `name` is the function's in the profile.
    fn prepare(&self, function: Function<'a>, name: Name) -> Subject<'a> {
        let thresholds = self.analyses.thresholds();
        let hotness = Hotness::new(function, self.file, thresholds, self.settings.accuracy);
        if !function.has_entry_count() {
            function.set_entry_count(hotness.initial_entry_count(self.file, function, name));
        }
        Subject { function, hotness, remarks: self.analyses.remark_emitter(function) }
    }

    fn can_use(&self, id: FunctionId, samples: &Samples) -> bool {
        let function = self.functions[id];
        match (self.locator, function.subprogram()) {
            _ if samples.total == 0 => false,
            (Locator::Probes { .. }, _) => {
                self.settings.stale.ignore_checksums
                    || self.survey.accepts_checksum(id, samples.checksum)
            }
            (Locator::Lines { .. }, Some(subprogram)) => subprogram.line() != 0,
            (Locator::Lines { .. }, None) => {
                if self.settings.warnings.missing_debug_info {
                    diagnostics::warn_missing_debug_info(function);
                }
                false
            }
        }
    }

    fn lookup<'l>(
        &'l self,
        samples: &'l ModuleSamples<'a>,
        memo: &'l mut Memo<'a>,
    ) -> Lookup<'l, 'a> {
        Lookup { samples, functions: self.functions, locator: self.locator, memo }
    }

    fn inline(
        &self,
        Subject { function, hotness, remarks }: Subject<'a>,
        lookup: Lookup<'_, 'a>,
        bodies: &mut Bodies<'a>,
    ) -> inline::Outcome<'a> {
        let Self { analyses, replay, stack, .. } = *self;
        let settings = &self.settings.inlining;
        let advisor = Advisor { caller: function, analyses, settings, hotness, replay, stack };
        inline::run(advisor, lookup, bodies, remarks)
    }

    /// Weighs, solves and annotates. Returns whether there was anything to write.
    fn weigh(
        &self,
        Subject { function, hotness, remarks }: Subject<'a>,
        inlined: &inline::Outcome<'a>,
        mut lookup: Lookup<'_, 'a>,
        bodies: &Bodies<'a>,
    ) -> bool {
        let mut coverage = Coverage::new(remarks, &self.settings.warnings);
        let graph =
            weigh::run(bodies.of(function), &mut lookup, &mut coverage, self.settings.weighing);
        let weights = if graph.has_samples() || !inlined.imports.is_empty() {
            let head = lookup.store()[lookup.root()].head;
            let (weights, entry_count) = solve::run(&graph, head, &self.settings.solving);
            function.set_entry_count_and_imports(entry_count, inlined.imports.keys().copied());
            Some(weights)
        } else {
            inlined.any.then(|| Weights::zero(&graph.cfg))
        };
        if let Some(weights) = &weights {
            let (analyses, settings) = (self.analyses, &self.settings.annotation);
            if settings.marks_unpredictable {
                unpredictable::mark(&graph, &mut lookup, &self.hints.misses);
            }
            if settings.notes_lengths {
                lengths::note(&graph.blocks, &mut lookup, &self.hints.lengths);
            }
            annotate::Writer { graph: &graph, analyses, settings, remarks }
                .write(weights, &mut lookup);
            if settings.calibrate_entry_count && graph.has_samples() {
                function.set_entry_count(frequencies::calibrated_entry_count(&graph, weights));
            }
        }
        coverage.check(function, lookup.store(), lookup.root(), hotness);
        weights.is_some()
    }
}
