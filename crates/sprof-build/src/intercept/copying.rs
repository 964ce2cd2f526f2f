//! `strip`, `cp` and `install`: the tools that a program passes through on its way to being shipped.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use sprof_stamp::{Contents, Stamp};

use super::journal::{Job, Treatment, Writer};
use super::tool::Call;
use crate::{child, toolchain};

/// Options of `strip` whose value is the next word.
const WITH_VALUE: [&str; 7] = ["-o", "-F", "-I", "-O", "-K", "-N", "-R"];

/// Notes where a copy of a stamped file may go.
pub fn observe(call: &Call, journal: &Writer) -> anyhow::Result<()> {
    let is_option = |word: &&OsString| word.as_bytes().starts_with(b"-");
    let files = Vec::from_iter(call.arguments.iter().filter(|it| !is_option(it)).map(Path::new));
    let stamped = Vec::from_iter(files.iter().filter(|file| has_stamp(file, |_| true)));
    // The target is the last of the files, or a folder among them. Only those places count later
    // at which a file has changed.
    let mut places = Vec::from_iter(files.last().map(|last| last.to_path_buf()));
    for folder in files.iter().filter(|it| it.is_dir() || !it.exists()) {
        places.extend(stamped.iter().filter_map(|file| Some(folder.join(file.file_name()?))));
    }
    if !stamped.is_empty() {
        journal.start(Job::new(call.program, Treatment::Copied, &places))?;
    }
    Ok(())
}

/// Spares the files that were built for profiling, whose symbols the recorder needs. Returns
/// nothing if there are none, and the command is to run as it is.
pub fn strip(call: &Call, journal: &Writer) -> anyhow::Result<Option<ExitCode>> {
    let is_profiling = call.plan.request.as_ref().is_some_and(|request| !request.optimizes());
    let Stripping { options, files, output } = Stripping::parse(call.arguments);
    let (spared, others): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|it| has_stamp(Path::new(it), Stamp::is_for_profiling));
    let keeps_debug = options.iter().any(|it| *it == "--only-keep-debug");
    if !is_profiling || spared.is_empty() || keeps_debug || !is_really_strip(call) {
        return Ok(None);
    }
    if let Some(output) = output {
        journal.start(Job::new(call.program, Treatment::Copied, std::slice::from_ref(&output)))?;
        if fs::canonicalize(&output).ok() != fs::canonicalize(spared[0]).ok() {
            sprof_files::ignore_absence(fs::remove_file(&output))?;
            fs::copy(spared[0], output)?;
        }
    } else if !others.is_empty() {
        return child::replace_with(call.command().args(options).args(others)).map(Some);
    }
    Ok(Some(ExitCode::SUCCESS))
}

fn has_stamp(file: &Path, is_wanted: impl Fn(Stamp) -> bool) -> bool {
    Contents::read(file).is_ok_and(|contents| contents.is_some_and(|it| it.has(is_wanted)))
}

/// Both binutils' and LLVM's say these words of themselves.
fn is_really_strip(call: &Call) -> bool {
    call.plan.remembered(call.path().as_ref(), || {
        let version = toolchain::output_of(call.bare_command().arg("--version"));
        version.is_ok_and(|text| text.contains("GNU strip"))
    })
}

#[derive(Default)]
struct Stripping<'a> {
    options: Vec<&'a OsStr>,
    files: Vec<&'a OsStr>,
    output: Option<PathBuf>,
}

impl<'a> Stripping<'a> {
    fn parse(arguments: &'a [OsString]) -> Self {
        let (mut stripping, mut words) = (Self::default(), arguments.iter().map(|it| &**it));
        while let Some(word) = words.next() {
            let value = WITH_VALUE.iter().any(|it| word == *it).then(|| words.next()).flatten();
            if let Some(joined) = word.as_bytes().strip_prefix(b"-o") {
                stripping.output = Some(value.unwrap_or(OsStr::from_bytes(joined)).into());
            } else if Path::new(word).is_file() {
                stripping.files.push(word);
            } else {
                stripping.options.extend([word].into_iter().chain(value));
            }
        }
        stripping
    }
}
