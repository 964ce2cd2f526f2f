//! The few lines that end an optimization.

use std::path::Path;

use sprof_report::sums::causes;
use sprof_report::sums::summary::Summary;

use crate::report::training::Training;
use crate::terminal::{BOLD, Text, inert, share};

pub const LABEL_WIDTH: usize = 14;
/// A smaller loss is not worth anybody's work.
const NOTABLE_PERCENT: f64 = 0.1;

pub fn write(text: &mut Text, summary: &Summary, profile: &Path) {
    let applied = share(summary.applied_percent());
    text.heading(format_args!("{applied} of the profile's samples were applied."));
    let training = Training::of_profile(profile).map(|it| (it.omissions(), it.elsewhere()));
    let (omissions, elsewhere) = training.unwrap_or_default();
    let losses = summary.fates.losses().into_iter();
    let mut losses = losses.map(|(cause, samples)| (cause, summary.percent(samples)));
    match losses.find(|&(cause, percent)| !causes::is_normal(cause) && percent >= NOTABLE_PERCENT) {
        Some((cause, percent)) => {
            let loss = format!("{}: {}", share(percent), causes::explanation(cause));
            row(text, "Largest loss", &wrapped(&loss));
            row(text, "Remedy", &wrapped(&summary.remedy(cause)));
        }
        None if omissions.is_empty() => row(text, "Largest loss", "none that needs fixing"),
        None => {}
    }
    row(text, "Left out", &wrapped(&[omissions, elsewhere].concat().join("\n")));
}

fn wrapped(prose: &str) -> String {
    let options = textwrap::Options::new(80 - LABEL_WIDTH).break_words(false);
    textwrap::fill(prose, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

pub fn row(text: &mut Text, mut label: &str, value: &str) {
    for line in value.lines() {
        text.line(format_args!("{BOLD}{label:LABEL_WIDTH$}{BOLD:#}{}", inert(line)));
        label = "";
    }
}
