//! What the commands that run a build ask of it: to be profiled, or to use a profile.

use std::fmt;
use std::path::{Path, PathBuf};

use clap::ValueHint;
use sprof_hosts::Llvm;
use sprof_settings::Setting;

use super::fit::{Fit, Kind, Names};
use super::request::{Optimization, Request};
use super::tuning::{self, Tuning};
use crate::plugin;

/// The kind of profile that gives the fastest programs.
pub const FASTEST_KIND: Kind = Kind::Probe;

#[derive(clap::Args)]
pub struct Goal {
    /// Optimize with this profile. Without it, the build is one to be profiled
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub profile: Option<PathBuf>,

    #[command(flatten)]
    tuning: tuning::Options,

    /// Write reports into this folder, for `sprofile report`
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, requires = "profile")]
    pub report: Option<PathBuf>,

    #[command(flatten)]
    pub plugin: plugin::Choice,
}

impl Goal {
    pub fn request(&self, kind: Option<Kind>, llvm: Option<Llvm>) -> anyhow::Result<Request> {
        let Some(profile) = &self.profile else {
            return Ok(profiling(kind.unwrap_or(FASTEST_KIND)));
        };
        let (tuning, plugin) = (self.tuning.tuning()?, self.plugin.find(llvm)?);
        optimizing(profile, kind, &plugin, tuning, self.report.as_deref())
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.profile {
            Some(profile) => write!(f, "with {}", profile.display()),
            None => f.write_str("for profiling"),
        }
    }
}

/// Unique names are safe here, because the wrapper drops them for a source that cannot bear them.
pub fn profiling(kind: Kind) -> Request {
    Request::new(Fit { kind, names: Names::Unique, ..Fit::default() }, None)
}

pub fn optimizing(
    profile: &Path,
    kind: Option<Kind>,
    plugin: &Path,
    tuning: Tuning,
    report: Option<&Path>,
) -> anyhow::Result<Request> {
    let optimization = Optimization::new(profile, plugin, tuning)?.with_report(report)?;
    let request = Request::new(Fit::of_profile(profile, kind)?, Some(optimization));
    // With this setting, the plugin finds the samples of unique names by itself. The program then
    // keeps its own symbols, which do not depend on the folder that it is built in.
    Ok(if tuning.has(Setting::MatchSourcePaths) {
        request.with_names(Names::Plain)
    } else {
        request
    })
}
