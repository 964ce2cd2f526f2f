//! `sprofile show`: a profile in a few lines, which git can compare in place of the binary file.
//!
//! The text depends on the profile's contents alone, since git passes a temporary file. Functions
//! have whole percentages and are in the order of their names, so that sampling noise changes few
//! lines.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use sprof_report::sums::training;
use sprof_writer::Note;

use crate::terminal::{Text, clipped, counted, inert, percent, share};
use crate::weights::Weights;
use crate::{names, profiles};

const NAME_WIDTH: usize = 100;
/// A smaller share would be printed as 0%.
const LEAST_PERCENT: f64 = 0.5;

#[derive(clap::Args)]
#[command(after_help = "\
To have git show how a committed profile has changed:
  echo '*.prof diff=sprof' >> .gitattributes
  git config diff.sprof.textconv 'sprofile show'")]
pub struct Args {
    /// A profile in any format
    #[arg(value_hint = ValueHint::FilePath)]
    profile: PathBuf,
    /// How many of the hottest functions to list at most
    #[arg(long, value_name = "N", default_value_t = 40)]
    top: usize,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let weights = Weights::read(&args.profile)?;
    let mut text = Text::default();
    let kind = profiles::kind(weights.traits.probe_based, weights.traits.context_sensitive);
    let functions = counted(weights.functions.len() as u64, "function");
    text.line(format_args!("Kind         {kind}"));
    text.line(format_args!("Fingerprint  {:016x}", weights.fingerprint));
    text.line(format_args!("Size         {} in {functions}", counted(weights.counts, "count")));
    weights.note.iter().for_each(|note| recording(&mut text, note));
    hottest(&mut text, &weights, args.top);
    text.print().map(|()| ExitCode::SUCCESS)
}

fn recording(text: &mut Text, note: &Note) {
    let (samples, error) = (counted(note.samples, "sample"), share(100.0 * note.sampling_error));
    text.line(format_args!("Recording    {samples}, with a sampling error of {error}"));
    let (parts, seconds) = (note.coverage.parts(), note.coverage.seconds());
    if parts.is_empty() {
        return;
    }
    text.line(format_args!("Training     {seconds:.1} s of CPU time"));
    let parts = parts.iter().map(|it| (training::place(it), 100.0 * it.seconds / seconds));
    list(text, "CPU time", parts.filter(|it| it.1 >= LEAST_PERCENT).collect());
}

/// Overloads and instances that read the same are added up, so the hashes in symbols do not show.
fn hottest(text: &mut Text, weights: &Weights, top: usize) {
    let mut by_name = BTreeMap::<_, u64>::new();
    for (guid, function) in &weights.functions {
        let name = function.symbol.as_deref().map_or_else(|| guid.0.to_string(), names::short);
        let sum = by_name.entry(name).or_default();
        *sum = sum.saturating_add(function.weight);
    }
    let mut named = Vec::from_iter(by_name);
    named.sort_by_key(|&(_, weight)| Reverse(weight));
    let shares =
        named.iter().map(|(name, it)| (clipped(name, NAME_WIDTH), percent(*it, weights.weight)));
    let listed = Vec::from_iter(shares.take(top).filter(|it| it.1 >= LEAST_PERCENT));
    let others =
        (listed.len() < named.len()).then(|| 100.0 - listed.iter().map(|it| it.1).sum::<f64>());
    list(text, "Counts by function", listed);
    others.iter().for_each(|percent| row(text, "(all others)", percent.max(0.0)));
}

fn list(text: &mut Text, title: &str, mut shares: Vec<(String, f64)>) {
    shares.sort_by(|a, b| a.0.cmp(&b.0));
    text.heading(title);
    shares.iter().for_each(|(name, percent)| row(text, name, *percent));
}

fn row(text: &mut Text, name: &str, percent: f64) {
    text.line(format_args!("{:>4}%  {}", percent.round(), inert(name)));
}
