//! The `sample-profile` pass: from a profile file to an annotated module.

mod annotate;
mod catalog;
mod coverage;
mod diagnostics;
mod files;
mod function;
mod inline;
mod lookup;
mod order;
mod remapper;
mod stale;
mod symbols;
mod weights;

use bstr::ByteSlice;
use sprof_policy::replay::Replay;
use sprof_profile::{ProfileFile, Traits};

use self::catalog::Catalog;
use self::diagnostics::Failure;
use self::files::Files;
use self::inline::DeferredEntryCounts;
use self::symbols::Symbols;
use crate::llvm::{Analyses, LoaderRequest, Module, Thresholds};
use crate::probes::{self, Descriptors};
use crate::settings::{self, Inputs, Settings};

/// What stays fixed while the functions of a module take their turns.
struct Loader<'a> {
    module: Module<'a>,
    analyses: Analyses<'a>,
    settings: Settings,
    file: &'a ProfileFile,
    traits: Traits,
    thresholds: Thresholds,
    symbols: Symbols<'a>,
    /// Empty unless the profile is probe-based.
    descriptors: Descriptors,
    replay: Option<Replay>,
}

/// Returns whether the module changed in a way that invalidates analyses.
pub fn run(module: Module, analyses: Analyses, request: &LoaderRequest) -> bool {
    let inputs = Inputs::resolve(request);
    log::info!(
        "annotating {} from {} (phase {:?})",
        module.identifier().as_bstr(),
        inputs.profile.display(),
        request.phase
    );
    Files::open(&inputs, request)
        .and_then(|files| apply(module, analyses, request, &inputs, &files))
        .unwrap_or_else(|failure| {
            failure.report(module);
            false
        })
}

fn apply<'a>(
    module: Module<'a>,
    analyses: Analyses<'a>,
    request: &LoaderRequest,
    inputs: &'a Inputs,
    files: &'a Files,
) -> Result<bool, Failure> {
    let traits = files.profile.traits();
    let settings = Settings::resolve(request, traits);
    let mut catalog = Catalog::load(module, inputs, files, settings.flatten)?;
    let replay = files::read_replay(inputs, request)?;
    settings::steer_later_passes(traits);

    let descriptors = match traits.probe_based {
        true => Descriptors::read(module).ok_or_else(|| diagnostics::missing_probes(module))?,
        false => Descriptors::default(),
    };
    if !analyses.has_summary() {
        diagnostics::check_summary(
            files.profile.summary(),
            settings.summary_cutoff,
            &inputs.profile,
        )?;
        analyses.set_summary(files.profile.summary());
    }
    let mut loader = Loader {
        module,
        analyses,
        settings,
        file: &files.profile,
        traits,
        thresholds: analyses.thresholds(),
        symbols: Symbols::new(module, &catalog),
        descriptors,
        replay,
    };
    stale::reject_if_mostly_stale(&loader, &mut catalog)?;
    stale::salvage(&mut loader, &mut catalog)?;
    Ok(annotate_module(&loader, &mut catalog))
}

fn annotate_module<'a>(loader: &Loader<'a>, catalog: &mut Catalog<'a>) -> bool {
    let mut deferred = DeferredEntryCounts::default();
    let mut changed = false;
    for function in order::turns(loader, catalog) {
        changed |= function::take_turn(loader, catalog, &mut deferred, function);
    }
    deferred.apply();
    // Quirk: neither this nor an initial entry count is taken for a change.
    if loader.settings.remove_probes {
        probes::remove_all(loader.module);
    }
    changed
}
