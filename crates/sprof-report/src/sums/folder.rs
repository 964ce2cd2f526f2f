//! Finds and parses report files, and keeps those of different profiles apart.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::format::{FORMAT, Report, VERSION};
use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::Deserialize;

use super::build::Build;
use crate::figures::counted;

const LARGEST_FILE: u64 = 2 << 30;

/// Files are parsed in parallel but joined in the order of their names, this many at a time.
const BATCH: usize = 64;

const HOW_TO_REPORT: &str = "compile with the plugin, a profile and -sprof-report=DIR \
                             (in clang, -mllvm -sprof-report=DIR)";

/// Returns the joined reports of one profile, and warnings about what else was there. `progress` is
/// told how many files have been read, and of how many.
pub fn read(
    paths: &[PathBuf],
    fingerprint: Option<&str>,
    progress: impl Fn(usize, usize),
) -> Result<(Build, Vec<String>)> {
    let mut files = Vec::new();
    for path in paths {
        list(path, &mut files)?;
    }
    files.sort();
    files.dedup();

    let mut builds = BTreeMap::new();
    let mut foreign = Vec::new();
    for (number, batch) in files.chunks(BATCH).enumerate() {
        progress(number * BATCH, files.len());
        let parsed: Vec<_> = batch.par_iter().map(|path| read_file(path)).collect();
        for (path, parsed) in batch.iter().zip(parsed) {
            match parsed.with_context(|| path.display().to_string())? {
                Some((report, written)) => builds
                    .entry(report.profile.fingerprint.clone())
                    .or_insert_with(|| Build::new(report.profile.clone()))
                    .add(report, written),
                None => foreign.push(path.as_path()),
            }
        }
    }

    let mut warnings = Vec::from_iter(describe_foreign(&foreign));
    if builds.is_empty() {
        let places: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        let instead = warnings.first().map(|warning| format!(" ({warning})")).unwrap_or_default();
        bail!("no reports in {}{instead}\nnote: {HOW_TO_REPORT}", places.join(", "));
    }
    let build = choose(builds.into_values().collect(), fingerprint, &mut warnings)?;
    warnings.extend(build.signs_of_leftovers());
    Ok((build, warnings))
}

/// Puts copies of the reports in `sources` in the place of those in `target`. Nothing else that
/// `target` holds is touched.
pub fn mirror(sources: &[PathBuf], target: &Path) -> Result<()> {
    let (mut new, mut old) = (Vec::new(), Vec::new());
    fs::create_dir_all(target)?;
    sources.iter().try_for_each(|source| list(source, &mut new))?;
    list(target, &mut old)?;
    let opening = format!(r#"{{"format":"{FORMAT}""#);
    for file in old {
        let mut start = vec![0; opening.len()];
        if File::open(&file)?.read_exact(&mut start).is_ok() && start == opening.as_bytes() {
            fs::remove_file(file)?;
        }
    }
    for file in new {
        let copy = target.join(file.file_name().unwrap_or_default());
        sprof_files::write_atomically(&copy, |out| {
            io::copy(&mut File::open(&file)?, out).map(drop)
        })?;
    }
    Ok(())
}

fn list(path: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let failure = || format!("cannot read {}", path.display());
    let entries = match fs::read_dir(path) {
        Err(error) if error.kind() == ErrorKind::NotADirectory => {
            files.push(path.to_owned());
            return Ok(());
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("{} does not exist\nnote: {HOW_TO_REPORT}", path.display())
        }
        entries => entries.with_context(failure)?,
    };
    for entry in entries {
        let entry = entry.with_context(failure)?;
        // The plugin writes under a name with a leading dot, and then renames the file.
        let is_temporary = entry.file_name().as_encoded_bytes().starts_with(b".");
        let file = entry.path();
        if !is_temporary && file.extension().is_some_and(|it| it == "json") && file.is_file() {
            files.push(file);
        }
    }
    Ok(())
}

fn read_file(path: &Path) -> Result<Option<(Report, SystemTime)>> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    ensure!(metadata.len() <= LARGEST_FILE, "a report cannot be larger than 2 GiB");
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(LARGEST_FILE).read_to_end(&mut bytes)?;
    let written = metadata.modified()?;
    Ok(parse(&bytes)?.map(|report| (report, written)))
}

/// What every version of a report has.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

/// Returns nothing for a file of some other kind.
fn parse(bytes: &[u8]) -> Result<Option<Report>> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let fault = match serde_json::from_slice::<Report>(bytes) {
        Ok(report) if report.format != FORMAT => return Ok(None),
        Ok(report) if (1..=VERSION).contains(&report.version) => return Ok(Some(report)),
        Ok(report) => format!("there is no version {}", report.version),
        Err(error) => error.to_string(),
    };
    match serde_json::from_slice(bytes) {
        Ok(Header { format, version }) if format == FORMAT && version > VERSION.into() => bail!(
            "this report has version {version}, but this sprofile reads only up to version \
             {VERSION}\nnote: use the sprofile that was built with the plugin"
        ),
        Ok(Header { format, .. }) if format != FORMAT => Ok(None),
        _ if claims_to_be_report(&String::from_utf8_lossy(bytes)) => {
            bail!("this report is damaged: {fault}\nnote: delete it and compile its module again")
        }
        _ => Ok(None),
    }
}

/// Works on broken JSON too. The name alone is not enough, since it suits a folder.
fn claims_to_be_report(text: &str) -> bool {
    let value = format!("\"{FORMAT}\"");
    text.split("\"format\"")
        .skip(1)
        .any(|rest| rest.trim_start_matches([' ', ':', '\t', '\r', '\n']).starts_with(&value))
}

fn describe_foreign(files: &[&Path]) -> Option<String> {
    let (first, others) = files.split_first()?;
    let first = first.display();
    Some(match others.len() as u64 {
        0 => format!("skipped {first}, which is not a report"),
        more => {
            format!("skipped {first} and {}, which are not reports", counted(more, "other file"))
        }
    })
}

/// Counts of different profiles cannot be added, so all but one are left out.
fn choose(
    mut builds: Vec<Build>,
    wanted: Option<&str>,
    warnings: &mut Vec<String>,
) -> Result<Build> {
    builds.sort_by_key(|build| build.last_written);
    let describe = |build: &Build| {
        let (reports, profile) = (counted(build.reports(), "report"), &build.profile);
        format!("{reports} of {} with the fingerprint {}", profile.path, profile.fingerprint)
    };
    let is_wanted = |build: &Build| wanted.is_none_or(|it| it == build.profile.fingerprint);
    let Some(index) = builds.iter().rposition(is_wanted) else {
        let found: String =
            builds.iter().map(|it| format!("\nnote: found {}", describe(it))).collect();
        bail!("no report has the fingerprint {}{found}", wanted.unwrap_or_default());
    };
    let chosen = builds.remove(index);
    if wanted.is_none() {
        warnings.extend(builds.iter().map(|other| {
            format!(
                "left out {}, since newer reports are of a different profile; empty the folder \
                 and rebuild everything, or choose with --fingerprint",
                describe(other)
            )
        }));
    }
    Ok(chosen)
}
