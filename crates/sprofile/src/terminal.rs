//! Figures, colour and progress for someone reading a terminal or a CI log.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use sprof_build::Notice;
pub use sprof_report::figures::{counted, grouped, percent, share};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

const WIDTH: usize = 80;

/// Styled lines. The styles are dropped unless standard output wants colour.
#[derive(Default)]
pub struct Text(String);

impl Text {
    pub fn line(&mut self, line: impl Display) {
        self.0 += line.to_string().trim_end();
        self.0.push('\n');
    }

    pub fn heading(&mut self, title: impl Display) {
        self.line(format_args!("\n{BOLD}{title}{BOLD:#}"));
    }

    /// Wraps prose, but never within a flag or a path.
    pub fn paragraph(&mut self, indent: usize, prose: &str) {
        let indent = " ".repeat(indent);
        let options = textwrap::Options::new(WIDTH)
            .initial_indent(&indent)
            .subsequent_indent(&indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false);
        self.line(textwrap::fill(prose, options));
    }

    /// Ends a list of which only `shown` out of `all` entries were printed.
    pub fn rest(&mut self, indent: usize, shown: usize, all: usize) {
        if 0 < shown && shown < all {
            let more = grouped((all - shown) as u64);
            self.line(format_args!("{:indent$}{DIM}and {more} more{DIM:#}", ""));
        }
    }

    pub fn print(&self) -> anyhow::Result<()> {
        printed(anstream::stdout().write_all(self.0.as_bytes()))
    }
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    printed(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?))
}

pub fn printed(outcome: io::Result<()>) -> anyhow::Result<()> {
    match outcome {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// Prints to standard error, under a label such as "warning".
pub fn remark(style: Style, label: &str, message: &str) {
    // There is nowhere left to report a failure.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", inert(message));
}

/// Prints what the build driver has to say, which may take several lines.
pub fn notify(notice: Notice) {
    let (style, label, message) = match notice {
        Notice::Note(message) => (DIM, "note", message),
        Notice::Warning(message) => (DOUBTFUL, "warning", message),
    };
    let message = Vec::from_iter(message.lines().map(inert)).join("\n");
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {message}");
}

/// Spells out control characters, so that a symbol or a path cannot steer the terminal.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Makes a name [`inert`], and shortens it in the middle, where templates say least.
pub fn clipped(name: &str, width: usize) -> String {
    let characters: Vec<char> = inert(name).chars().collect();
    if characters.len() <= width {
        return characters.into_iter().collect();
    }
    let kept = width.saturating_sub(1);
    let (head, tail) =
        (&characters[..kept / 2], &characters[characters.len() - kept.div_ceil(2)..]);
    head.iter().chain(&['…']).chain(tail).collect()
}

/// Two decimals, for a figure that must be seen to fall short of a limit.
pub fn rounded_down(percent: f64) -> f64 {
    (percent * 100.0).floor() / 100.0
}

/// An empty command, as from a variable that is not set, would succeed without doing anything.
pub fn parse_script(text: &str) -> Result<String, &'static str> {
    (!text.trim().is_empty()).then(|| text.to_owned()).ok_or("expected a shell command")
}

pub fn parse_slowdown(text: &str) -> Result<f64, &'static str> {
    let factor = text.trim().trim_end_matches('x').parse().ok();
    factor
        .filter(|factor| (1.01..=10.0).contains(factor))
        .ok_or("expected a number from 1.01 to 10")
}

/// Parses an argument such as `80` or `79.5%`.
pub fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a number from 0 to 100")
}

/// This and [`spinner`] show only on a terminal, and vanish when dropped.
pub fn progress(task: &'static str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {bar:30} {human_pos}/{human_len}");
    ProgressBar::new(steps as u64)
        .with_style(style.expect("the template is valid"))
        .with_message(task)
        .with_finish(ProgressFinish::AndClear)
}

pub fn spinner(task: &str) -> ProgressBar {
    let spinner =
        ProgressBar::new_spinner().with_message(inert(task)).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_clipped_by_characters() {
        assert_eq!(clipped("äöüäöü", 6), "äöüäöü");
        assert_eq!(clipped("äöüäöüß", 6), "äö…öüß");
        assert_eq!(clipped("a\x1b[2J", 20), "a\\u{1b}[2J");
    }

    #[test]
    fn percentages_are_read_as_typed() {
        assert_eq!(parse_percent(" 79.5 %"), Ok(79.5));
        for bad in ["", "101", "-1", "NaN", "most"] {
            assert!(parse_percent(bad).is_err(), "{bad}");
        }
    }
}
