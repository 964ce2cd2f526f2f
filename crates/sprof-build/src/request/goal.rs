//! A request, as plain data.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use sprof_hosts::Llvm;
use sprof_settings::Setting;
use sprof_stamp::Stamp;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::fit::{Discriminators, Fit, Kind, Names};
use super::spelling;
use super::tuning::Tuning;
use crate::plugin;

#[derive(Clone, Serialize, Deserialize)]
pub struct Plugin {
    pub(crate) path: String,
    hash: u64,
}

impl Plugin {
    pub fn at(path: &Path) -> anyhow::Result<Self> {
        Ok(Self { path: spelling::of_file(path)?, hash: hash(path)? })
    }

    /// The version of LLVM that it was built for.
    pub fn llvm(&self) -> Option<Llvm> {
        plugin::version_of(Path::new(&self.path))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Optimization {
    pub(crate) profile: String,
    hash: u64,
    tuning: Tuning,
    pub(crate) report: Option<String>,
}

impl Optimization {
    pub fn new(profile: &Path, tuning: Tuning) -> anyhow::Result<Self> {
        let hash = hash(profile)?;
        Ok(Self { profile: spelling::of_file(profile)?, hash, tuning, report: None })
    }
}

fn hash(path: &Path) -> anyhow::Result<u64> {
    let read = || {
        ensure!(fs::metadata(path)?.is_file(), "it is not a regular file");
        let mut hasher = Xxh3::new();
        io::copy(&mut File::open(path)?, &mut hasher)?;
        Ok(hasher.digest())
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub fit: Fit,
    /// `None` for the build to be profiled.
    pub(crate) optimization: Option<Optimization>,
    /// A build for profiling needs none, unless it is to have a stamp or probes from rustc.
    pub(crate) plugin: Option<Plugin>,
    /// What the objects are to say of themselves.
    stamp: Option<Stamp>,
    /// The spellings of one folder, each ending in a slash.
    pub(crate) source_root: Vec<String>,
}

impl Request {
    pub fn new(fit: Fit, optimization: Option<Optimization>) -> Self {
        Self { fit, optimization, plugin: None, stamp: None, source_root: Vec::new() }
    }

    /// For a build that sprof runs. Unique names are safe there, because the wrapper drops them for
    /// a source that cannot bear them.
    pub fn profiling(kind: Kind) -> Self {
        Self::new(Fit { kind, names: Names::Unique, ..Fit::default() }, None).stamped()
    }

    /// For a build that sprof runs. Refuses a profile of another `kind`.
    pub fn optimizing(profile: &Path, kind: Option<Kind>, tuning: Tuning) -> anyhow::Result<Self> {
        let optimization = Optimization::new(profile, tuning)?;
        let mut fit = Fit::of_profile(profile, kind)?;
        // With this setting, the plugin finds the samples of unique names by itself. The program
        // then keeps its own symbols, which do not depend on the folder that it is built in.
        if tuning.has(Setting::MatchSourcePaths) {
            fit.names = Names::Plain;
        }
        Ok(Self::new(fit, Some(optimization)).stamped())
    }

    pub fn stamped(self) -> Self {
        let stamp = match &self.optimization {
            None => Stamp::Profiling { probes: self.fit.kind == Kind::Probe },
            Some(Optimization { hash, tuning, .. }) => {
                Stamp::Optimized { mode: tuning.mode(), profile: *hash, settings: tuning.digest() }
            }
        };
        Self { stamp: Some(stamp), ..self }
    }

    pub fn with_plugin(self, plugin: Plugin) -> Self {
        Self { plugin: Some(plugin), ..self }
    }

    pub fn with_report(mut self, folder: Option<&Path>) -> anyhow::Result<Self> {
        if let Some(optimization) = &mut self.optimization {
            optimization.report = folder.map(spelling::of_file).transpose()?;
        }
        Ok(self)
    }

    pub fn with_source_root(self, folder: Option<&Path>) -> anyhow::Result<Self> {
        let source_root = folder.map(spelling::of_source_root).transpose()?.unwrap_or_default();
        Ok(Self { source_root, ..self })
    }

    /// Has the plugin leave source locations to the passes after it. The stamp stays the build's.
    pub(crate) fn keep_locations(&mut self) {
        if let Some(optimization) = &mut self.optimization {
            optimization.tuning = optimization.tuning.without(Setting::OmitLineTracking);
        }
    }

    /// The hash by which a stamp names a profile.
    pub fn hash_of_profile(profile: &Path) -> anyhow::Result<u64> {
        hash(profile)
    }

    pub fn stamp(&self) -> Option<Stamp> {
        self.stamp
    }

    pub fn optimizes(&self) -> bool {
        self.optimization.is_some()
    }

    /// Whether the build is to use ThinLTO although it does not ask for that. A build for profiling
    /// never is: its counts are as true without, and it links sooner.
    pub(crate) fn adds_lto(&self) -> bool {
        self.optimization.as_ref().is_some_and(|it| it.tuning.adds_lto)
    }

    pub fn profiles_with_probes(&self) -> bool {
        self.fit.kind == Kind::Probe && !self.optimizes()
    }

    /// Whether probes reach the assembler.
    pub(crate) fn emits_probes(&self) -> bool {
        let omits = |it: &Optimization| it.tuning.has(Setting::OmitProbeSections);
        self.fit.kind == Kind::Probe && !self.optimization.as_ref().is_some_and(omits)
    }

    pub fn profile(&self) -> Option<&Path> {
        self.optimization.as_ref().map(|it| Path::new(&it.profile))
    }

    /// A hash of the profile, the plugin and the stamp. ccache overlooks a changed plugin, sccache
    /// a changed profile, and Cargo both. All of them notice a changed flag.
    pub(crate) fn fingerprint(&self) -> u64 {
        let profile = self.optimization.as_ref().map(|it| it.hash);
        let essence = (profile, self.plugin.as_ref().map(|it| it.hash), self.stamp);
        xxh3_64(&serde_json::to_vec(&essence).expect("it is plain data"))
    }

    /// The options that are LLVM's own.
    pub(super) fn llvm_options(&self) -> &'static [&'static str] {
        match self.fit.discriminators {
            Discriminators::Base => &[],
            Discriminators::FlowSensitive => &["-enable-fs-discriminator"],
            Discriminators::UndeclaredFlowSensitive => {
                &["-enable-fs-discriminator", "-profile-isfs"]
            }
        }
    }

    /// LLVM's option for the step of a ThinLTO link that chooses imports, before any plugin has run.
    /// The limit on their size then falls along hot calls too, as fast as it does without a profile.
    pub(super) fn import_option(&self) -> Option<&'static str> {
        let trims = |it: &Optimization| it.tuning.has(Setting::TrimImports);
        self.optimization.as_ref().is_some_and(trims).then_some("-import-hot-evolution-factor=0.7")
    }

    /// The name, after `-sprof-`, and the value of each option of the loader.
    pub(super) fn loader_options(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.optimization.iter().flat_map(|Optimization { tuning, report, .. }| {
            tuning.plugin_options().chain(report.clone().map(|folder| ("report", folder)))
        })
    }

    /// The same for a compile, which also leaves the stamp.
    pub(super) fn compile_options(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.loader_options().chain(self.stamp.map(|stamp| ("stamp", stamp.to_string())))
    }
}
