//! The `sprofile` command. Each subcommand is a module with an `Args` and a `run`.

mod completions;
mod diff;
mod doctor;
mod flags;
mod man;
mod merge;
mod names;
mod output;
mod plugin;
mod profiles;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod record;
mod report;
mod terminal;
mod toolchain;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
    /// Run a program, or attach to one, and write its profile, without branch-record hardware
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    Record(record::Args),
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
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        Command::Record(args) => record::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Report(args) => report::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Flags(args) => flags::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => man::run(args),
    }
}

fn main() -> ExitCode {
    run(Cli::parse().command).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(TROUBLE)
    })
}
