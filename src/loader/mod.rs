//! The `sample-profile` pass: from a profile file to an annotated module.

mod annotate;
mod catalog;
mod coverage;
mod diagnostics;
mod files;
mod function;
mod inline;
mod lookup;
mod naming;
mod order;
mod remapper;
mod repair;
mod report;
mod stale;
mod symbols;
mod weights;

use std::time::Instant;

use bstr::ByteSlice;
use sprof_policy::repair::{Repairs, Scope};
use sprof_policy::replay::Replay;
use sprof_profile::{ProfileFile, Summary, Traits};

use self::catalog::Catalog;
use self::diagnostics::Failure;
use self::files::Files;
use self::inline::DeferredEntryCounts;
use self::naming::Naming;
use self::symbols::Symbols;
use crate::llvm::{Analyses, LoaderRequest, Module, Thresholds};
use crate::probes::{self, Descriptors};
use crate::settings::{self, Improvements, Inputs, Settings};

/// What stays fixed while the functions of a module take their turns.
struct Loader<'a> {
    module: Module<'a>,
    analyses: Analyses<'a>,
    settings: Settings,
    file: &'a ProfileFile,
    traits: Traits,
    naming: Naming<'a>,
    thresholds: Thresholds,
    symbols: Symbols<'a>,
    /// Empty unless the profile is probe-based.
    descriptors: Descriptors,
    replay: Option<Replay>,
}

/// Returns whether the module changed in a way that invalidates analyses.
pub fn run(module: Module, analyses: Analyses, request: &LoaderRequest) -> bool {
    read_and_apply(module, analyses, request).unwrap_or_else(|failure| {
        failure.report(module);
        false
    })
}

fn read_and_apply(
    module: Module,
    analyses: Analyses,
    request: &LoaderRequest,
) -> Result<bool, Failure> {
    let started = Instant::now();
    let inputs =
        Inputs::resolve(request, Improvements::resolve().map_err(diagnostics::bad_option)?);
    let (identifier, phase) = (module.identifier().as_bstr(), request.phase);
    log::info!("annotating {identifier} from {} (phase {phase:?})", inputs.profile.display());

    let files = Files::open(&inputs, request)?;
    assert!(!settings::trigger_panic(), "-sprof-trigger-panic was given");
    let file = &*files.profile;
    let survey = |scope| {
        repair::find(module, file, phase, scope)
            .map_err(|error| diagnostics::unreadable_profile(&inputs.profile, &error))
    };
    let found = survey(inputs.improvements.repairs)?;
    let repairs: Repairs = found.iter().filter(|repair| repair.is_certain).cloned().collect();
    repair::log(&repairs);
    if phase.is_pre_link() && inputs.improvements.repairs != Scope::default() {
        repair::store_for_link(module, file, &repairs);
    }
    let naming = Naming { traits: file.traits(), repairs: &repairs };
    let settings = Settings::resolve(request, naming.traits, inputs.improvements);
    let mut catalog = Catalog::load(module, &inputs, &files, naming, settings.flatten)?;
    let replay = files::read_replay(&inputs, request)?;
    let annotate = || {
        Loader::new(module, analyses, settings, &inputs, file, &catalog, replay)?
            .annotate(&mut catalog)
    };
    let Some(folder) = &inputs.report_folder else { return annotate() };

    // The report needs a look at the module before it is changed.
    let before_survey = started.elapsed();
    let scope = report::survey_scope(phase);
    let drift = if inputs.improvements.repairs.covers(scope) { found } else { survey(scope)? };
    let resumed = Instant::now();
    let outcome = annotate();
    let run = report::Run {
        module,
        phase,
        file,
        naming,
        drift: &drift,
        journal: &catalog.journal.take().unwrap_or_default(),
        obstacle: outcome.as_ref().err().and_then(Failure::cause),
        duration: before_survey + resumed.elapsed(),
    };
    report::write(folder, &inputs, &run).and(outcome)
}

/// Quirk: counts that add up to more than 64 bits make a summary whose cutoffs mean nothing.
fn summary(file: &ProfileFile, inputs: &Inputs) -> Result<Summary, Failure> {
    if !(inputs.improvements.scale_large_counts && file.summary().may_have_wrapped()) {
        return Ok(file.summary().clone());
    }
    let profile = file.load_all();
    let unreadable = |error| diagnostics::unreadable_profile(&inputs.profile, &error);
    Ok(profile.map_err(unreadable)?.wide_summary())
}

impl<'a> Loader<'a> {
    fn new(
        module: Module<'a>,
        analyses: Analyses<'a>,
        settings: Settings,
        inputs: &Inputs,
        file: &'a ProfileFile,
        catalog: &Catalog<'a>,
        replay: Option<Replay>,
    ) -> Result<Self, Failure> {
        let traits = file.traits();
        settings::steer_later_passes(traits, settings.improvements);
        let descriptors = match traits.probe_based {
            true => Descriptors::read(module).ok_or_else(|| diagnostics::missing_probes(module))?,
            false => Descriptors::default(),
        };
        if !analyses.has_summary() {
            let summary = summary(file, inputs)?;
            diagnostics::check_summary(&summary, settings.summary_cutoff, &inputs.profile)?;
            analyses.set_summary(&summary);
        }
        let (thresholds, symbols) = (analyses.thresholds(), Symbols::new(module, catalog));
        Ok(Self {
            module,
            analyses,
            settings,
            file,
            traits,
            naming: catalog.naming,
            thresholds,
            symbols,
            descriptors,
            replay,
        })
    }

    fn annotate(mut self, catalog: &mut Catalog<'a>) -> Result<bool, Failure> {
        stale::reject_if_mostly_stale(&self, catalog)?;
        stale::salvage(&mut self, catalog)?;

        let mut deferred = DeferredEntryCounts::default();
        let mut changed = false;
        for function in order::turns(&self, catalog) {
            changed |= function::take_turn(&self, catalog, &mut deferred, function);
        }
        deferred.apply();
        // Quirk: neither this nor an initial entry count is taken for a change.
        if self.settings.remove_probes {
            probes::remove_all(self.module);
        }
        Ok(changed)
    }
}
