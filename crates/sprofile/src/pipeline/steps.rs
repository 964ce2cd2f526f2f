//! Build for profiling, record, build with the profile, and tell what came of it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, ensure};
use clap::ValueHint;
use sprof_hosts::Llvm;
use sprof_measure::{Input, Schedule, Side, Trial};

use super::measure::{self, Finding};
use super::summary::{self, Outcome};
use crate::flags::fit::Kind;
use crate::flags::goal;
use crate::flags::request::Request;
use crate::flags::tuning::Tuning;
use crate::terminal::{self, BAD, BOLD, DOUBTFUL, Text};
use crate::{child, output, plugin, toolchain};

const DEFAULT_PROFILE: &str = "default.prof";

/// A project, as the steps see it.
pub trait Subject: Sync {
    /// The version of its compiler, as far as that is known before a build.
    fn llvm(&self) -> Option<Llvm>;
    /// A folder for sprof's own files.
    fn folder(&self) -> &Path;
    /// Builds with the flags of `request`, or with none.
    fn build(&mut self, request: Option<&Request>) -> anyhow::Result<()>;
    /// Has `recorder`, which awaits a program and its arguments, run the training.
    fn train(&mut self, recorder: &mut Command) -> anyhow::Result<()>;
    /// Fails if the plain and the optimized build cannot run at the same time.
    fn check_side_by_side(&self) -> anyhow::Result<()>;
    /// Gives the command that runs `script`, or else the training, on one of the finished builds.
    /// The baseline is the plain one.
    fn trial(&self, side: Side, script: Option<&str>, schedule: Schedule) -> anyhow::Result<Trial>;
    /// Called last, whatever happened.
    fn conclude(&mut self, succeeded: bool) -> anyhow::Result<()>;
    /// Tells the user which programs a refusal of the optimized build leaves, and where.
    fn left_after_refusal(&self) -> String;
    /// The optimized programs, unless they are where the project's own build puts them.
    fn programs(&self) -> Vec<PathBuf>;
    fn command_for_later_builds(&self, profile: &Path) -> String;
}

#[derive(clap::Args)]
pub struct Recording {
    /// Where to write the profile
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath, default_value = DEFAULT_PROFILE)]
    output: PathBuf,

    /// About how many times slower the training may run; more gives more samples [default: 2]
    #[arg(long, value_name = "FACTOR", value_parser = terminal::parse_slowdown)]
    slowdown: Option<f64>,

    /// What ties samples to code
    #[arg(long, default_value_t = goal::FASTEST_KIND)]
    kind: Kind,

    #[command(flatten)]
    plugin: plugin::Choice,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    recording: Recording,

    /// The folder for the reports and their page [default: one of sprof's own]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    report: Option<PathBuf>,

    #[command(flatten)]
    pub measure: measure::Options,

    /// Exit with status 1, and keep the old profile, if a smaller share of the samples was applied
    #[arg(long, value_name = "PERCENT", value_parser = terminal::parse_percent)]
    fail_under: Option<f64>,
}

/// Announces each step, and names it if it fails.
struct Steps {
    started: usize,
    all: usize,
}

impl Steps {
    fn take<T>(
        &mut self,
        name: &str,
        work: impl FnOnce() -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        self.started += 1;
        terminal::remark(BOLD, &format!("step {} of {}", self.started, self.all), name);
        work().with_context(|| format!("{name} failed"))
    }
}

/// Takes the first two steps alone.
pub fn record(subject: &mut impl Subject, recording: &Recording) -> anyhow::Result<ExitCode> {
    child::with_tidy_interrupts(|| {
        let draft = recording.take(subject, &mut Steps { started: 0, all: 2 })?;
        recording.publish(&draft)?;
        let mut text = Text::default();
        recording.write_next_steps(subject, &mut text);
        text.print().map(|()| ExitCode::SUCCESS)
    })
}

pub fn optimize(subject: &mut impl Subject, options: &Options) -> anyhow::Result<ExitCode> {
    let plugin = options.recording.plugin.find(subject.llvm())?;
    child::with_tidy_interrupts(|| {
        let outcome = options.optimize(subject, &plugin);
        let concluded = subject.conclude(matches!(outcome, Ok(ExitCode::SUCCESS)));
        outcome.and_then(|status| concluded.map(|()| status))
    })
}

impl Recording {
    /// Returns a draft, which replaces the user's profile only once all has gone well.
    fn take(&self, subject: &mut impl Subject, steps: &mut Steps) -> anyhow::Result<PathBuf> {
        toolchain::require_recorder()?;
        self.check_output()?;
        let request =
            goal::profiling(self.kind).with_prober(|| self.plugin.find(subject.llvm()))?;
        steps.take("the build for profiling", || subject.build(Some(&request)))?;
        // The build may have put a program there.
        self.check_output()?;
        let draft = subject.folder().join("recorded.prof");
        steps.take("the training run", || {
            ignore_absence(fs::remove_file(&draft))?;
            let mut recorder = child::sprofile("record")?;
            recorder.args(self.slowdown.map(|factor| format!("--slowdown={factor}")));
            subject.train(recorder.args(["--format=extbinary", "-o"]).arg(&draft).arg("--"))?;
            ensure!(
                draft.is_file(),
                "it gave no samples\nHave it run a program of this build, for a second or more."
            );
            Ok(())
        })?;
        Ok(draft)
    }

    /// Finds a bad path before the builds do.
    fn check_output(&self) -> anyhow::Result<()> {
        let (output, shown) = (std::path::absolute(&self.output)?, self.output.display());
        ensure!(
            !output.is_dir() && !output.as_os_str().as_encoded_bytes().ends_with(b"/"),
            "{shown} is a folder: give the name of the profile's file"
        );
        output::check_is_no_program(&self.output)?;
        check_folder(output.parent().unwrap_or(&output))
            .with_context(|| format!("cannot write {shown}"))
    }

    fn publish(&self, draft: &Path) -> anyhow::Result<()> {
        child::check_for_interrupt()?;
        let copy = |out: &mut dyn io::Write| io::copy(&mut File::open(draft)?, out).map(drop);
        fs::create_dir_all(self.output.parent().unwrap_or(Path::new("")))
            .and_then(|()| sprof_files::write_atomically(&self.output, copy))
            .with_context(|| {
                format!("cannot copy {} to {}", draft.display(), self.output.display())
            })
    }

    fn write_next_steps(&self, subject: &impl Subject, text: &mut Text) {
        summary::row(text, "Profile", &self.output.to_string_lossy());
        let is_like_option = self.output.as_os_str().as_encoded_bytes().starts_with(b"-");
        let profile = Path::new(if is_like_option { "." } else { "" }).join(&self.output);
        summary::row(text, "Later builds", &subject.command_for_later_builds(&profile));
    }
}

impl Options {
    fn optimize(&self, subject: &mut impl Subject, plugin: &Path) -> anyhow::Result<ExitCode> {
        let reports = self.report.clone().unwrap_or_else(|| subject.folder().join("reports"));
        check_folder(&reports)
            .with_context(|| format!("cannot write reports to {}", reports.display()))?;
        // The training will use up standard input, so its start is noted now.
        let (input, schedule) = (Input::inherited(), self.schedule(subject));
        let mut steps = Steps { started: 0, all: if self.measure.is_wanted() { 5 } else { 3 } };
        let draft = self.recording.take(subject, &mut steps)?;
        if self.measure.is_wanted() {
            steps.take("the plain build", || subject.build(None))?;
        }
        let page = reports.join("report.html");
        let outcome = steps.take("the optimized build", || {
            remove_reports(&reports)?;
            let request =
                goal::optimizing(&draft, None, plugin, Tuning::default(), Some(&reports))?;
            subject.build(Some(&request))?;
            let outcome = Outcome::of_reports(&reports, &page)?;
            ensure!(
                outcome.applied_percent > 0.0,
                "it applied none of the samples\n{} tells why.",
                page.display()
            );
            Ok(outcome)
        })?;
        let measure = |script| {
            Finding::measure(script, |side| subject.trial(side, script, schedule), &input, schedule)
        };
        let mut findings = Vec::new();
        if self.measure.is_wanted() {
            findings =
                steps.take("the measurement", || self.measure.scripts().map(measure).collect())?;
        }
        self.finish(subject, &draft, &page, &outcome, &findings)
    }

    fn schedule(&self, subject: &impl Subject) -> Schedule {
        match self.measure.side_by_side.then(|| subject.check_side_by_side()) {
            Some(Ok(())) => Schedule::SideBySide,
            Some(Err(error)) => {
                let message = format!("the builds will be timed in turn: {error:#}");
                terminal::remark(DOUBTFUL, "warning", &message);
                Schedule::InTurn
            }
            None => Schedule::InTurn,
        }
    }

    /// The reasons to refuse the optimized build.
    fn objections(&self, outcome: &Outcome, findings: &[Finding]) -> Vec<String> {
        let missed = self.fail_under.filter(|&least| outcome.applied_percent < least);
        let missed = missed.map(|least| format!("under {least}% was applied"));
        missed.into_iter().chain(findings.iter().filter_map(Finding::objection)).collect()
    }

    fn finish(
        &self,
        subject: &impl Subject,
        draft: &Path,
        page: &Path,
        outcome: &Outcome,
        findings: &[Finding],
    ) -> anyhow::Result<ExitCode> {
        let mut text = Text::default();
        outcome.write(&mut text);
        findings.iter().for_each(|finding| finding.write(&mut text));
        summary::row(&mut text, "Report page", &page.to_string_lossy());
        let objections = self.objections(outcome, findings);
        if !objections.is_empty() {
            summary::row(&mut text, "Programs", &subject.left_after_refusal());
            summary::row(&mut text, "New profile", &draft.to_string_lossy());
            text.print()?;
            let (reasons, output) = (objections.join(" and "), self.recording.output.display());
            terminal::remark(BAD, "failed", &format!("{reasons}, so {output} is left as it was"));
            return Ok(ExitCode::FAILURE);
        }
        let programs = Vec::from_iter(subject.programs().iter().map(|it| it.display().to_string()));
        summary::row(&mut text, "Optimized", &programs.join("\n"));
        self.recording.publish(draft)?;
        self.recording.write_next_steps(subject, &mut text);
        text.print().map(|()| ExitCode::SUCCESS)
    }
}

/// The build may yet make the folder, so the nearest one that exists has to take a file.
fn check_folder(folder: &Path) -> io::Result<()> {
    let folder = std::path::absolute(folder)?;
    tempfile::tempfile_in(folder.ancestors().find(|it| it.exists()).unwrap_or(&folder)).map(drop)
}

/// Removes the reports of earlier builds, and nothing else that the folder holds.
pub fn remove_reports(folder: &Path) -> anyhow::Result<()> {
    let opening = format!(r#"{{"format":"{}""#, sprof_report::FORMAT);
    let is_report = |file: &PathBuf| {
        file.extension().is_some_and(|it| it == "json")
            && file.is_file()
            && fs::read(file).is_ok_and(|text| text.starts_with(opening.as_bytes()))
    };
    let remove = |entries: fs::ReadDir| {
        entries.flatten().map(|entry| entry.path()).filter(is_report).try_for_each(fs::remove_file)
    };
    ignore_absence(fs::read_dir(folder).and_then(remove))
        .with_context(|| format!("cannot clear {}", folder.display()))
}

pub fn ignore_absence(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
