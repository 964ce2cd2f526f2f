//! Builds a Cargo workspace in `target/sprof`, where each kind of build has a folder.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, ensure};
use serde::Deserialize;
use sprof_hosts::Llvm;
use sprof_matching::rust_symbol::Mangling;

use super::mangling;
use super::place::{Place, Program, cargo};
use super::selection::Selection;
use super::wrapper::{self, Plan};
use crate::flags::request::{Request, Stamp};
use crate::pipeline::steps::{ignore_absence, remove_reports};
use crate::toolchain::{self, RustcOptions, RustcVersion};

/// In the optimized build's folder, a link to wherever its reports went.
const REPORTS_LINK: &str = "reports";

#[derive(Deserialize)]
struct Metadata {
    target_directory: PathBuf,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    manifest_path: PathBuf,
    default_run: Option<String>,
}

impl Metadata {
    fn read(manifest: Option<&Path>) -> anyhow::Result<Self> {
        let mut command = cargo("metadata");
        command.args(["--no-deps", "--format-version=1"]);
        command.args(manifest.into_iter().flat_map(|it| ["--manifest-path".as_ref(), it]));
        Ok(serde_json::from_str(&toolchain::output_of(&mut command)?)?)
    }
}

pub fn last_reports(manifest: Option<&Path>) -> anyhow::Result<PathBuf> {
    Ok(Metadata::read(manifest)?.target_directory.join("sprof/optimized").join(REPORTS_LINK))
}

pub struct Workspace {
    /// That of its rustc.
    pub llvm: Llvm,
    folder: PathBuf,
    packages: Vec<Package>,
    /// Cargo tells the crates of the program from those of build scripts only if a target is named.
    target: String,
    spelling: RustcOptions,
    mangling: Mangling,
    users_wrapper: Option<PathBuf>,
    rustc: OsString,
}

impl Workspace {
    pub fn find(selection: &Selection) -> anyhow::Result<Self> {
        let Metadata { target_directory, packages } =
            Metadata::read(selection.manifest_path.as_deref())?;
        let config = cargo_config2::Config::load().context("cannot read Cargo's configuration")?;
        let rustc =
            config.build.rustc.clone().map_or_else(toolchain::default_rustc, OsString::from);
        let RustcVersion { host, llvm, .. } = RustcVersion::identify(Command::new(&rustc))?;
        let mut targets = config.build_target_for_cli(&selection.target)?;
        ensure!(
            targets.len() <= 1,
            "Cargo is set to build several targets: choose one with --target"
        );
        let folder = target_directory.join("sprof");
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(Self {
            llvm,
            folder,
            packages,
            target: targets.pop().unwrap_or(host),
            spelling: RustcOptions::ask(Command::new(&rustc))?,
            mangling: mangling::of_compiler(&rustc)?,
            users_wrapper: config.build.rustc_wrapper.filter(|it| !it.ends_with(wrapper::NAME)),
            rustc,
        })
    }

    /// The folder of the standard library, for a program that links it dynamically.
    pub fn standard_library(&self) -> anyhow::Result<PathBuf> {
        let mut command = Command::new(&self.rustc);
        command.args(["--print=target-libdir", "--target", &self.target]);
        Ok(toolchain::output_of(&mut command)?.trim_end().into())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn is_default_run(&self, program: &Program) -> bool {
        let own = self.packages.iter().find(|it| it.manifest_path == program.manifest_path);
        own.is_some_and(|package| package.default_run.as_ref() == Some(&program.target.name))
    }

    /// Readies the folder for a build with the flags of `request`, or with none.
    pub fn prepare(&self, request: Option<&Request>) -> anyhow::Result<Place> {
        let name =
            request.map_or("plain", |it| if it.optimizes() { "optimized" } else { "profiling" });
        let folder = self.folder.join(name);
        let mut variables = vec![
            ("CARGO_TARGET_DIR", folder.clone().into()),
            ("CARGO_BUILD_BUILD_DIR", folder.clone().into()),
            ("CARGO_BUILD_TARGET", self.target.clone().into()),
        ];
        if let Some(request) = request {
            let wrapper = self.install_wrapper(&folder, request);
            variables.push(("RUSTC_WRAPPER", wrapper?.into()));
            self.discard_other_flags(&folder, request)
                .with_context(|| format!("cannot clear {}", folder.display()))?;
        }
        Ok(Place { folder, variables })
    }

    fn install_wrapper(&self, folder: &Path, request: &Request) -> anyhow::Result<PathBuf> {
        let (request, plugin_folder) = request.clone().with_plugin_for_rustc();
        let of_profile = request.profile().map(mangling::of_profile).transpose()?.flatten();
        let plan = Plan {
            flags: request.rustc_flags(&self.spelling)?,
            mangling_flags: mangling::flags(of_profile.unwrap_or(self.mangling)),
            optimizes: request.optimizes(),
            kind: request.kind(),
            plugin_folder,
            inner: self.users_wrapper.clone(),
        };
        let link = folder.join(wrapper::NAME);
        let write = |out: &mut dyn std::io::Write| Ok(serde_json::to_writer(out, &plan)?);
        fs::create_dir_all(folder)
            .and_then(|()| sprof_files::write_atomically(&folder.join(wrapper::PLAN_FILE), write))
            .and_then(|()| relink(&link, &env::current_exe()?))
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        Ok(link)
    }

    /// Cargo does not know the wrapper's flags, so it would keep what was compiled with others.
    /// Build scripts and procedural macros lie outside the target's folder, and stay.
    fn discard_other_flags(&self, folder: &Path, request: &Request) -> anyhow::Result<()> {
        let (file, stamp) = (folder.join("stamp"), Stamp::of(Some(request)).to_string());
        let has_reports = |it: &Path| fs::read_dir(it).is_ok_and(|mut it| it.next().is_some());
        if fs::read_to_string(&file).is_ok_and(|old| old == stamp)
            && request.report().is_none_or(has_reports)
        {
            return Ok(());
        }
        let target = Path::new(&self.target).file_name().unwrap_or_default().to_string_lossy();
        ignore_absence(fs::remove_dir_all(folder.join(target.trim_end_matches(".json"))))?;
        if let Some(reports) = request.report() {
            remove_reports(reports)?;
            relink(&folder.join(REPORTS_LINK), reports)?;
        }
        Ok(fs::write(file, stamp)?)
    }
}

fn relink(link: &Path, target: &Path) -> std::io::Result<()> {
    ignore_absence(fs::remove_file(link))?;
    symlink(target, link)
}
