//! `sprofile optimize`: takes a C or C++ project through every step.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Context;
use clap::ValueHint;
use sprof_hosts::Llvm;
use sprof_measure::{Schedule, Side, Trial};

use crate::flags::request::Request;
use crate::native::project::{self, Build, Project, Reuse};
use crate::native::snapshot::Snapshot;
use crate::native::view::View;
use crate::pipeline::steps::{self, Subject};
use crate::{child, terminal, toolchain};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sprofile optimize --build 'make clean all' --train './app typical-input'
  sprofile optimize --build 'cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build' \\
    --train 'build/app typical-input' --measure 'build/app other-input'")]
pub struct Args {
    /// The shell command that builds the project
    #[arg(long, value_name = "CMD", value_hint = ValueHint::CommandString, value_parser = terminal::parse_script)]
    build: String,

    /// A shell command that gives the built programs a few seconds of typical work
    #[arg(long, value_name = "CMD", value_hint = ValueHint::CommandString, value_parser = terminal::parse_script)]
    train: String,

    #[command(flatten)]
    steps: steps::Options,

    #[command(flatten)]
    project: project::Options,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let project = Project::here(&args.project)?;
    let mut subject = Native { args: &args, project, latest: None, plain: None, optimized: None };
    steps::optimize(&mut subject, &args.steps)
}

/// All builds share one place, so a measurement needs snapshots of them.
struct Native<'a> {
    args: &'a Args,
    project: Project,
    latest: Option<Build>,
    plain: Option<Snapshot>,
    optimized: Option<Snapshot>,
}

impl Native<'_> {
    /// The snapshot of one side, and that of the other.
    fn snapshots(&self, side: Side) -> Option<(&Snapshot, &Snapshot)> {
        let (plain, optimized) = (self.plain.as_ref()?, self.optimized.as_ref()?);
        Some(if side == Side::Baseline { (plain, optimized) } else { (optimized, plain) })
    }

    /// Returns the programs that it has put in place.
    fn put_in_place(&self, side: Side) -> anyhow::Result<Vec<PathBuf>> {
        self.snapshots(side).map_or(Ok(Vec::new()), |(own, other)| own.restore_over(other))
    }
}

impl Subject for Native<'_> {
    fn llvm(&self) -> Option<Llvm> {
        toolchain::llvm_of_cc()
    }

    fn folder(&self) -> &Path {
        self.project.folder()
    }

    fn build(&mut self, request: Option<&Request>) -> anyhow::Result<()> {
        let build =
            self.project.build(&mut child::shell(&self.args.build), request, Reuse::Nothing)?;
        let snapshot = || Snapshot::take(self.project.programs(&build)?, self.project.folder());
        match request {
            None => self.plain = Some(snapshot()?),
            Some(_) if self.plain.is_some() => self.optimized = Some(snapshot()?),
            Some(_) => {}
        }
        self.latest = Some(build);
        Ok(())
    }

    fn train(&mut self, recorder: &mut Command) -> anyhow::Result<()> {
        // A command such as `make check` compiles as well.
        let build = self.latest.as_ref().context("nothing is built")?;
        build.admit(recorder);
        let trained = child::run(recorder.args(["sh", "-c", &self.args.train]));
        self.project.take_note(build).and(trained)
    }

    fn check_side_by_side(&self) -> anyhow::Result<()> {
        View::check_support()
    }

    fn trial(&self, side: Side, script: Option<&str>, schedule: Schedule) -> anyhow::Result<Trial> {
        let mut command = child::shell(script.unwrap_or(&self.args.train));
        if schedule == Schedule::InTurn {
            return Ok(Trial { command, programs: self.put_in_place(side)? });
        }
        let (own, other) = self.snapshots(side).context("nothing is built")?;
        View::new(own.shared_with(other))?.apply_to(&mut command);
        let programs = own.shared_with(other).map(|(_, copy)| copy.to_owned()).collect();
        Ok(Trial { command, programs })
    }

    fn conclude(&mut self, succeeded: bool) -> anyhow::Result<()> {
        if succeeded {
            return self.put_in_place(Side::Candidate).map(drop);
        }
        // Programs that failed the measurement, or never finished it, must not be shipped.
        let restored = self.put_in_place(Side::Baseline);
        let noted = restored.and_then(|programs| self.project.take_note_of_plain(programs));
        self.project.withdraw();
        noted
    }

    fn left_after_refusal(&self) -> String {
        let left = if self.plain.is_some() {
            "the plain build's are in place; any that the build installed\n\
             outside this folder are still the refused ones"
        } else {
            "the refused ones are in place"
        };
        format!("{left}\nThe next build compiles everything anew.")
    }

    fn programs(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn command_for_later_builds(&self, profile: &Path) -> String {
        let mut words =
            vec![Path::new("sprofile"), "build".as_ref(), "--profile".as_ref(), profile];
        words.extend(
            self.args.project.prebuilt.iter().flat_map(|it| ["--prebuilt".as_ref(), &**it]),
        );
        let script = self.args.build.trim();
        let is_simple = script.split(' ').all(|word| child::quoted(word) == word);
        let command =
            if is_simple { script.into() } else { child::command_line(["sh", "-c", script]) };
        format!("{} -- {command}", child::command_line(words))
    }
}
