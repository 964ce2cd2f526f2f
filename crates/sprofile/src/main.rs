//! The `sprofile` command. Each subcommand is a module with an `Args` and a `run`.

mod build;
mod cache;
mod cargo;
mod child;
mod completions;
mod diff;
mod doctor;
mod flags;
mod intercept;
mod man;
mod merge;
mod names;
mod native;
mod optimize;
mod output;
mod pipeline;
mod plugin;
mod profiles;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod record;
mod report;
mod terminal;
mod toolchain;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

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
    /// Build a C or C++ project, record a training run, and build it again with the profile
    Optimize(optimize::Args),
    /// Run a project's build, for profiling or with a profile
    Build(build::Args),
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
    /// Tell how much of the profile a build applied, and why not the rest
    Report(report::Args),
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
        Command::Optimize(args) => optimize::run(args),
        Command::Build(args) => build::run(args),
        Command::Cargo(args) => cargo::run(*args),
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        Command::Record(args) => record::run(args),
        #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
        Command::Record { .. } => toolchain::require_recorder().map(|()| ExitCode::SUCCESS),
        Command::Merge(args) => merge::run(args),
        Command::Report(args) => report::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Flags(args) => flags::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::Man(args) => man::run(args, Cli::command()),
    }
}

/// Builds start this program in the place of their compilers, through links of other names.
fn run_as_called() -> anyhow::Result<ExitCode> {
    let mut words = env::args_os();
    let called = PathBuf::from(words.next().unwrap_or_default());
    let words: Vec<_> = words.collect();
    match called.parent() {
        Some(folder) if called.ends_with(intercept::wrapper::NAME) => {
            intercept::wrapper::run(folder, &words)
        }
        Some(folder) if called.ends_with(cargo::wrapper::NAME) => {
            cargo::wrapper::run(folder, &words)
        }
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
