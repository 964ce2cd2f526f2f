//! The few lines that end an optimization.

use std::path::Path;

use serde::Deserialize;

use crate::terminal::{BOLD, Text, inert, share};
use crate::{child, toolchain};

const LABEL_WIDTH: usize = 14;
/// A smaller loss is not worth anybody's work.
const NOTABLE_PERCENT: f64 = 0.1;

/// The part of `sprofile report --json` that is told here.
#[derive(Deserialize)]
pub struct Outcome {
    pub applied_percent: f64,
    losses: Vec<Loss>,
}

#[derive(Deserialize)]
struct Loss {
    percent: f64,
    normal: bool,
    explanation: String,
    remedy: String,
}

impl Outcome {
    /// Adds up the reports, and writes their page.
    pub fn of_reports(reports: &Path, page: &Path) -> anyhow::Result<Self> {
        let mut command = child::sprofile("report")?;
        command.arg("--json").arg("--html").arg(page).arg("--").arg(reports);
        Ok(serde_json::from_str(&toolchain::output_of(&mut command)?)?)
    }

    pub fn write(&self, text: &mut Text) {
        let applied = share(self.applied_percent);
        text.heading(format_args!("{applied} of the profile's samples were applied."));
        let fixable =
            self.losses.iter().filter(|loss| !loss.normal && loss.percent >= NOTABLE_PERCENT);
        match fixable.max_by(|a, b| a.percent.total_cmp(&b.percent)) {
            Some(Loss { percent, explanation, remedy, .. }) => {
                row(text, "Largest loss", &wrapped(&format!("{}: {explanation}", share(*percent))));
                row(text, "Remedy", &wrapped(remedy));
            }
            None => row(text, "Largest loss", "none that needs fixing"),
        }
    }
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
