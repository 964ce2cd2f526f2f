//! `sprofile inspect`: reads from programs, libraries and objects how sprof built them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::ValueHint;
use serde::Serialize;
use sprof_build::request::Request;
use sprof_stamp::{Contents, FileKind, Mark, Outcome, Stamp};
use walkdir::WalkDir;

use crate::terminal::{self, BAD, GOOD, Text, counted, inert};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sprofile inspect app libapp.so libapp.a
  sprofile inspect --profile default.prof debian/app

Exits with 0 if all the files are optimized, with 1 if not, and with 2 if one cannot be read.")]
pub struct Args {
    /// A program, a library or an object, or a folder for the programs and libraries in it
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Count only what was optimized with this profile
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    profile: Option<PathBuf>,
    /// The share of a file's modules that must be optimized; less than all allows for prebuilt code
    #[arg(long, value_name = "PERCENT", default_value = "100", value_parser = terminal::parse_percent)]
    fail_under: f64,
    /// Print a JSON array instead of text
    #[arg(long)]
    json: bool,
}

/// Scripts rely on it: add fields, but keep those that exist.
#[derive(Serialize)]
struct Finding {
    file: String,
    is_optimized: bool,
    /// All those that the file is known to have. The next three are among them.
    modules: usize,
    optimized: usize,
    for_profiling: usize,
    with_other_profile: usize,
    /// These two are among the optimized ones.
    with_samples: usize,
    at_o0: usize,
    /// The mode, a hash of the profile and one of the settings, or else the kind of profile.
    stamps: BTreeSet<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let profile = args.profile.as_deref().map(Request::hash_of_profile).transpose()?;
    let mut findings = Vec::new();
    for path in &args.paths {
        let judge = |(file, contents): &(PathBuf, _)| {
            Finding::new(file, contents, profile, args.fail_under)
        };
        findings.extend(read(path)?.iter().map(judge));
    }
    if args.json {
        terminal::print_json(&findings)?;
    } else {
        let mut text = Text::default();
        findings.iter().for_each(|finding| finding.write(&mut text));
        text.print()?;
    }
    Ok(if findings.iter().all(|it| it.is_optimized) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn read(path: &Path) -> anyhow::Result<Vec<(PathBuf, Contents)>> {
    fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut found = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name() {
        let entry = entry?;
        let (is_named, file) = (entry.depth() == 0, entry.path());
        // Within a folder, a link leads to a file that is listed by its own name or is another's.
        if is_named || entry.file_type().is_file() {
            let contents =
                Contents::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            let is_shipped =
                |it: &Contents| matches!(it.kind, FileKind::Linked | FileKind::Archive);
            let contents =
                contents.filter(|it| !it.parts.is_empty() && (is_named || is_shipped(it)));
            found.extend(contents.map(|contents| (file.to_owned(), contents)));
        }
    }
    ensure!(
        !found.is_empty(),
        "{} holds no program, library or object; a package or a wheel has to be unpacked first",
        path.display()
    );
    Ok(found)
}

impl Finding {
    fn new(file: &Path, contents: &Contents, profile: Option<u64>, least_percent: f64) -> Self {
        let is_wanted = |mark: &Mark| match mark.stamp {
            Stamp::Optimized { profile: used, .. } => profile.is_none_or(|it| it == used),
            Stamp::Profiling { .. } => false,
        };
        let with =
            |outcome| contents.marks().filter(is_wanted).filter(|it| it.outcome == outcome).count();
        let (marked, optimized) =
            (contents.marks().count(), contents.marks().filter(is_wanted).count());
        let for_profiling = contents.marks().filter(|it| it.stamp.is_for_profiling()).count();
        let (modules, at_o0) = (marked + contents.unmarked_modules(), with(Outcome::Unoptimized));
        let percent = terminal::percent(optimized as u64, modules as u64);
        Self {
            file: file.to_string_lossy().into_owned(),
            is_optimized: for_profiling == 0 && optimized > at_o0 && percent >= least_percent,
            modules,
            optimized,
            for_profiling,
            with_other_profile: marked - optimized - for_profiling,
            with_samples: with(Outcome::Sampled),
            at_o0,
            stamps: contents.marks().map(|mark| mark.stamp.to_string()).collect(),
        }
    }

    fn write(&self, text: &mut Text) {
        let (style, verdict) = match self {
            Self { is_optimized: true, .. } => (GOOD, "optimized"),
            Self { for_profiling: 1.., .. } => (BAD, "built for profiling"),
            _ if self.stamps.is_empty() => (BAD, "not built by sprof"),
            _ if self.optimized > self.at_o0 => (BAD, "partly optimized"),
            _ => (BAD, "not optimized"),
        };
        text.line(format_args!("{}: {style}{verdict}{style:#}", inert(&self.file)));
        if !self.stamps.is_empty() {
            text.line(format_args!("  {}", self.counts()));
            self.stamps.iter().for_each(|stamp| text.line(format_args!("  stamp {stamp}")));
        }
    }

    fn counts(&self) -> String {
        let unmarked = self.modules - self.optimized - self.for_profiling - self.with_other_profile;
        let mut parts = vec![format!(
            "{} of {} optimized, {} with counts",
            self.optimized,
            counted(self.modules as u64, "module"),
            self.with_samples
        )];
        let others = [
            (self.at_o0, "at -O0"),
            (self.for_profiling, "for profiling"),
            (self.with_other_profile, "with another profile"),
            (unmarked, "without a stamp"),
        ];
        parts.extend(
            others.iter().filter(|it| it.0 > 0).map(|(count, what)| format!("{count} {what}")),
        );
        parts.join(", ")
    }
}
