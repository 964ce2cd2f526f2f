//! The report stage, `-sprof-report`: what became of each count, and why.
//!
//! While the loader runs, a journal notes which samples were used. Afterwards the ledger goes
//! through a fresh copy of the profile and gives each record its fate.

mod fates;
mod file_name;
mod ledger;
mod sources;

use std::fs;
use std::path::Path;
use std::time::Duration;

use bstr::ByteSlice;
use sprof_report::{Profile, Report};

pub use self::ledger::{Inlining, Run};
use self::ledger::{Ledger, absolute};
use super::diagnostics::{self, Failure};
use crate::llvm::{Module, Phase};
use crate::settings::Inputs;

pub fn write(
    folder: &Path,
    inputs: &Inputs,
    (module, phase): (Module, Phase),
    run: &Run,
    duration: Duration,
) -> Result<(), Failure> {
    let report = compile(inputs, (module, phase), run, duration)
        .map_err(|error| diagnostics::unreadable_profile(&inputs.profile, &error))?;
    let path = folder.join(file_name::of(module, phase));
    fs::create_dir_all(folder)
        .and_then(|()| {
            sprof_files::write_atomically(&path, |out| Ok(serde_json::to_writer(out, &report)?))
        })
        .map_err(|error| diagnostics::unwritable_report(folder, &error))
}

fn compile(
    inputs: &Inputs,
    (module, phase): (Module, Phase),
    run: &Run,
    duration: Duration,
) -> Result<Report, sprof_profile::Error> {
    let traits = run.file.traits();
    let ledger = Ledger::fill(run)?;
    Ok(Report {
        format: sprof_report::FORMAT.to_owned(),
        version: sprof_report::VERSION,
        module: module.identifier().to_str_lossy().into_owned(),
        phase: match phase {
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
        seconds: duration.as_secs_f64(),
        sources: if phase.is_post_link() { Vec::new() } else { ledger.sources() },
        functions: ledger.into_functions(),
    })
}
