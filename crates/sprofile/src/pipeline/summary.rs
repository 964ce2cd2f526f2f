//! The few lines that end an optimization.

use sprof_report::sums::causes;
use sprof_report::sums::summary::Summary;
use sprof_report::sums::training::Training;
use sprof_report::sums::untrained::Untrained;

use crate::terminal::{BOLD, Text, inert, share};

pub const LABEL_WIDTH: usize = 14;
/// A smaller loss is not worth anybody's work.
const NOTABLE_PERCENT: f64 = 0.1;
const UNTRAINED_FILES_SHOWN: usize = 3;

pub fn write_headline(text: &mut Text, summary: &Summary) {
    let (percent, claim) = summary.headline();
    text.heading(format_args!("{} {claim}.", share(percent)));
}

/// Tells what was not optimized, and how to change that.
pub fn write_gaps(text: &mut Text, summary: &Summary) {
    if let Some(training) = &summary.training {
        row(text, "Left out", &left_out(training));
        row(
            text,
            "Applied",
            &format!("{} of the profile's counts", share(summary.applied_percent())),
        );
    }
    let losses = summary.fates.losses().into_iter();
    let mut losses = losses.map(|(cause, counts)| (cause, summary.percent(counts)));
    if let Some((cause, percent)) =
        losses.find(|&(cause, percent)| !causes::is_normal(cause) && percent >= NOTABLE_PERCENT)
    {
        let loss = format!("{} of the counts. {}", share(percent), causes::explanation(cause));
        row(text, "Largest loss", &wrapped(&loss, ""));
        row(text, "Remedy", &wrapped(&summary.remedy(cause), ""));
    }
    if let Some(it) = summary.untrained.as_ref().filter(|it| it.lines > 0) {
        row(text, "Untrained", &untrained(it));
    }
}

fn left_out(training: &Training) -> String {
    let (named, rest) = training.notable();
    let named = named.iter().map(|it| {
        let remedy = it.remedy.as_ref().map(|remedy| format!(". {remedy}")).unwrap_or_default();
        format!("{} in {}{remedy}", share(it.percent), it.place)
    });
    listed(named.chain(rest.map(|percent| format!("{} in smaller parts", share(percent)))))
}

fn untrained(untrained: &Untrained) -> String {
    let files = untrained.files.iter().take(UNTRAINED_FILES_SHOWN);
    let files = listed(files.map(|it| format!("{}: {}", it.file, it.describe())));
    format!("{}\n{files}", wrapped(&untrained.describe(), ""))
}

fn listed(entries: impl Iterator<Item = String>) -> String {
    Vec::from_iter(entries.map(|entry| wrapped(&inert(&entry), "  "))).join("\n")
}

fn wrapped(prose: &str, hanging_indent: &str) -> String {
    let options = textwrap::Options::new(80 - LABEL_WIDTH)
        .break_words(false)
        .subsequent_indent(hanging_indent);
    textwrap::fill(prose, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

pub fn row(text: &mut Text, mut label: &str, value: &str) {
    for line in value.lines() {
        text.line(format_args!("{BOLD}{label:LABEL_WIDTH$}{BOLD:#}{}", inert(line)));
        label = "";
    }
}
