//! What the loader tells the user when something is amiss.
//!
//! A message starts with LLVM's own line, where LLVM has one, since scripts look for those.
//! Place, cause and remedy follow as notes.

use std::io;
use std::path::Path;

use sprof_files::LineError;
use sprof_inlining::runaway;
use sprof_profile::Summary;
use sprof_report::Cause;

use crate::llvm::{Function, Module, Severity, mangling};

struct Message {
    file: Vec<u8>,
    line: u32,
    text: String,
}

/// Why the loader stops before it annotates anything.
pub struct Failure {
    severity: Severity,
    messages: Vec<Message>,
    /// What a report calls it, if it is down to the module rather than to the files.
    cause: Option<Cause>,
}

impl Failure {
    fn new(severity: Severity, file: &[u8], line: u32, text: String) -> Self {
        Self { severity, messages: vec![Message { file: file.to_vec(), line, text }], cause: None }
    }

    fn error(file: &Path, line: u32, text: String) -> Self {
        Self::new(Severity::Error, bytes(file), line, text)
    }

    pub fn cause(&self) -> Option<Cause> {
        self.cause
    }

    pub fn report(&self, module: Module) {
        for Message { file, line, text } in &self.messages {
            module.diagnose(self.severity, file, *line, text);
        }
    }
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// The system's own words, which is all that LLVM prints.
fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split_once(" (os error").map_or(&*text, |(words, _)| words).to_owned()
}

/// Only then is a clang flag the remedy.
fn comes_from_a_compiler(module: Module) -> bool {
    module.has_named_metadata("llvm.ident")
}

pub fn bad_option(text: String) -> Failure {
    Failure::error(Path::new(""), 0, text)
}

pub fn unwritable_report(folder: &Path, error: &io::Error) -> Failure {
    let text = format!(
        "cannot write the report: {}\nnote: -sprof-report takes a folder, which is created if need be",
        reason(error)
    );
    Failure::error(folder, 0, text)
}

pub fn unreadable_profile(path: &Path, error: &sprof_profile::Error) -> Failure {
    let messages = error.diagnostics().into_iter();
    let messages =
        messages.map(|d| Message { file: bytes(path).to_vec(), line: d.line, text: d.message });
    Failure { severity: Severity::Error, messages: messages.collect(), cause: None }
}

/// LLVM aborts when it looks up a threshold that the summary does not have.
pub fn check_summary(summary: &Summary, cutoff: i32, path: &Path) -> Result<(), Failure> {
    let largest = summary.entries.last().map_or(0, |entry| entry.cutoff);
    if summary.entries.is_sorted_by_key(|entry| entry.cutoff) && i64::from(cutoff) <= largest.into()
    {
        return Ok(());
    }
    let text = format!(
        "the profile summary has no entry for the cutoff {cutoff}\n\
         note: -profile-summary-cutoff-hot and -cold go up to 999999; if they are within that, \
         the file is damaged and must be made again"
    );
    Err(Failure::error(path, 0, text))
}

pub fn unreadable_remapping(path: &Path, error: &io::Error) -> Failure {
    Failure::error(path, 0, format!("Could not create remapper: {}", reason(error)))
}

pub fn bad_remapping(path: &Path, error: &LineError) -> Failure {
    Failure::error(path, error.line, format!("{}\nnote: {}", error.message, error.remedy))
}

pub fn unreadable_replay(path: &Path, error: &io::Error) -> Failure {
    let (reason, path) = (reason(error), path.display());
    let text = format!(
        "Could not open remarks file: {reason}\nnote: -sample-profile-inline-replay names {path}"
    );
    Failure::error(Path::new(""), 0, text)
}

pub fn bad_replay(path: &Path, error: &LineError) -> Failure {
    let LineError { line, message, remedy } = error;
    Failure::error(
        Path::new(""),
        0,
        format!("{message}\nnote: {}:{line}: {remedy}", path.display()),
    )
}

pub fn missing_probes(module: Module) -> Failure {
    let mut text = "Pseudo-probe-based profile requires SampleProfileProbePass".to_owned();
    if comes_from_a_compiler(module) {
        text += "\nnote: the profile is not used; compile with -fpseudo-probe-for-profiling";
    }
    Failure {
        cause: Some(Cause::NoProbes),
        ..Failure::new(Severity::Warning, module.identifier(), 0, text)
    }
}

pub fn mostly_stale(module: Module, mismatched: u64, hot: u64) -> Failure {
    let text = format!(
        "The input profile significantly mismatches current source code. Please recollect \
         profile to avoid performance regression.\n\
         note: {mismatched} of the module's {hot} hot functions have changed shape since they \
         were profiled; -precent-mismatch-for-staleness-error=101 uses the profile regardless"
    );
    Failure {
        cause: Some(Cause::ChecksumChanged),
        ..Failure::new(Severity::Error, module.identifier(), 0, text)
    }
}

pub const FUTILE_REMAPPING: &str = "Profile data remapping cannot be applied to profile data using \
                                    MD5 names (original mangled names are not available).";

pub fn warn_about_profile(module: Module, path: &Path, text: &str) {
    module.diagnose(Severity::Warning, bytes(path), 0, text);
}

pub fn warn_missing_debug_info(function: Function) {
    let module = Module::of(function);
    let name = function.name();
    let mut text =
        [b"No debug information found in function ", name, b": Function profile not used"].concat();
    // In a module that has debug information, this function has opted out of it.
    if comes_from_a_compiler(module) && !module.has_named_metadata("llvm.dbg.cu") {
        let name = mangling::demangle(name);
        let note =
            format!("\nnote: to use the counts of '{name}', compile with -gline-tables-only or -g");
        text.extend(note.into_bytes());
    }
    module.diagnose(Severity::Warning, b"", 0, text);
}

pub fn warn_inlining_limit(function: Function) {
    let module = Module::of(function);
    let text = format!(
        "stopped inlining into '{}' after {} calls\nnote: the profile or the replay file asks \
         for more than can be compiled; the remaining calls stay as they are",
        mangling::demangle(function.name()),
        runaway::MAX_INLININGS
    );
    module.diagnose(Severity::Warning, module.identifier(), 0, text);
}

pub fn warn_low_coverage(function: Function, unit: &str, used: u64, all: u64, percent: u32) {
    let (file, line) = function.subprogram().map_or((&b""[..], 0), |s| (s.file(), s.line()));
    let text = format!("{used} of {all} available profile {unit} ({percent}%) were applied");
    Module::of(function).diagnose(Severity::Warning, file, line, text);
}
