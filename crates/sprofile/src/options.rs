//! The options that several commands share.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use clap::ValueHint;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use sprof_build::intercept::Entry;
use sprof_build::plugin::Choice;
use sprof_build::request::{Kind, Names, Plugin, Request, Tuning};
use sprof_build::{project, shell};
use sprof_hosts::Llvm;
use sprof_settings::Mode;

use crate::gate::Gate;
use crate::terminal;

/// The kind of profile that gives the fastest programs.
pub const FASTEST_KIND: Kind = Kind::Probe;

/// Takes the name, the help and the value of each choice.
fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, &'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    let names = choices.map(|(name, help, _)| PossibleValue::new(name).help(help));
    let value = move |name: String| choices.into_iter().find(|it| it.0 == name).map(|it| it.2);
    PossibleValuesParser::new(names).try_map(move |name| value(name).ok_or("unknown value"))
}

pub fn kind() -> impl TypedValueParser<Value = Kind> {
    let probes = "Pseudo probes, which bear edits better. Context-sensitive profiles use them too";
    one_of([("line", "Source lines", Kind::Line), ("probe", probes, Kind::Probe)])
}

pub fn names() -> impl TypedValueParser<Value = Names> {
    let plain = "As in the source. Static functions of one name share their counts";
    let unique = "With a hash of the source path. clang then refuses an alias of a static function";
    one_of([("plain", plain, Names::Plain), ("unique", unique, Names::Unique)])
}

fn mode() -> impl TypedValueParser<Value = Mode> {
    one_of(Mode::ALL.map(|mode| (mode.name(), mode.summary(), mode)))
}

fn entry() -> impl TypedValueParser<Value = Entry> {
    one_of([
        ("preload", "A library in LD_PRELOAD finds them by any name or path", Entry::Preload),
        ("path", "Scripts take their place on the PATH, and in CC and CXX", Entry::Path),
    ])
}

#[derive(clap::Args)]
pub struct PluginOption {
    /// The plugin [default: the libsprof.so that was installed or built with this program]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, env = "SPROF_PLUGIN")]
    plugin: Option<PathBuf>,
}

impl PluginOption {
    pub fn choice(&self) -> Choice {
        Choice::new(self.plugin.as_deref())
    }

    /// The one for the compiler that the build is likely to use. Each that it does use gets its own.
    pub fn likely(&self, llvm: Option<Llvm>) -> anyhow::Result<Plugin> {
        Plugin::at(&self.choice().find(llvm)?)
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct TuningOptions {
    /// How far to depart from the results of LLVM's own pass [default: improved]
    #[arg(long, value_parser = mode())]
    mode: Option<Mode>,

    /// Turn single settings on or off
    #[arg(long, value_name = "[no-]NAME,...")]
    improvements: Option<String>,
}

impl TuningOptions {
    pub fn tuning(&self, has_profile: bool) -> anyhow::Result<Tuning> {
        let is_given = self.mode.is_some() || self.improvements.is_some();
        ensure!(has_profile || !is_given, "--mode and --improvements need --profile");
        let list = self.improvements.as_deref().unwrap_or_default();
        let tuning = self.mode.map_or_else(Tuning::default, Tuning::of);
        tuning.adjusted(list).map_err(|error| anyhow!("--improvements {error}"))
    }

    /// The same options, as a later command needs them.
    pub fn words(&self) -> Vec<String> {
        let mode = self.mode.map(|mode| format!("--mode={mode}"));
        mode.into_iter()
            .chain(self.improvements.iter().map(|it| format!("--improvements={it}")))
            .collect()
    }
}

/// For a build that sprof runs, and to whose flags it can therefore add.
#[derive(clap::Args)]
#[group(skip)]
pub struct BuildTuning {
    #[command(flatten)]
    plugin: TuningOptions,

    /// Turn on ThinLTO in the optimized build, where the project has no LTO of its own
    #[arg(long)]
    lto: bool,
}

impl BuildTuning {
    pub fn tuning(&self, has_profile: bool) -> anyhow::Result<Tuning> {
        ensure!(has_profile || !self.lto, "--lto needs --profile");
        let mut tuning = self.plugin.tuning(has_profile)?;
        tuning.adds_lto = self.lto;
        Ok(tuning)
    }

    /// The same options, as a later command needs them.
    pub fn words(&self) -> Vec<String> {
        self.plugin.words().into_iter().chain(self.lto.then(|| "--lto".to_owned())).collect()
    }
}

/// What a single build is for.
#[derive(clap::Args)]
pub struct Goal {
    /// Optimize with this profile. Without it, the build is one to be profiled
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub profile: Option<PathBuf>,

    /// What ties counts to code [default: the profile's kind, or else probe]
    #[arg(long, value_parser = kind())]
    kind: Option<Kind>,

    #[command(flatten)]
    tuning: BuildTuning,

    /// Write reports into this folder, for `sprofile report`
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub report: Option<PathBuf>,

    #[command(flatten)]
    pub gate: Gate,

    #[command(flatten)]
    pub plugin: PluginOption,
}

impl Goal {
    pub fn request(&self, llvm: Option<Llvm>) -> anyhow::Result<Request> {
        let tuning = self.tuning.tuning(self.profile.is_some())?;
        let request = match &self.profile {
            Some(profile) => Request::optimizing(profile, self.kind, tuning)?,
            None => Request::profiling(self.kind.unwrap_or(FASTEST_KIND)),
        };
        ensure!(
            request.optimizes() || !self.needs_reports(),
            "--report, --fail-under and --fail-under-time need --profile"
        );
        Ok(request.with_plugin(self.plugin.likely(llvm)?))
    }

    pub fn needs_reports(&self) -> bool {
        self.report.is_some() || self.gate.is_set()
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

/// For a build by the project's own command.
#[derive(clap::Args)]
#[group(skip)]
pub struct ProjectOptions {
    /// A shell command that removes the build's files, for a build that hides its steps. It runs
    /// before each build that is for another purpose than the last
    #[arg(long, value_name = "CMD", value_hint = ValueHint::CommandString, value_parser = terminal::parse_script)]
    clean: Option<String>,

    /// A library or a program, or a folder of them, that may be used although this build does not
    /// compile it
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    prebuilt: Vec<PathBuf>,

    /// Run clang wherever the build runs the host's gcc or g++
    #[arg(long)]
    replace_gcc: bool,

    /// How the build's compilers are found [default: preload]
    #[arg(long, value_name = "WAY", value_parser = entry())]
    wrap_by: Option<Entry>,
}

impl ProjectOptions {
    pub fn with(&self, plugin: &PluginOption) -> project::Options {
        project::Options {
            plugins: plugin.choice(),
            entry: self.wrap_by.unwrap_or_default(),
            replaces_gcc: self.replace_gcc,
            prebuilt: self.prebuilt.clone(),
            clean: self.clean.clone(),
        }
    }

    /// The same options, as a later command needs them.
    pub fn command_line(&self) -> String {
        let clean = self.clean.iter().flat_map(|it| ["--clean", it]).map(Path::new);
        let prebuilt = self.prebuilt.iter().flat_map(|it| [Path::new("--prebuilt"), it]);
        let entry = (self.wrap_by == Some(Entry::Path)).then_some(Path::new("--wrap-by=path"));
        let gcc = self.replace_gcc.then_some(Path::new("--replace-gcc"));
        shell::command_line(clean.chain(prebuilt).chain(entry).chain(gcc))
    }
}
