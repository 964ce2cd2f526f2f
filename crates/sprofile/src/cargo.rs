//! `cargo sprof`: the same steps for a Cargo workspace.
//!
//! The [`workspace`] is built in folders of sprof's own, with a [`wrapper`] around rustc. The
//! [`selection`] says what to build, and the [`training`] what to run.

mod mangling;
mod place;
mod selection;
mod training;
mod workspace;
pub mod wrapper;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::{Subcommand, ValueHint};

use crate::child;
use crate::flags::fit::Kind;
use crate::flags::goal::Goal;
use crate::pipeline::steps;
use crate::terminal::{self, GOOD};
use selection::Selection;
use training::{Trainee, Training};
use workspace::Workspace;

/// The name under which `cargo-sprof` starts this program.
pub const NAME: &str = "cargo sprof";

/// Optimize a Cargo workspace; also runs as `cargo sprof`
#[derive(clap::Parser)]
#[command(
    version,
    after_help = "\
Examples:
  cargo sprof optimize -- typical-input
  cargo sprof optimize --bench parse
  cargo sprof build --profile default.prof"
)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Build for profiling, record a training run, and build with the profile
    Optimize {
        #[command(flatten)]
        steps: steps::Options,
        #[command(flatten)]
        training: Training,
    },
    /// Build for profiling, or with a profile
    Build {
        #[command(flatten)]
        goal: Goal,
        /// What ties samples to code [default: the profile's kind, or else probe]
        #[arg(long)]
        kind: Option<Kind>,
        #[command(flatten)]
        selection: Selection,
    },
    /// Build for profiling, and record a training run
    Record {
        #[command(flatten)]
        recording: steps::Recording,
        #[command(flatten)]
        training: Training,
    },
    /// Tell how much of the profile the last optimized build applied
    Report {
        /// The workspace's Cargo.toml
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
        manifest_path: Option<PathBuf>,
        /// Those of `sprofile report`, such as --html FILE and --fail-under PERCENT
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        options: Vec<OsString>,
    },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.command {
        Command::Optimize { steps, training } => {
            steps.measure.scripts().flatten().try_for_each(training::check_script)?;
            steps::optimize(&mut Trainee::new(&training)?, &steps)
        }
        Command::Build { goal, kind, selection } => build(goal, kind, &selection),
        Command::Record { recording, training } => {
            steps::record(&mut Trainee::new(&training)?, &recording)
        }
        Command::Report { manifest_path, options } => {
            let reports = workspace::last_reports(manifest_path.as_deref())?;
            ensure!(reports.is_dir(), "there are no reports yet: build with a profile first");
            child::replace_with(child::sprofile("report")?.arg(reports).args(options))
        }
    }
}

fn build(mut goal: Goal, kind: Option<Kind>, selection: &Selection) -> anyhow::Result<ExitCode> {
    let workspace = Workspace::find(selection)?;
    goal.report.get_or_insert_with(|| workspace.folder().join("reports"));
    let llvm = Some(workspace.llvm);
    let request = goal.request(kind, llvm)?.with_prober(|| goal.plugin.find(llvm))?;
    child::with_tidy_interrupts(|| {
        let place = workspace.prepare(Some(&request))?;
        let programs = place.build(&selection.all_options()).context("the build failed")?.programs;
        let paths: Vec<_> =
            programs.iter().map(|it| it.shown_path().display().to_string()).collect();
        let what =
            if paths.is_empty() { place.folder.display().to_string() } else { paths.join(", ") };
        terminal::remark(GOOD, "built", &format!("{what}, {goal}"));
        Ok(ExitCode::SUCCESS)
    })
}
