//! Finds the plugin that belongs to this program and fits a compiler's LLVM.
//!
//! `libsprof.so` is for one version of LLVM. Those for other versions lie beside it.

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::{Context, bail, ensure};
use nix::fcntl::{Flock, FlockArg};
use object::{Object, ObjectSection, ReadCache};
use serde::{Deserialize, Serialize};
use sprof_hosts::Llvm;
use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64;

use crate::{cache, child};

const FILE_NAME: &str = "libsprof.so";
const NAME_IT: &str = "name it with --plugin or SPROF_PLUGIN";

/// The plugin that the user named, or else the one that was installed with this program.
#[derive(Clone, Serialize, Deserialize)]
pub struct Choice {
    plugin: Option<PathBuf>,
}

impl Choice {
    pub fn new(named: Option<&Path>) -> Self {
        // A build's compilers run in other folders.
        Self { plugin: named.map(|path| path::absolute(path).unwrap_or_else(|_| path.to_owned())) }
    }

    /// Without a version, gives the plugin as it was named or installed.
    pub fn find(&self, llvm: Option<Llvm>) -> anyhow::Result<PathBuf> {
        let plugin = match &self.plugin {
            Some(path) if path.is_file() => path.clone(),
            Some(path) => bail!("there is no plugin at {}", path.display()),
            None => own(llvm)?,
        };
        match llvm {
            Some(llvm) => fitting(&plugin, llvm),
            None => Ok(plugin),
        }
    }

    /// The same for a version that may be the wrong one. It does not overrule the user's choice,
    /// and need not have a plugin.
    pub fn find_by_guess(&self, llvm: Option<Llvm>) -> anyhow::Result<PathBuf> {
        let guess = llvm.filter(|_| self.plugin.is_none());
        guess.and_then(|llvm| self.find(Some(llvm)).ok()).map_or_else(|| self.find(None), Ok)
    }
}

fn own(llvm: Option<Llvm>) -> anyhow::Result<PathBuf> {
    if let Some(plugin) = installed() {
        return Ok(plugin);
    }
    let program = env::current_exe().context("cannot tell where sprofile is")?;
    let prefix = program.ancestors().nth(2);
    let is_from_cargo = prefix.is_some_and(|prefix| prefix.join(".crates.toml").is_file());
    let llvm = llvm.unwrap_or_else(likely_version);
    // `cargo binstall` brings only programs, so the sprofile that it gets carries the plugins.
    if let Some(plugin) = section(&program, &llvm.plugin_name()) {
        return cached(&program, llvm, |_| Ok(plugin))
            .with_context(|| format!("cannot unpack the plugin; to use another, {NAME_IT}"));
    }
    ensure!(
        is_from_cargo,
        "there is no {FILE_NAME} beside {} or in ../lib: install sprof anew, or {NAME_IT}",
        program.display()
    );
    cached(&program, llvm, |scratch| build_from_source(llvm, scratch))
        .with_context(|| format!("cannot build the plugin; to use another, {NAME_IT}"))
}

fn installed() -> Option<PathBuf> {
    let program = env::current_exe().ok()?;
    let in_prefix = program.ancestors().nth(2).map(|prefix| prefix.join("lib").join(FILE_NAME));
    [program.with_file_name(FILE_NAME)].into_iter().chain(in_prefix).find(|path| path.is_file())
}

/// `plugin` itself if it is for `llvm`, or else the one beside it that is.
fn fitting(plugin: &Path, llvm: Llvm) -> anyhow::Result<PathBuf> {
    // A file that tells no version is for the compiler to judge.
    let Some(own) = version_of(plugin).filter(|&own| own != llvm) else {
        return Ok(plugin.to_owned());
    };
    sibling(plugin, llvm).with_context(|| {
        let (plugin, remedy) = (plugin.display(), llvm.how_to_get_plugin());
        format!("there is no plugin for LLVM {llvm}, and {plugin} is for LLVM {own}\n{remedy}")
    })
}

/// The versions that `plugin` and those beside it serve, its own first.
fn versions(plugin: &Path) -> Vec<Llvm> {
    let own = version_of(plugin);
    let others = Llvm::supported().filter(|&it| Some(it) != own && sibling(plugin, it).is_some());
    own.into_iter().chain(others).collect()
}

/// The versions to look for where the user names no compiler, in that order.
pub fn preferred_versions() -> impl Iterator<Item = Llvm> {
    installed().map(|it| versions(&it)).unwrap_or_default().into_iter().chain(Llvm::preferred())
}

fn sibling(plugin: &Path, llvm: Llvm) -> Option<PathBuf> {
    Some(plugin.with_file_name(llvm.plugin_name())).filter(|path| path.is_file())
}

pub fn version_of(plugin: &Path) -> Option<Llvm> {
    Llvm::parse(str::from_utf8(&section(plugin, sprof_hosts::VERSION_SECTION)?).ok()?)
}

fn section(binary: &Path, name: &str) -> Option<Vec<u8>> {
    let contents = ReadCache::new(File::open(binary).ok()?);
    let file = object::File::parse(&contents).ok()?;
    Some(file.section_by_name(name)?.data().ok()?.to_vec())
}

/// The version to make a plugin for where no compiler is known.
fn likely_version() -> Llvm {
    let with = |tool| Llvm::preferred().find(|llvm| which::which(format!("{tool}-{llvm}")).is_ok());
    with("clang").or_else(|| with("llvm-config")).unwrap_or(Llvm::DEFAULT)
}

/// The plugin of `program` in the user's cache. On first use, `make` gives its content, and may
/// work in the folder that it gets.
fn cached(
    program: &Path,
    llvm: Llvm,
    make: impl FnOnce(&Path) -> anyhow::Result<Vec<u8>>,
) -> anyhow::Result<PathBuf> {
    let identity = xxh3_64(&fs::read(program)?);
    let folder = cache::folder(&Path::new("plugins").join(format!("{identity:016x}")))?;
    let plugin = folder.join(llvm.plugin_name());
    // The compiles of a parallel build may all come to want it at once.
    let _turn = Flock::lock(File::open(&folder)?, FlockArg::LockExclusive).map_err(|it| it.1)?;
    if !plugin.is_file() {
        let content = make(TempDir::new_in(&folder)?.path())?;
        sprof_files::write_atomically(&plugin, |out| out.write_all(&content))?;
    }
    Ok(plugin)
}

/// `cargo install` brings only programs, but it keeps their source.
fn build_from_source(llvm: Llvm, target: &Path) -> anyhow::Result<Vec<u8>> {
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../Cargo.toml");
    ensure!(
        manifest.is_file(),
        "its source is gone: run `cargo install --force` for sprofile again"
    );

    eprintln!("first use: building the plugin for LLVM {llvm}, which takes a few minutes");
    let mut cargo = Command::new("cargo");
    // The user's project may have a toolchain and flags of its own.
    cargo.current_dir(manifest.with_file_name("")).env_remove("CARGO_BUILD_TARGET");
    // So may the build of which this is a part, and its compiles must not be wrapped in turn.
    for variable in ["SPROF_SESSION", "CARGO_ENCODED_RUSTFLAGS"] {
        cargo.env_remove(variable);
    }
    cargo.args(["build", "--release", "--package=sprof", "--target-dir"]).arg(target);
    child::run(cargo.args(llvm.cargo_options()).stdout(io::stderr()))?;
    Ok(fs::read(target.join("release").join(FILE_NAME))?)
}
