//! `sprofile man`: manual pages, made from the same text as `--help`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, io};

use anyhow::Context;
use clap::{Command, ValueHint};

use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Write a page for each subcommand into this folder, instead of printing the main page
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    folder: Option<PathBuf>,
}

pub fn run(args: Args, command: Command) -> anyhow::Result<ExitCode> {
    let command = command.disable_help_subcommand(true);
    match args.folder {
        Some(folder) => fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(command, &folder))
            .with_context(|| format!("cannot write to {}", folder.display()))?,
        None => terminal::printed(clap_mangen::Man::new(command).render(&mut io::stdout()))?,
    }
    Ok(ExitCode::SUCCESS)
}
