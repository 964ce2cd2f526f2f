//! The text report on a whole build.

use std::path::Path;

use anstyle::{AnsiColor, Style};
use sprof_report::{Cause, Fate};

use crate::terminal::{BAD, BOLD, DIM, DOUBTFUL, GOOD, Text, clipped, counted, inert, share};
use sprof_report::sums::causes;
use sprof_report::sums::summary::{Function, Summary};
use sprof_report::sums::training::Training;
use sprof_report::sums::untrained::Untrained;

const BAR_WIDTH: f64 = 60.0;
const NAME_WIDTH: usize = 44;
/// Where the text to the right of a share begins.
pub const INDENT: usize = 9;

pub fn write(text: &mut Text, summary: &Summary, top: usize) {
    headline(text, summary);
    if let Some(training) = &summary.training {
        left_out(text, training);
        text.heading(format_args!("{}.", summary.describe_applied()));
    }
    text.paragraph(0, &summary.verdict());
    text.line(format_args!("\n{DIM}Profile{DIM:#}  {}", inert(&summary.build.profile.path)));
    text.line(format_args!("         {}", summary.describe_profile()));
    text.line(format_args!("{DIM}Build{DIM:#}    {}", summary.describe_build()));
    text.line(format_args!("{DIM}Training{DIM:#} {}", summary.describe_training()));
    fates(text, summary, top);
    if let Some(it) = summary.untrained.as_ref().filter(|it| it.lines > 0) {
        untrained(text, it, top);
    }
}

fn left_out(text: &mut Text, training: &Training) {
    let (named, rest) = training.notable();
    if !named.is_empty() || rest.is_some() {
        text.heading("Left out");
    }
    for omission in named {
        text.line(format_args!("{:>7}  in {}", share(omission.percent), inert(&omission.place)));
        omission.remedy.iter().for_each(|remedy| fix(text, remedy));
    }
    rest.iter().for_each(|&rest| text.line(format_args!("{:>7}  in smaller parts", share(rest))));
}

fn untrained(text: &mut Text, untrained: &Untrained, top: usize) {
    text.heading("Untrained code");
    text.paragraph(2, &untrained.describe());
    for file in untrained.files.iter().take(top) {
        text.line(format_args!("  {}  {DIM}{}{DIM:#}", inert(&file.file), inert(&file.describe())));
    }
    text.rest(2, top, untrained.files.len());
}

fn fates(text: &mut Text, summary: &Summary, top: usize) {
    let (normal, avoidable): (Vec<_>, Vec<_>) =
        summary.fates.losses().into_iter().partition(|&(cause, _)| causes::is_normal(cause));
    if !avoidable.is_empty() {
        let is_minor = summary.is_minor(summary.fates.lost_avoidably());
        text.heading(if is_minor { "Minor losses" } else { "Losses that can be fixed" });
    }
    for (cause, samples) in avoidable {
        if summary.is_minor(samples) {
            cause_line(text, summary, Fate::Lost(cause), cause, Style::new());
        } else {
            major_loss(text, summary, cause, top);
        }
    }

    let recoveries = summary.fates.recoveries();
    if !recoveries.is_empty() {
        text.heading("Recovered by matching, and counted as applied");
    }
    for (cause, _) in recoveries {
        cause_line(text, summary, Fate::Recovered(cause), cause, GOOD);
    }

    if !normal.is_empty() {
        text.heading("Normal losses, which a fresh profile has too");
    }
    for (cause, _) in normal {
        cause_line(text, summary, Fate::Lost(cause), cause, Style::new());
        if cause == Cause::NoInstruction && summary.lost_on_line_zero > 0 {
            line_zero(text, summary);
        }
    }
}

fn line_zero(text: &mut Text, summary: &Summary) {
    let share = share(summary.percent(summary.lost_on_line_zero));
    text.paragraph(INDENT, &format!("This includes {share} on line 0. {}", causes::LINE_ZERO));
}

fn headline(text: &mut Text, summary: &Summary) {
    let ((percent, claim), curable) = (summary.headline(), summary.curable_percent());
    let style = match curable {
        _ if percent == 0.0 => BAD,
        0.0 => GOOD,
        ..10.0 => DOUBTFUL,
        _ => BAD,
    };
    text.line(format_args!("{style}{}{style:#} {BOLD}{claim}.{BOLD:#}", share(percent)));
    text.line(bar(percent, curable));
}

/// The share that was used, the share that could be, and the rest, in glyphs that differ without colour too.
fn bar(applied: f64, avoidable: f64) -> String {
    let cells = |percent: f64| (percent.min(100.0) / 100.0 * BAR_WIDTH).round() as usize;
    let (first, second) = (cells(applied), cells(applied + avoidable));
    let parts = [
        (AnsiColor::Green.on_default(), "█", first),
        (AnsiColor::Red.on_default(), "▒", second - first),
        (DIM, "·", cells(100.0) - second),
    ];
    parts.map(|(style, glyph, width)| format!("{style}{}{style:#}", glyph.repeat(width))).concat()
}

fn cause_line(text: &mut Text, summary: &Summary, fate: Fate, cause: Cause, style: Style) {
    let samples = summary.fates.of(fate);
    let functions = match summary.functions_with(fate).len() as u64 {
        0 => String::new(),
        functions => format!(" in {}", counted(functions, "function")),
    };
    text.line(format_args!(
        "{style}{:>7}  {}{style:#}  {DIM}{}{functions}{DIM:#}",
        share(summary.percent(samples)),
        causes::title(cause),
        counted(samples, "count"),
    ));
}

fn major_loss(text: &mut Text, summary: &Summary, cause: Cause, top: usize) {
    cause_line(text, summary, Fate::Lost(cause), cause, BAD);
    advice(text, summary, cause);
    let functions = summary.functions_with(Fate::Lost(cause));
    let shown: Vec<_> =
        functions.iter().take(top).map(|&(it, lost)| (it, label(it), lost)).collect();
    let width = shown.iter().map(|(_, label, _)| label.chars().count()).max().unwrap_or(0);
    for (function, label, lost) in &shown {
        let (share, place) = (share(summary.percent(*lost)), place(function));
        text.line(format_args!("{:INDENT$}{share:>6}  {label:width$}{place}", ""));
    }
    text.rest(INDENT + 8, shown.len(), functions.len());
}

pub fn advice(text: &mut Text, summary: &Summary, cause: Cause) {
    text.paragraph(INDENT, causes::explanation(cause));
    if !causes::is_normal(cause) {
        fix(text, &summary.remedy(cause));
    }
}

fn fix(text: &mut Text, remedy: &str) {
    text.paragraph(INDENT, &format!("{BOLD}Fix:{BOLD:#} {remedy}"));
}

fn label(function: &Function) -> String {
    let name = clipped(&function.name, NAME_WIDTH);
    match function.new_name() {
        Some(new_name) => format!("{name}, now {}", clipped(&new_name, NAME_WIDTH)),
        None => name,
    }
}

/// The module's name shows how the path was spelled, so it stands for its main file.
fn place(function: &Function) -> String {
    let module = function.module.as_deref().unwrap_or_default();
    let place = match &function.source {
        Some(source) => {
            let name = Path::new(&source.file).file_name();
            let is_main_file = name == Path::new(module).file_name();
            let file = if is_main_file {
                module.into()
            } else {
                name.unwrap_or_default().to_string_lossy()
            };
            format!("{file}:{}", source.line)
        }
        None if module.is_empty() => return String::new(),
        None => module.to_owned(),
    };
    format!("  {DIM}{}{DIM:#}", inert(&place))
}
