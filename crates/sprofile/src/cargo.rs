//! `cargo sprof`: a short way to say `sprofile optimize` or `sprofile build` for Cargo.
//!
//! The [`workspace`] is built by the same driver as any project, in folders of sprof's own. The
//! [`selection`] says what to build, the [`artifacts`] what came of it, and the [`training`] what
//! to run. Cargo itself reads its configuration and runs its programs.

mod artifacts;
mod selection;
mod training;
mod workspace;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use clap::Subcommand;
use sprof_build::{child, shown};

use crate::options::Goal;
use crate::pipeline::{single, steps};
use crate::report;
use selection::{Location, Selection};
use training::{Trainee, Training};
use workspace::{Action, Workspace};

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
  cargo sprof build --profile default.prof
  cargo sprof test"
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
        steps: Box<steps::Options>,
        #[command(flatten)]
        training: Training,
    },
    /// Build for profiling, or with a profile
    Build {
        #[command(flatten)]
        goal: Goal,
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
    /// Run a program of the optimized build
    Run(Use),
    /// Run the tests on the optimized build
    Test(Use),
    /// Run the benchmarks on the optimized build
    Bench(Use),
    /// Tell how much of the training the last optimized build covered, and why not the rest
    Report {
        #[command(flatten)]
        options: report::Options,
        #[command(flatten)]
        location: Location,
    },
}

#[derive(clap::Args)]
#[command(mut_arg("profile", |it| it.default_value(steps::DEFAULT_PROFILE).help("Optimize with this profile")))]
struct Use {
    #[command(flatten)]
    goal: Goal,
    #[command(flatten)]
    selection: Selection,
    /// As Cargo takes them: arguments of the program, or a part of the names of the tests to run
    #[arg(value_name = "ARGS")]
    leading: Vec<OsString>,
    /// For the program or the tests themselves
    #[arg(last = true, value_name = "MORE")]
    trailing: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.command {
        Command::Optimize { steps, training } => {
            steps.measure.scripts().flatten().try_for_each(training::check_script)?;
            Trainee::with(&training, &steps.recording, |trainee, plugin| {
                steps::optimize(trainee, &steps, plugin)
            })
        }
        Command::Record { recording, training } => {
            Trainee::with(&training, &recording, |trainee, plugin| {
                steps::record(trainee, &recording, plugin)
            })
        }
        Command::Build { goal, selection } => {
            child::with_tidy_interrupts(|| Ok(build(Action::Build, &goal, &selection)?.0))
        }
        Command::Run(usage) => usage.hand_over(Action::Run),
        Command::Test(usage) => usage.hand_over(Action::Test),
        Command::Bench(usage) => usage.hand_over(Action::Bench),
        Command::Report { options, location } => {
            let reports = Workspace::find(&location, None)?.reports();
            ensure!(reports.is_dir(), "there are no reports yet: build with a profile first");
            report::present(&[reports], &options)
        }
    }
}

impl Use {
    /// Builds, and then leaves the rest to Cargo.
    fn hand_over(&self, action: Action) -> anyhow::Result<ExitCode> {
        let mut cargo = None;
        let status = child::with_tidy_interrupts(|| {
            let (status, command) = build(action, &self.goal, &self.selection)?;
            cargo = (status == ExitCode::SUCCESS).then_some(command);
            Ok(status)
        })?;
        let Some(mut cargo) = cargo else { return Ok(status) };
        cargo.args(&self.leading).args(self.trailing.first().map(|_| "--")).args(&self.trailing);
        child::replace_with(&mut cargo)
    }
}

/// Also returns the command of Cargo that takes the `action` on the finished build.
fn build(
    action: Action,
    goal: &Goal,
    selection: &Selection,
) -> anyhow::Result<(ExitCode, std::process::Command)> {
    goal.profile.as_deref().map(check_profile).transpose()?;
    let workspace = Workspace::find(&selection.location, selection.target.as_deref())?;
    let request = goal.request(workspace.llvm)?;
    let mut folder = workspace.open(Some(&request), &goal.plugin)?;
    let options = selection.all_options();
    let (built, artifacts) =
        folder.build(action, selection, &options, Some(&request)).context("the build failed")?;
    let mut what =
        Vec::from_iter(artifacts.shipped().iter().map(|it| shown(it).display().to_string()));
    what.push(goal.to_string());
    let status = single::conclude(goal, &built, &what.join(", "), selection.is_quiet)?;
    Ok((status, folder.cargo_afterwards(action, selection, &options)))
}

/// Habit has people give `--profile` the name of one of Cargo's.
fn check_profile(profile: &Path) -> anyhow::Result<()> {
    match profile.exists() {
        false if profile == Path::new(steps::DEFAULT_PROFILE) => {
            bail!(
                "there is no {}: run `cargo sprof optimize` first, or give --profile",
                profile.display()
            )
        }
        false if profile.extension().is_none() && profile.iter().count() == 1 => {
            Err(selection::mistaken_profile(&profile.to_string_lossy()))
        }
        _ => Ok(()),
    }
}
