//! `sprofile report`: how much of the training a build optimized, and why not the rest.
//!
//! `sprof_report::sums` adds the reports up. [`overview`], [`story`], [`json`] and [`page`] present
//! the result.

mod inline_tree;
mod json;
mod overview;
pub mod page;
mod source;
mod story;

use std::path::PathBuf;
use std::process::ExitCode;

use sprof_report::sums::folder;
use sprof_report::sums::summary::Summary;

use crate::gate::Gate;
use crate::terminal::{self, BAD, DOUBTFUL, Text};

#[derive(clap::Args)]
pub struct Args {
    /// The folder given to `-sprof-report=DIR`; several folders or single reports also do
    #[arg(value_name = "DIR", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    /// Print a JSON object instead of text
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    gate: Gate,
    /// Tell the story of one function, by its symbol, its name or a part of either
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// How many functions to list under each cause, and how many untrained files
    #[arg(long, value_name = "N", default_value_t = 3)]
    top: usize,
    /// Which profile's reports to add up, if there are several [default: the last one used]
    #[arg(long, value_name = "FINGERPRINT")]
    fingerprint: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    present(&args.paths, &args.options)
}

pub fn add_up(paths: &[PathBuf], fingerprint: Option<&str>) -> anyhow::Result<Summary> {
    let bar = terminal::progress("Reading reports", 0);
    let progress = |read, all| {
        bar.set_length(all as u64);
        bar.set_position(read as u64);
    };
    let (build, warnings) = folder::read(paths, fingerprint, progress)?;
    Ok(Summary::new(build, warnings))
}

pub fn present(paths: &[PathBuf], args: &Options) -> anyhow::Result<ExitCode> {
    let summary = add_up(paths, args.fingerprint.as_deref())?;
    for warning in &summary.warnings {
        terminal::remark(DOUBTFUL, "warning", warning);
    }
    let chosen = args.function.as_deref().map(|name| story::find(&summary, name)).transpose()?;
    if let Some(path) = &args.html {
        page::write(&summary, &[], path)?;
    }

    if args.json {
        terminal::print_json(&json::overview(&summary, chosen.as_deref()))?;
    } else {
        let mut text = Text::default();
        match &chosen {
            Some(functions) => story::write(&mut text, &summary, functions),
            None => overview::write(&mut text, &summary, args.top),
        }
        if let Some(path) = &args.html {
            text.line(format_args!("\nPage: {}", terminal::inert(&path.to_string_lossy())));
        }
        text.print()?;
    }

    if let Some(objection) = args.gate.objection(Some(&summary))? {
        terminal::remark(BAD, "failed", &objection);
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}
