//! `sprofile diff`: how far two profiles agree, and where they do not.

mod comparison;
mod text;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;

use crate::terminal::{self, BAD};
use crate::weights::Weights;
use comparison::Comparison;

#[derive(clap::Args)]
pub struct Args {
    /// The profile that builds use now, in any format
    old: PathBuf,
    /// A more recent profile
    new: PathBuf,
    /// Print a JSON object instead of text
    #[arg(long)]
    json: bool,
    /// Exit with status 1 if the overlap is smaller
    #[arg(long, value_name = "PERCENT", value_parser = terminal::parse_percent)]
    fail_under: Option<f64>,
    /// How many functions to list under each heading
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
}

fn read(path: &Path) -> anyhow::Result<Weights> {
    let weights = Weights::read(path)?;
    ensure!(weights.weight > 0, "{} has no counts, so there is nothing to compare", weights.path);
    Ok(weights)
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let comparison = Comparison::new(&read(&args.old)?, &read(&args.new)?);
    if args.json {
        terminal::print_json(&comparison)?;
    } else {
        text::write(&comparison, args.top).print()?;
    }

    let overlap = comparison.overlap_percent;
    if let Some(least) = args.fail_under.filter(|&least| overlap < least) {
        let overlap = terminal::rounded_down(overlap);
        terminal::remark(
            BAD,
            "failed",
            &format!("the overlap is {overlap}%, which is under {least}%"),
        );
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}
