//! Build for profiling, record, build with the profile, and tell what came of it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{io, slice};

use anyhow::{Context, anyhow, ensure};
use clap::ValueHint;
use sprof_build::request::{Kind, Plugin, Request, Tuning};
use sprof_build::{Notice, child, shell, shown, toolchain};
use sprof_measure::{Input, Schedule, Side, Trial};
use sprof_report::sums::summary::Summary;
use sprof_settings::Setting;

use super::measure::{self, Finding};
use super::subject::{Stage, Subject};
use super::{crossings, layout, single, summary, training};
use crate::gate::Gate;
use crate::options::{self, BuildTuning, PluginOption};
use crate::output;
use crate::report::{self, page};
use crate::terminal::{self, BAD, BOLD, DIM, DOUBTFUL, Text};

pub const DEFAULT_PROFILE: &str = "default.prof";
/// The second is for a folder in which the user has a file of the first name.
const PAGE_NAMES: [&str; 2] = ["report.html", "sprof-report.html"];
const MAX_LISTED_PROGRAMS: usize = 8;

#[derive(clap::Args)]
pub struct Recording {
    /// Where to write the profile
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath, default_value = DEFAULT_PROFILE)]
    output: PathBuf,

    #[command(flatten)]
    pub training: training::Options,

    /// What ties counts to code
    #[arg(long, value_parser = options::kind(), default_value_t = options::FASTEST_KIND)]
    kind: Kind,

    #[command(flatten)]
    pub plugin: PluginOption,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    pub recording: Recording,

    #[command(flatten)]
    tuning: BuildTuning,

    /// When to record the optimized program too, and lay its code out by that, for one more build
    #[arg(long, value_name = "WHEN", value_enum, default_value_t)]
    layout: layout::When,

    /// The folder for the reports and their page [default: one of sprof's own]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    report: Option<PathBuf>,

    #[command(flatten)]
    pub measure: measure::Options,

    #[command(flatten)]
    gate: Gate,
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

/// What the optimized build has come to.
struct Outcome {
    draft: PathBuf,
    summary: Summary,
    page: PathBuf,
    compilers: BTreeSet<String>,
}

/// Takes the first two steps alone.
pub fn record(
    subject: &mut impl Subject,
    recording: &Recording,
    plugin: &Plugin,
) -> anyhow::Result<ExitCode> {
    let draft = recording.take(subject, plugin, &mut Steps { started: 0, all: 2 })?;
    recording.publish(&draft)?;
    let mut text = Text::default();
    recording.write_next_steps(subject, &[], &mut text);
    text.print().map(|()| ExitCode::SUCCESS)
}

pub fn optimize(
    subject: &mut impl Subject,
    options: &Options,
    plugin: &Plugin,
) -> anyhow::Result<ExitCode> {
    let outcome = options.optimize(subject, plugin);
    let concluded = subject.conclude(matches!(outcome, Ok(ExitCode::SUCCESS)));
    outcome.and_then(|status| concluded.map(|()| status))
}

impl Recording {
    /// Returns a draft, which replaces the user's profile only once all has gone well.
    fn take(
        &self,
        subject: &mut impl Subject,
        plugin: &Plugin,
        steps: &mut Steps,
    ) -> anyhow::Result<PathBuf> {
        toolchain::require_recorder()?;
        self.check_output()?;
        let request = Request::profiling(self.kind).with_plugin(plugin.clone());
        steps.take("the build for profiling", || subject.build(Some(&request)))?;
        // The build may have put a program there.
        self.check_output()?;
        let draft = subject.folder().join("recorded.prof");
        steps.take("the training run", || {
            let ran = self.training.record(subject, &draft);
            // Even a training that fails may have compiled something.
            let reviewed = subject.review_training(ran.as_ref().unwrap_or(&BTreeSet::new()));
            ran.and(reviewed)
        })?;
        Ok(draft)
    }

    /// The profile is good without a layout, so a failure here only gets a warning.
    fn add_layout(
        &self,
        subject: &mut impl Subject,
        draft: &Path,
        tuning: Tuning,
        plugin: &Plugin,
        steps: &mut Steps,
    ) -> anyhow::Result<()> {
        let request = Request::optimizing(draft, None, tuning.with(Setting::LabelBlocks))?;
        let request = request.with_plugin(plugin.clone());
        let built = steps.take("the build for the layout", || subject.build(Some(&request)));
        let record = || self.training.record_layout(subject, draft);
        if let Err(error) =
            built.and_then(|_| steps.take("the training run for the layout", record))
        {
            child::check_for_interrupt()?;
            terminal::notify(Notice::Warning(format!(
                "the code gets no layout, because {error:#}"
            )));
        }
        Ok(())
    }

    /// Finds a bad path before the builds do.
    fn check_output(&self) -> anyhow::Result<()> {
        let (output, shown) = (std::path::absolute(&self.output)?, self.output.display());
        ensure!(
            !output.is_dir() && !output.as_os_str().as_encoded_bytes().ends_with(b"/"),
            "{shown} is a folder: give the name of the profile's file"
        );
        output::check_is_replaceable(&self.output)?;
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

    fn write_next_steps(&self, subject: &impl Subject, settings: &[String], text: &mut Text) {
        summary::row(text, "Profile", &self.output.to_string_lossy());
        let is_like_option = self.output.as_os_str().as_encoded_bytes().starts_with(b"-");
        let profile = Path::new(if is_like_option { "." } else { "" }).join(&self.output);
        let words =
            [Path::new("--profile"), &profile].into_iter().chain(settings.iter().map(Path::new));
        let command = subject.command_for_later_builds(&shell::command_line(words));
        summary::row(text, "Later builds", &command);
    }
}

impl Options {
    fn optimize(&self, subject: &mut impl Subject, plugin: &Plugin) -> anyhow::Result<ExitCode> {
        let tuning = self.tuning.tuning(true)?;
        self.layout.check(tuning, plugin)?;
        let reports = self.report.clone().unwrap_or_else(|| subject.folder().join("reports"));
        check_folder(&reports)
            .with_context(|| format!("cannot write reports to {}", reports.display()))?;
        // The training will use up standard input, so its start is noted now.
        let (input, schedule) = (Input::inherited(), self.schedule(subject));
        let is_certain = matches!(self.layout, layout::When::Always);
        let pairs = usize::from(self.measure.is_wanted()) + usize::from(is_certain);
        let mut steps = Steps { started: 0, all: 3 + 2 * pairs };
        let draft = self.recording.take(subject, plugin, &mut steps)?;
        if self.layout.applies(&draft, tuning, plugin)? {
            if !is_certain {
                terminal::remark(
                    DIM,
                    "note",
                    "the hot code is large, so its layout takes two more steps",
                );
                steps.all += 2;
            }
            input.rewind().context("cannot read standard input again")?;
            self.recording.add_layout(subject, &draft, tuning, plugin, &mut steps)?;
        }
        let plain =
            self.measure.is_wanted().then(|| steps.take("the plain build", || subject.build(None)));
        let plain = plain.transpose()?;
        let outcome = steps
            .take("the optimized build", || apply(subject, draft, tuning, plugin, &reports))?;
        let measure = |script| {
            Finding::measure(
                script,
                |side| self.trial(subject, side, script, schedule),
                &input,
                schedule,
            )
        };
        let mut findings = Vec::new();
        if self.measure.is_wanted() {
            findings =
                steps.take("the measurement", || self.measure.scripts().map(measure).collect())?;
        }
        // The user may think of another compiler than the plain build had.
        let plain =
            plain.filter(|it| it.has_substitute || !it.compilers.is_subset(&outcome.compilers));
        let others = plain.map(|plain| Vec::from_iter(plain.compilers).join(" and "));
        self.finish(subject, &outcome, &findings, others.as_deref())
    }

    fn schedule(&self, subject: &impl Subject) -> Schedule {
        let is_wanted = self.measure.side_by_side && self.recording.training.serve.is_none();
        match is_wanted.then(|| subject.check_side_by_side()) {
            Some(Ok(())) => Schedule::SideBySide,
            Some(Err(error)) => {
                let message = format!("the builds will be timed in turn: {error:#}");
                terminal::remark(DOUBTFUL, "warning", &message);
                Schedule::InTurn
            }
            None => Schedule::InTurn,
        }
    }

    /// One run of `script`, or else of the training.
    fn trial(
        &self,
        subject: &impl Subject,
        side: Side,
        script: Option<&str>,
        schedule: Schedule,
    ) -> anyhow::Result<Trial> {
        let (training, stage) = (&self.recording.training, Stage::Trial(side, schedule));
        let script =
            script.map_or_else(|| training.whole_script(subject), |it| Ok(it.to_owned()))?;
        let server = |start: &String| {
            anyhow::Ok((
                training::command(subject, stage, start)?,
                training.controls(subject, stage)?,
            ))
        };
        Ok(Trial {
            programs: subject.prepare(side, schedule)?,
            command: training::command(subject, stage, &script)?,
            server: training.serve.as_ref().map(server).transpose()?,
        })
    }

    /// The reasons to refuse the optimized build.
    fn objections(&self, outcome: &Outcome, findings: &[Finding]) -> anyhow::Result<Vec<String>> {
        let missed = self.gate.objection(Some(&outcome.summary))?;
        Ok(missed.into_iter().chain(findings.iter().filter_map(Finding::objection)).collect())
    }

    fn finish(
        &self,
        subject: &impl Subject,
        outcome: &Outcome,
        findings: &[Finding],
        plain_compilers: Option<&str>,
    ) -> anyhow::Result<ExitCode> {
        let mut text = Text::default();
        summary::write_headline(&mut text, &outcome.summary);
        findings.iter().for_each(|finding| finding.write(&mut text, plain_compilers));
        summary::write_gaps(&mut text, &outcome.summary);
        let advice = crossings::advice(&outcome.summary, &outcome.draft)?;
        summary::row(&mut text, "Across files", &advice.unwrap_or_default());
        if !findings.is_empty() {
            let gains = Vec::from_iter(findings.iter().map(|it| it.describe(plain_compilers)));
            page::write(&outcome.summary, &gains, &outcome.page)?;
        }
        summary::row(&mut text, "Report page", &outcome.page.to_string_lossy());
        let objections = self.objections(outcome, findings)?;
        if !objections.is_empty() {
            summary::row(&mut text, "Programs", &subject.left_after_refusal());
            summary::row(&mut text, "New profile", &outcome.draft.to_string_lossy());
            text.print()?;
            let (reasons, output) = (objections.join(" and "), self.recording.output.display());
            terminal::remark(BAD, "failed", &format!("{reasons}, so {output} is left as it was"));
            return Ok(ExitCode::FAILURE);
        }
        let programs = subject.programs();
        let listed =
            programs.iter().take(MAX_LISTED_PROGRAMS).map(|it| shown(it).to_string_lossy());
        summary::row(&mut text, "Optimized", &Vec::from_iter(listed).join("\n"));
        text.rest(summary::LABEL_WIDTH, MAX_LISTED_PROGRAMS, programs.len());
        self.recording.publish(&outcome.draft)?;
        self.recording.write_next_steps(subject, &self.tuning.words(), &mut text);
        text.print().map(|()| ExitCode::SUCCESS)
    }
}

/// Builds with the `draft`, and writes the reports and their page.
fn apply(
    subject: &mut impl Subject,
    draft: PathBuf,
    tuning: Tuning,
    plugin: &Plugin,
    reports: &PathBuf,
) -> anyhow::Result<Outcome> {
    let request = Request::optimizing(&draft, None, tuning)?.with_plugin(plugin.clone());
    let built = subject.build(Some(&request)).map_err(|error| match tuning.adds_lto {
        true => anyhow!("{error:#}\nThe build for profiling had no LTO, so try without --lto."),
        false => error,
    })?;
    single::publish_reports(built.reports.as_ref().context("it wrote no reports")?, reports)?;
    let summary = report::add_up(slice::from_ref(reports), None)?;
    let [usual, other] = PAGE_NAMES.map(|name| reports.join(name));
    let page = if page::may_replace(&usual) { usual } else { other };
    page::write(&summary, &[], &page)?;
    ensure!(
        summary.applied_percent() > 0.0,
        "it applied none of the profile's counts\n{} tells why.",
        page.display()
    );
    Ok(Outcome { draft, summary, page, compilers: built.compilers })
}

/// The build may yet make the folder, so the nearest one that exists has to take a file.
fn check_folder(folder: &Path) -> io::Result<()> {
    let folder = std::path::absolute(folder)?;
    tempfile::tempfile_in(folder.ancestors().find(|it| it.exists()).unwrap_or(&folder)).map(drop)
}
