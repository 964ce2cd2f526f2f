//! `-sprof-report`: what became of each sample, and why.
//!
//! While the loader runs, the [`Journal`] notes which samples were used. Afterwards the
//! ledger goes through a fresh copy of the profile and gives each record its fate.

mod journal;
mod ledger;

use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use bstr::ByteSlice;
use sprof_policy::repair::{Repairs, Scope};
use sprof_profile::{Guid, ProfileFile};
use sprof_report::{Cause, Profile, Report};

pub use self::journal::{BodyId, Inlining, Journal, Use};
use super::diagnostics::{self, Failure};
use super::naming::Naming;
use super::repair;
use crate::llvm::{Function, Module, Phase};
use crate::settings::Inputs;

/// A finished run of the loader.
pub struct Run<'r, 'a> {
    pub module: Module<'a>,
    pub phase: Phase,
    pub file: &'a ProfileFile,
    pub naming: Naming<'a>,
    /// All that is known of how the source has changed, whether it was acted on or not.
    pub drift: &'r Repairs<'a>,
    pub journal: &'r Journal<'a>,
    /// Why the whole module went without annotation, if it did.
    pub obstacle: Option<Cause>,
    pub duration: Duration,
}

/// How much of a survey explains losses. After a link, code has lost its original shape.
pub fn survey_scope(phase: Phase) -> Scope {
    let is_fresh = !phase.is_post_link();
    Scope { copies: true, source_paths: is_fresh, renames: is_fresh, moves: is_fresh }
}

pub fn write(folder: &Path, inputs: &Inputs, run: &Run) -> Result<(), Failure> {
    let report = compile(inputs, run)
        .map_err(|error| diagnostics::unreadable_profile(&inputs.profile, &error))?;
    save(&report, folder, &file_name(run.module, run.phase))
        .map_err(|error| diagnostics::unwritable_report(folder, &error))
}

fn compile(inputs: &Inputs, run: &Run) -> Result<Report, sprof_profile::Error> {
    let traits = run.file.traits();
    Ok(Report {
        format: sprof_report::FORMAT.to_owned(),
        version: sprof_report::VERSION,
        module: run.module.identifier().to_str_lossy().into_owned(),
        phase: match run.phase {
            Phase::None => sprof_report::Phase::None,
            Phase::ThinPreLink => sprof_report::Phase::ThinltoPreLink,
            Phase::ThinPostLink => sprof_report::Phase::ThinltoPostLink,
            Phase::FullPreLink => sprof_report::Phase::LtoPreLink,
            Phase::FullPostLink => sprof_report::Phase::LtoPostLink,
        },
        mode: inputs.improvements.mode(),
        profile: Profile {
            path: absolute(&inputs.profile),
            fingerprint: format!("{:016x}", run.file.fingerprint()),
            probe_based: traits.probe_based,
            context_sensitive: traits.context_sensitive,
            samples: run.file.summary().total_count,
        },
        seconds: run.duration.as_secs_f64(),
        functions: ledger::functions(run)?,
    })
}

fn absolute(path: &Path) -> String {
    path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().into_owned()
}

/// The object file that the host was asked for by name. It tells apart the compiles of one source
/// under several sets of macros. LLVM does not pass it to plugins.
fn requested_object() -> Option<PathBuf> {
    let object = env::args_os().skip_while(|argument| argument != "-o").nth(1)?;
    env::args_os().any(|argument| argument == "-c").then(|| object.into())
}

/// Names the file after the source, so that a rebuild replaces it and nothing else does.
fn file_name(module: Module, phase: Phase) -> String {
    let source = repair::source_path(module);
    let mut identity = vec![env::current_dir().unwrap_or_default().join(&source)];
    match phase {
        // The identifier is that of an object file, which is often a temporary one.
        Phase::ThinPostLink => {}
        // All such modules have one name, so only their contents tell them apart.
        Phase::FullPostLink => {
            identity
                .extend(module.functions().filter_map(Function::subprogram).map(|it| it.path()));
            identity.sort();
            identity.dedup();
        }
        _ => {
            identity.push(PathBuf::from(module.identifier().to_str_lossy().as_ref()));
            identity.extend(requested_object());
        }
    }
    // A compile with LTO replaces one without, and the other way round.
    let link = phase.is_post_link().then_some(phase);
    let hash = Guid::of(format!("{identity:?}{link:?}").as_bytes()).0;
    let stem = source.file_name().unwrap_or_default().to_string_lossy();
    let stem: String =
        stem.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    format!("{stem}-{hash:016x}.json")
}

/// Readers see the old file or the new one, never a part of it.
fn save(report: &Report, folder: &Path, name: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let as_umask_allows = fs::Permissions::from_mode(0o666);
    let draft =
        tempfile::Builder::new().prefix(".").permissions(as_umask_allows).tempfile_in(folder)?;
    let mut writer = BufWriter::new(draft.as_file());
    serde_json::to_writer(&mut writer, report)?;
    writer.flush()?;
    drop(writer);
    draft.persist(folder.join(name))?;
    Ok(())
}
