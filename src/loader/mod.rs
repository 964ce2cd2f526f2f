//! The `sample-profile` pass: from a profile file to an annotated module.
//!
//! [`load`] runs the stages that concern the whole module, and [`Annotator`] those of each
//! function. `docs/architecture.md` has them in a table.

mod annotate;
mod annotator;
mod coverage;
mod diagnostics;
mod files;
mod finish;
mod frequencies;
mod hotness;
mod imports;
mod inline;
mod lengths;
mod locator;
mod lookup;
mod matching;
mod report;
mod solve;
mod summary;
mod survey;
mod unpredictable;
mod weigh;

use std::time::Instant;

use bstr::ByteSlice;
use sprof_layout::Key;
use sprof_matching::{FunctionId, Survey};
use sprof_profile::Hints;
use sprof_samples::{ModuleSamples, order};

use self::annotator::Annotator;
use self::diagnostics::Failure;
use self::files::Files;
use self::locator::Locator;
use self::matching::MatchStage;
use self::survey::{Functions, Surveyor, is_eligible};
use crate::layout;
use crate::llvm::{Analyses, Bodies, LoaderRequest, Module};
use crate::recursion::{CallGraph, StackGuard};
use crate::settings::{self, Inputs, Order, Settings};

/// Returns whether the module changed in a way that invalidates analyses.
pub fn run(module: Module, analyses: Analyses, bodies: Bodies, request: &LoaderRequest) -> bool {
    load(module, analyses, bodies, request).unwrap_or_else(|failure| {
        failure.report(module);
        false
    })
}

fn load(
    module: Module,
    analyses: Analyses,
    bodies: Bodies,
    request: &LoaderRequest,
) -> Result<bool, Failure> {
    let started = Instant::now();
    let improvements = settings::improvements().map_err(diagnostics::bad_option)?;
    let (inputs, phase) = (Inputs::resolve(request, improvements), request.phase);
    let identifier = module.identifier().as_bstr();
    log::info!("annotating {identifier} from {} (phase {phase:?})", inputs.profile.display());

    // Read.
    let files = Files::open(&inputs, request)?;
    assert!(!settings::trigger_panic(), "-sprof-trigger-panic was given");
    let (file, traits) = (&*files.profile, files.profile.traits());
    let settings = Settings::resolve(request, traits, improvements);
    settings::steering::steer_later_passes(traits, improvements);
    let mut bodies = bodies;
    // The compiles leave a summary. Single functions prove nothing: rustc adds some in the link.
    // With probes, that is all that a module of rustc's without a summary can have to annotate.
    let is_annotated = || {
        analyses.has_summary() || settings::inserts_probes() || !module.functions().any(is_eligible)
    };
    if settings.finishing.is_final && phase.is_post_link() && is_annotated() {
        let promotion = settings.inlining.promotion;
        inline::targets::review_value_profiles(module, analyses, &bodies, promotion);
        return Ok(finish::run(module, analyses, &mut bodies, settings.finishing));
    }

    // Survey.
    let functions = Functions::of(module);
    let locator = Locator::new(traits, &settings);
    let code = Surveyor { module, bodies: &bodies, functions: &functions, traits, locator };
    let survey = code.survey();

    // Match.
    let matcher = MatchStage { inputs: &inputs, files: &files, survey: &survey, code, phase };
    let repairs = matcher.find_repairs(inputs.repairs)?;
    let (mut binding, mut records) = matcher.bind(&repairs, settings.flatten)?;
    let before_report = started.elapsed();
    let drift = inputs.report_folder.as_ref().map(|_| matcher.find_drift(repairs)).transpose()?;
    let resumed = Instant::now();
    let ready = (matcher.require_probes())
        .and_then(|()| summary::install(analyses, file, &inputs, settings.summary_cutoff))
        .and_then(|()| matcher.match_stale(analyses, &mut binding, &mut records, &settings.stale));

    if let Some(task) = layout::Task::of(improvements) {
        let defined = survey.iter().filter(|(_, function)| function.is_defined());
        let key = |function| Key(binding.name(binding.symbol_of(function)).guid().0);
        task.leave_notes(file.own_lines(), defined.map(|(id, it)| (functions[id], key(it))));
    }

    // Order, and annotate each function.
    let mut samples = ModuleSamples::new(&binding, records, settings.context_hash, drift.is_some());
    let outcome = ready.map(|()| {
        if settings.weighing.ignores_fragments {
            samples.mark_fragments();
        }
        samples.gather_scattered(&survey);
        let order = function_order(settings.order, analyses, &functions, &survey, &samples);
        let graph =
            if settings.precedes_cleanup { CallGraph::without_sizes } else { CallGraph::of };
        let stack = settings.bound_stack_growth.then(|| StackGuard::new(&graph(module, &bodies)));
        let (replay, stack, settings) = (files.replay.as_ref(), stack.as_ref(), &settings);
        let (survey, functions) = (&survey, &functions);
        let wants_hints =
            settings.annotation.marks_unpredictable || settings.annotation.notes_lengths;
        let hints =
            &Hints::parse(wants_hints.then(|| file.own_lines().lines()).into_iter().flatten());
        let annotator = Annotator {
            analyses,
            settings,
            file,
            survey,
            functions,
            locator,
            hints,
            replay,
            stack,
        };
        annotator.annotate_all(&order, &mut samples, &mut bodies)
    });

    // Report.
    if let Some((folder, drift)) = inputs.report_folder.as_ref().zip(drift) {
        let run = report::Run {
            file,
            survey: &survey,
            functions: &functions,
            bodies: &bodies,
            binding: &binding,
            drift: &drift,
            journal: &samples.into_journal(),
            inlinings: outcome.as_ref().map_or(&[], |outcome| &outcome.inlinings),
            obstacle: outcome.as_ref().err().and_then(Failure::cause),
        };
        report::write(folder, &inputs, (module, phase), &run, before_report + resumed.elapsed())?;
    }

    // Finish. A module that could not use the profile must not keep its probes either.
    let finishes = outcome.is_ok() || settings.finishing.is_final;
    let is_annotated = outcome.map_err(|failure| failure.report(module)).is_ok_and(|it| it.changed);
    Ok((finishes && finish::run(module, analyses, &mut bodies, settings.finishing)) || is_annotated)
}

fn function_order<'a>(
    order: Order,
    analyses: Analyses<'a>,
    functions: &Functions<'a>,
    survey: &Survey<'a>,
    samples: &ModuleSamples<'a>,
) -> Vec<FunctionId> {
    match order {
        Order::Module { profiled_graph_ignored } => {
            if profiled_graph_ignored {
                eprintln!(
                    "WARNING: -use-profiled-call-graph ignored, should be used together with \
                     -sample-profile-top-down-load."
                );
            }
            survey.iter().filter(|(_, function)| function.is_eligible).map(|(id, _)| id).collect()
        }
        Order::StaticCallGraph => functions.eligible_callers_first(analyses),
        Order::ProfiledCallGraph { sort_cycles } => order::top_down(samples, survey, sort_cycles),
    }
}
