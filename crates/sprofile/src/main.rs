//! The `sprofile` command. Each subcommand is a module with an `Args` and a `run`.

mod build;
mod cargo;
mod completions;
mod diff;
mod doctor;
mod flags;
mod gate;
mod inspect;
mod man;
mod merge;
mod optimize;
mod options;
mod output;
mod pipeline;
mod profiles;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod record;
mod report;
mod show;
mod terminal;
mod weights;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use sprof_build::intercept::wrapper;
use sprof_build::project;
use sprof_report::names;

/// Status 1 is kept for a check that ran and failed.
const TROUBLE: u8 = 2;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Build a project, record a training run, and build it again with the profile
    Optimize(Box<optimize::Args>),
    /// Run a project's build, for profiling or with a profile
    Build(build::Args),
    /// Tell how sprof built programs and libraries, and exit with 1 unless all are optimized
    Inspect(inspect::Args),
    /// Optimize a Cargo workspace; also runs as `cargo sprof`
    Cargo(Box<cargo::Args>),
    /// Run a program, or attach to one, and write its profile, without branch-record hardware
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    Record(record::Args),
    /// Only on x86-64 Linux: run a program, and write its profile
    #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
    Record {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true, hide = true)]
        _arguments: Vec<std::ffi::OsString>,
    },
    /// Add profiles up, with optional weights
    Merge(merge::Args),
    /// Tell how much of the training a build optimized, and why not the rest
    Report(report::Args),
    /// Print a short summary of a profile, which also suits git's diffs
    Show(show::Args),
    /// Compare two profiles, to know when to profile again
    Diff(diff::Args),
    /// Print the flags for a build to be profiled, or to be optimized with a profile
    Flags(flags::Args),
    /// Check that the compiler, the linker and the plugin work together
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Print the manual page
    Man(man::Args),
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Optimize(args) => optimize::run(*args),
        Command::Build(args) => build::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Cargo(args) => cargo::run(*args),
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        Command::Record(args) => record::run(args),
        #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
        Command::Record { .. } => {
            sprof_build::toolchain::require_recorder().map(|()| ExitCode::SUCCESS)
        }
        Command::Merge(args) => merge::run(args),
        Command::Report(args) => report::run(args),
        Command::Show(args) => show::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Flags(args) => flags::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::Man(args) => man::run(args, Cli::command()),
    }
}

/// Builds start this program in the place of their compilers, through a link of another name.
fn run_as_called() -> anyhow::Result<ExitCode> {
    let mut words = env::args_os();
    let called = PathBuf::from(words.next().unwrap_or_default());
    let words: Vec<_> = words.collect();
    match called.parent() {
        Some(folder) if called.ends_with(wrapper::NAME) => wrapper::run(folder, &words),
        _ if called.ends_with(project::GUARDIAN) => project::guard(&words, terminal::notify),
        _ if called.ends_with(cargo::NAME) => cargo::run(cargo::Args::parse()),
        _ => run(Cli::parse().command),
    }
}

fn main() -> ExitCode {
    run_as_called().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(TROUBLE)
    })
}
