//! `sprofile optimize`: takes a project through every step, with its own build command.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, anyhow};
use clap::ValueHint;
use sprof_build::intercept::Session;
use sprof_build::project::{Built, Order, Place, Project, Snapshot, View};
use sprof_build::request::Request;
use sprof_build::{child, shell, toolchain};
use sprof_measure::{Schedule, Side};

use crate::options::ProjectOptions;
use crate::pipeline::steps;
use crate::pipeline::subject::{Stage, Subject};
use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sprofile optimize --build 'make -j8' --train './app typical-input'
  sprofile optimize --build 'cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build' \\
    --train 'build/app typical-input' --measure 'build/app other-input'
  sprofile optimize --build 'cargo install --path .' --train 'app typical-input'
  sprofile optimize --build make --serve './server' --train './client --requests 100000'")]
#[command(mut_arg("train", |train| train.required(true)))]
pub struct Args {
    /// The shell command that builds the project
    #[arg(long, value_name = "CMD", value_hint = ValueHint::CommandString, value_parser = terminal::parse_script)]
    build: String,

    #[command(flatten)]
    steps: steps::Options,

    #[command(flatten)]
    project: ProjectOptions,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let choice = &args.steps.recording.plugin;
    let plugin = choice.likely(toolchain::llvm_of_cc())?;
    child::with_tidy_interrupts(|| {
        let project = Project::open(Place::here()?, args.project.with(choice), terminal::notify)?;
        let (built, trained) = Default::default();
        let mut subject =
            InPlace { args: &args, built, trained, plain: None, optimized: None, project };
        steps::optimize(&mut subject, &args.steps, &plugin)
    })
}

/// A project whose builds all leave their files at the same paths. A measurement therefore needs
/// snapshots of them.
struct InPlace<'a> {
    args: &'a Args,
    /// The programs and libraries of the build for profiling.
    built: BTreeSet<PathBuf>,
    /// Those that the training ran, which may be installed copies.
    trained: BTreeSet<PathBuf>,
    plain: Option<Snapshot>,
    optimized: Option<Snapshot>,
    // It holds the lock, so it is dropped last.
    project: Project,
}

impl InPlace<'_> {
    fn snapshot(&self) -> anyhow::Result<Option<Snapshot>> {
        Snapshot::take(self.project.place(), self.built.union(&self.trained)).map(Some)
    }

    /// The snapshot of one side, and that of the other.
    fn snapshots(&self, side: Side) -> anyhow::Result<(&Snapshot, &Snapshot)> {
        let (plain, optimized) =
            self.plain.as_ref().zip(self.optimized.as_ref()).context("nothing is built")?;
        Ok(if side == Side::Baseline { (plain, optimized) } else { (optimized, plain) })
    }
}

impl Subject for InPlace<'_> {
    fn folder(&self) -> &Path {
        &self.project.place().state
    }

    fn build(&mut self, request: Option<&Request>) -> anyhow::Result<Built> {
        let built = self.project.build(Order {
            name: self.args.build.trim().as_ref(),
            run: &mut |session: &Session| {
                let mut command = shell::command(&self.args.build);
                session.admit(&mut command);
                child::run(&mut command)
            },
            request,
            needs_reports: true,
            is_tentative: true,
            follows_snapshot: self.plain.is_some(),
        });
        let built = built.map_err(|error| match request {
            None if env::var_os("CC").is_none() => {
                anyhow!("{error:#}\nIt had the system's `cc`. If it needs clang, set CC and CXX.")
            }
            _ => error,
        })?;
        match request.map(Request::optimizes) {
            Some(false) => self.built = built.programs.clone(),
            None => self.plain = self.snapshot()?,
            Some(true) => {
                self.project.require_optimized(&self.trained)?;
                self.optimized = if self.plain.is_some() { self.snapshot()? } else { None };
            }
        }
        Ok(built)
    }

    fn own_training(&self) -> anyhow::Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn admit(&self, stage: Stage, command: &mut Command) -> anyhow::Result<()> {
        match stage {
            Stage::Training | Stage::Layout => self.project.admit(command),
            Stage::Trial(_, Schedule::InTurn) => {}
            Stage::Trial(side, Schedule::SideBySide) => {
                let (own, other) = self.snapshots(side)?;
                View::new(own.shared_with(other))?.apply_to(command);
            }
        }
        Ok(())
    }

    fn review_training(&mut self, ran: &BTreeSet<PathBuf>) -> anyhow::Result<()> {
        self.project.review_training(ran).map(|trained| self.trained = trained)
    }

    fn check_side_by_side(&self) -> anyhow::Result<()> {
        View::check_support()
    }

    fn prepare(&self, side: Side, schedule: Schedule) -> anyhow::Result<Vec<PathBuf>> {
        let (own, other) = self.snapshots(side)?;
        match schedule {
            Schedule::InTurn => own.require_untouched(other).and_then(|()| own.restore_over(other)),
            Schedule::SideBySide => Ok(own.shared_with(other).map(|it| it.1.to_owned()).collect()),
        }
    }

    /// Programs that failed the measurement, or never finished it, must not be shipped.
    fn conclude(&mut self, succeeded: bool) -> anyhow::Result<()> {
        let side = if succeeded { Side::Candidate } else { Side::Baseline };
        let restore = |_| self.snapshots(side).and_then(|(own, other)| own.restore_over(other));
        let restored = self.optimized.as_ref().map(restore);
        if !succeeded {
            self.project.abandon();
        }
        restored.transpose().map(drop)
    }

    fn left_after_refusal(&self) -> String {
        let left = if self.plain.is_some() {
            "the plain build's are in place"
        } else {
            "the refused ones are removed, but not the copies that the build made"
        };
        format!("{left}\nThe next build compiles everything anew.")
    }

    fn programs(&self) -> Vec<PathBuf> {
        self.trained.iter().filter(|program| program.exists()).cloned().collect()
    }

    fn command_for_later_builds(&self, options: &str) -> String {
        let script = self.args.build.trim();
        let is_simple = script.split(' ').all(|word| shell::quoted(word) == word);
        let command = if is_simple { script.to_owned() } else { shell::quoted(script) };
        let options = format!("{options} {}", self.args.project.command_line());
        format!("sprofile build {} -- {command}", options.trim_end())
    }
}
