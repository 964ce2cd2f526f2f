//! `sprofile completions`: a completion script for a shell.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Command;
use clap_complete::Shell;

use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    shell: Shell,
}

pub fn run(args: Args, mut command: Command) -> anyhow::Result<ExitCode> {
    // The generator would panic on a failed write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "sprofile", &mut script);
    terminal::printed(io::stdout().write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
