//! The object that `--json` prints. Scripts rely on it: add fields, but keep those that exist.

use std::collections::BTreeMap;

use serde::Serialize;
use sprof_report::{Cause, Decision, Fate, Phase, Profile, Source};

use sprof_report::sums::causes;
use sprof_report::sums::places::Place;
use sprof_report::sums::summary::{self, Fates, Summary};
use sprof_report::sums::training::Training;
use sprof_report::sums::untrained::Untrained;

#[derive(Serialize)]
pub struct Overview<'s> {
    optimized_percent: Option<f64>,
    applied_percent: f64,
    samples: u64,
    applied: u64,
    recovered: u64,
    lost_on_line_zero: u64,
    profile: &'s Profile,
    reports: u64,
    phases: &'s BTreeMap<Phase, u64>,
    mode: &'static str,
    loader_seconds: f64,
    warnings: &'s [String],
    training: Option<&'s Training>,
    untrained: Option<&'s Untrained>,
    losses: Vec<Loss>,
    recoveries: Vec<Share>,
    functions: Vec<Function<'s>>,
}

#[derive(Serialize)]
struct Share {
    cause: Cause,
    samples: u64,
    percent: f64,
    functions: usize,
}

#[derive(Serialize)]
struct Loss {
    #[serde(flatten)]
    share: Share,
    normal: bool,
    explanation: &'static str,
    remedy: String,
}

#[derive(Serialize)]
struct Counts {
    samples: u64,
    applied: u64,
    recovered: u64,
    lost: BTreeMap<Cause, u64>,
}

#[derive(Serialize)]
struct Function<'s> {
    name: &'s str,
    symbol: &'s str,
    present_symbol: Option<&'s str>,
    source: Option<&'s Source>,
    #[serde(flatten)]
    counts: Counts,
    #[serde(flatten)]
    story: Option<Story<'s>>,
}

#[derive(Serialize)]
struct Story<'s> {
    lines: Vec<Line>,
    inlining: Vec<Inlining<'s>>,
    imports: Vec<&'s String>,
}

#[derive(Serialize)]
struct Line {
    line: Option<u32>,
    offset: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    line_zero: bool,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Serialize)]
struct Inlining<'s> {
    module: &'s str,
    phase: Phase,
    decisions: &'s [Decision],
}

/// Lists the `chosen` functions in full, or else all of them in brief.
pub fn overview<'s>(
    summary: &'s Summary,
    chosen: Option<&[&'s summary::Function]>,
) -> Overview<'s> {
    let share = |fate, cause, samples| Share {
        cause,
        samples,
        percent: summary.percent(samples),
        functions: summary.functions_with(fate).len(),
    };
    let loss = |(cause, samples)| Loss {
        share: share(Fate::Lost(cause), cause, samples),
        normal: causes::is_normal(cause),
        explanation: causes::explanation(cause),
        remedy: summary.remedy(cause),
    };
    let recovery = |(cause, samples)| share(Fate::Recovered(cause), cause, samples);
    let Summary { build, fates, warnings, .. } = summary;
    Overview {
        optimized_percent: summary.training.as_ref().map(|it| it.optimized_percent),
        applied_percent: summary.applied_percent(),
        samples: fates.total(),
        applied: fates.applied(),
        recovered: fates.recovered(),
        lost_on_line_zero: summary.lost_on_line_zero,
        profile: &build.profile,
        reports: build.reports(),
        phases: &build.phases,
        mode: summary.mode(),
        loader_seconds: build.seconds,
        warnings,
        training: summary.training.as_ref(),
        untrained: summary.untrained.as_ref(),
        losses: fates.losses().into_iter().map(loss).collect(),
        recoveries: fates.recoveries().into_iter().map(recovery).collect(),
        functions: match chosen {
            Some(chosen) => chosen.iter().map(|it| function(it, Some(story(it)))).collect(),
            None => summary.functions.iter().map(|it| function(it, None)).collect(),
        },
    }
}

fn counts(fates: &Fates) -> Counts {
    Counts {
        samples: fates.total(),
        applied: fates.applied(),
        recovered: fates.recovered(),
        lost: fates.losses().into_iter().collect(),
    }
}

fn function<'s>(function: &'s summary::Function, story: Option<Story<'s>>) -> Function<'s> {
    Function {
        name: &function.name,
        symbol: &function.symbol,
        present_symbol: function.present_symbol.as_deref(),
        source: function.source.as_ref(),
        counts: counts(&function.fates),
        story,
    }
}

fn story(function: &summary::Function) -> Story<'_> {
    let lines = function.places().into_iter().map(|(place, fates)| {
        let (line, offset) = match place {
            Place::Line(line) => (Some(line), None),
            Place::Offset(offset) | Place::LineZero(offset) => (None, Some(offset)),
        };
        let line_zero = matches!(place, Place::LineZero(_));
        Line { line, offset, line_zero, counts: counts(&fates) }
    });
    let inlining = function.compilations.iter().map(|it| Inlining {
        module: &it.module,
        phase: it.phase,
        decisions: &it.decisions,
    });
    Story {
        lines: lines.collect(),
        inlining: inlining.collect(),
        imports: function.imports.iter().collect(),
    }
}
