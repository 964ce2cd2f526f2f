//! `sprofile merge`: add profiles up.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{panic, thread};

use anyhow::{Context, bail};
use clap::builder::{OsStringValueParser, TypedValueParser};
use sprof_profile::Traits;
use sprof_writer::{Draft, Format, Name, Note};

use crate::output::{Output, warn};
use crate::terminal::{self, GOOD, counted};
use crate::{names, profiles};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,

    /// A profile whose counts are multiplied first, as in 3,nightly.prof or 0.5,old.prof
    #[arg(long, value_name = "WEIGHT,FILE", value_parser = OsStringValueParser::new().try_map(parse_weighted))]
    weighted_input: Vec<(f64, PathBuf)>,

    /// Scale the sum down until its counts fit the 32 bits of LLVM's weights
    #[arg(long)]
    fit: bool,

    /// The profiles, all of one kind, in any format
    #[arg(value_name = "FILE", required_unless_present = "weighted_input")]
    inputs: Vec<PathBuf>,
}

fn parse_weighted(text: OsString) -> Result<(f64, PathBuf), &'static str> {
    let mut parts = text.as_bytes().splitn(2, |&byte| byte == b',');
    let weight = parts.next().and_then(|it| str::from_utf8(it).ok()?.trim().parse::<f64>().ok());
    let path = parts.next().map(|path| OsStr::from_bytes(path).into());
    let weight = weight.filter(|weight| weight.is_normal() && *weight > 0.0);
    weight.zip(path).ok_or("expected a number above 0, a comma and a file")
}

/// What is kept of a profile once it has been added.
struct Part {
    path: PathBuf,
    kind: &'static str,
    note: Option<Note>,
    total: u64,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let worker = thread::Builder::new().stack_size(Draft::STACK_SIZE).spawn(|| merge(args));
    let worker = worker.context("cannot reserve a stack for deeply inlined calls")?;
    worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}

fn merge(args: Args) -> anyhow::Result<ExitCode> {
    args.output.check()?;
    let (mut sum, mut parts) = (Draft::default(), Vec::<Part>::new());
    for (weight, path) in args.inputs.into_iter().map(|path| (1.0, path)).chain(args.weighted_input)
    {
        let (part, draft) = read(path, weight)?;
        if let Some(first) = parts.first().filter(|first| first.kind != part.kind) {
            bail!(
                "{:?} is {} and {:?} is {}; profiles of different kinds do not add up, \
                 so record both with the same --kind",
                first.path,
                first.kind,
                part.path,
                part.kind
            );
        }
        compare(&part, &parts, sum.merge(draft));
        parts.push(part);
    }

    if args.output.format(&sum) == Format::Text {
        warn_of_what_text_lacks(&sum);
    }
    let unit = if args.fit { sum.excess() } else { 1 };
    sum.scale(1.0 / unit as f64);
    let notes = parts.iter().map(|part| Some((part.note.as_ref()?, part.total as f64)));
    let note = notes.collect::<Option<Vec<_>>>().map(|notes| Note { unit, ..Note::of_sum(&notes) });
    args.output.write(&args.output.path, &sum, note.as_ref())?;

    let (path, inputs) = (args.output.path.display(), counted(parts.len() as u64, "profile"));
    let scaled = if unit > 1 { format!(", divided by {unit}") } else { String::new() };
    terminal::remark(GOOD, "merged", &format!("{path} ({}) from {inputs}{scaled}", parts[0].kind));
    Ok(ExitCode::SUCCESS)
}

fn warn_of_what_text_lacks(sum: &Draft) {
    let losses = [
        (!sum.symbols.is_empty(), "the list of functions that never ran"),
        (sum.flow_sensitive, "the mark that the discriminators are flow-sensitive"),
        (sum.partial, "the mark that the profile is partial"),
    ];
    for (_, what) in losses.iter().filter(|(is_lost, _)| *is_lost) {
        warn(&format!("{what} is dropped; `--format extbinary` keeps it"));
    }
}

fn read(path: PathBuf, weight: f64) -> anyhow::Result<(Part, Draft)> {
    let file = profiles::open(&path)?;
    let mut draft = Draft::import(&file).with_context(|| format!("cannot merge {path:?}"))?;
    if file.has_vtables() {
        warn(&format!(
            "the counts of vtables in {path:?} are dropped, as neither sprof nor LLVM's pass \
             uses them; `llvm-profdata merge --sample` keeps them"
        ));
    }
    let note = Note::read(&path);
    draft.scale(weight * note.as_ref().map_or(1, |note| note.unit) as f64);
    let note = note.map(|note| Note { coverage: note.coverage.scaled(weight), ..note });
    Ok((Part { path, kind: kind(file.traits()), note, total: draft.total() }, draft))
}

fn kind(traits: Traits) -> &'static str {
    match traits.pre_inlined {
        true => "pre-inlined",
        false => profiles::kind(traits.probe_based, traits.context_sensitive),
    }
}

/// Warns if `part` does not go with the `earlier` ones. `changed` are the functions whose
/// checksums differ.
fn compare(part: &Part, earlier: &[Part], changed: Vec<Name>) {
    let path = &part.path;
    if let Some(first) = earlier.first().filter(|it| it.note.is_some() != part.note.is_some()) {
        warn(&format!(
            "only one of {:?} and {path:?} comes from `sprofile record`, so their counts may be \
             on different scales; balance them with --weighted-input",
            first.path
        ));
    }
    let other_build = |other: &'_ Part| {
        let binary = part.note.as_ref()?.rebuilt_since(other.note.as_ref()?)?;
        Some(format!("{:?} and {path:?} are of different builds of {binary}", other.path))
    };
    if let Some(fact) = earlier.iter().find_map(other_build) {
        warn(&format!("{fact}; where its source has changed, the sum mixes unrelated counts"));
    }
    if let Some(example) = changed.first() {
        warn(&format!(
            "{path:?} is of a different build: the checksums of {} differ, such as that of {}; \
             of each, only the version with the higher counts is kept",
            counted(BTreeSet::from_iter(&changed).len() as u64, "function"),
            names::short(&String::from_utf8_lossy(example)),
        ));
    }
}
