//! Builds a Cargo workspace in `target/sprof`, where each kind of build has a folder.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use cargo_metadata::{Artifact, MetadataCommand, Package};
use sprof_build::intercept::{Entry, Session};
use sprof_build::project::{self, Built, Order, Place, Project};
use sprof_build::request::Request;
use sprof_build::shell;
use sprof_build::toolchain::{self, RustcVersion};
use sprof_hosts::Llvm;

use super::artifacts::Artifacts;
use super::selection::{self, Location, Selection};
use crate::options::PluginOption;
use crate::pipeline::single;
use crate::terminal;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Build,
    Run,
    Test,
    Bench,
}

impl Action {
    fn name(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Run => "run",
            Self::Test => "test",
            Self::Bench => "bench",
        }
    }

    /// The words that have Cargo do only the building for it.
    fn preparation(self) -> &'static [&'static str] {
        match self {
            Self::Build | Self::Run => &["build"],
            Self::Test => &["test", "--no-run"],
            Self::Bench => &["bench", "--no-run"],
        }
    }
}

fn cargo() -> OsString {
    env::var_os("CARGO").unwrap_or_else(|| "cargo".into())
}

pub struct Workspace {
    /// That of the rustc which Cargo is likely to run.
    pub llvm: Option<Llvm>,
    /// `target/sprof`.
    pub folder: PathBuf,
    /// What comes between the folder of a kind of build and Cargo's own, unless a target does.
    host: Option<String>,
    packages: Vec<Package>,
    /// Cargo is set to keep its intermediate files elsewhere.
    has_build_folder: bool,
}

impl Workspace {
    pub fn find(location: &Location, target: Option<&str>) -> anyhow::Result<Self> {
        let mut command = MetadataCommand::new();
        command.cargo_path(cargo()).no_deps().other_options(location.options());
        let metadata = command.exec().context("cannot read the workspace")?;
        let own = location.target_dir.as_deref().map(path::absolute).transpose()?;
        let rustc = || Command::new(toolchain::default_rustc());
        Ok(Self {
            llvm: RustcVersion::identify(rustc()).ok().map(|rustc| rustc.llvm),
            folder: own.unwrap_or_else(|| metadata.target_directory.clone().into()).join("sprof"),
            host: target.is_none().then(|| RustcVersion::host_of(rustc()).ok()).flatten(),
            has_build_folder: metadata
                .build_directory
                .is_some_and(|it| it != metadata.target_directory),
            packages: metadata.packages,
        })
    }

    /// Those of the last optimized build.
    pub fn reports(&self) -> PathBuf {
        self.folder.join("reports")
    }

    pub fn is_default_run(&self, program: &Artifact) -> bool {
        let own = self.packages.iter().find(|package| package.id == program.package_id);
        own.is_some_and(|package| package.default_run.as_ref() == Some(&program.target.name))
    }

    /// The folder for builds with the flags of `request`, or with none.
    pub fn open(&self, request: Option<&Request>, plugin: &PluginOption) -> anyhow::Result<Folder> {
        let name =
            request.map_or("plain", |it| if it.optimizes() { "optimized" } else { "profiling" });
        let place = Place::private(&self.folder.join(name))?;
        let options = project::Options {
            plugins: plugin.choice(),
            entry: Entry::Preload,
            replaces_gcc: false,
            prebuilt: Vec::new(),
            clean: None,
        };
        Ok(Folder {
            target: place.root.join(self.host.as_deref().unwrap_or_default()),
            has_build_folder: self.has_build_folder,
            reports: self.reports(),
            project: Project::open(place, options, terminal::notify)?,
        })
    }
}

/// The folder of one kind of build.
pub struct Folder {
    pub project: Project,
    /// Cargo's target directory.
    target: PathBuf,
    has_build_folder: bool,
    reports: PathBuf,
}

impl Folder {
    /// Builds what the `action` needs. `options` are as `cargo sprof build` takes them.
    pub fn build(
        &mut self,
        action: Action,
        selection: &Selection,
        options: &[String],
        request: Option<&Request>,
    ) -> anyhow::Result<(Built, Artifacts)> {
        let mut words = self.words(action.preparation(), options);
        let name = words.join(" ".as_ref());
        words.extend(selection.options_for_messages().into_iter().map(OsString::from));
        let mut artifacts = Artifacts::default();
        let mut run = |session: &Session| {
            // Cargo passes through the wrapper only if another program starts it.
            let mut command = shell::command(shell::script(&words));
            session.admit(&mut command);
            Artifacts::of(&mut command, selection.wants_json()).map(|found| artifacts = found)
        };
        let built = self.project.build(Order {
            name: &name,
            run: &mut run,
            request,
            needs_reports: true,
            is_tentative: false,
            follows_snapshot: false,
        })?;
        if let Some(kept) = &built.reports {
            single::publish_reports(kept, &self.reports)?;
        }
        Ok((built, artifacts))
    }

    /// The folders are given as options, since a build script's own Cargo would inherit variables.
    fn words(&self, start: &[&str], options: &[String]) -> Vec<OsString> {
        let mut words = vec![cargo()];
        words.extend(start.iter().map(OsString::from));
        words.extend(selection::for_cargo(options).into_iter().map(OsString::from));
        words.extend(["--target-dir".into(), self.target.clone().into()]);
        if self.has_build_folder {
            let folder = serde_json::Value::from(self.target.to_string_lossy());
            words.push(format!("--config=build.build-dir={folder}").into());
        }
        words
    }

    /// Takes the `action` without the wrapper, on what was just built.
    pub fn cargo_afterwards(
        &self,
        action: Action,
        selection: &Selection,
        options: &[String],
    ) -> Command {
        let words = self.words(&[action.name()], options);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).args(selection.is_quiet.then_some("--quiet"));
        self.project.vouch_for(&mut command);
        command
    }

    /// A shell command that takes the `action` on whichever build the shell is admitted to.
    pub fn script(action: Action, options: &[String], arguments: &[String]) -> String {
        let start = [cargo(), action.name().into(), "--quiet".into()];
        let rest = selection::for_cargo(options)
            .into_iter()
            .chain(["--".into()])
            .chain(arguments.to_vec());
        shell::command_line(start.into_iter().chain(rest.map(OsString::from)))
    }

    /// Has a Cargo that `command` starts use this build.
    pub fn admit(&self, command: &mut Command) {
        self.project.admit(command);
        command.env("CARGO_TARGET_DIR", &self.target);
        command.envs(self.has_build_folder.then_some(("CARGO_BUILD_BUILD_DIR", &self.target)));
    }

    pub fn root(&self) -> &Path {
        &self.project.place().root
    }
}
