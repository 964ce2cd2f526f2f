//! Finds the plugin that belongs to this program.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::{Context, bail, ensure};
use clap::ValueHint;
use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64;

use crate::terminal::{self, BOLD};
use crate::{cache, child};

const FILE_NAME: &str = "libsprof.so";
const NAME_IT: &str = "name it with --plugin or SPROF_PLUGIN";

#[derive(clap::Args)]
pub struct Choice {
    /// The plugin [default: the libsprof.so that was installed or built with this program]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, env = "SPROF_PLUGIN")]
    plugin: Option<PathBuf>,
}

impl Choice {
    pub fn find(&self) -> anyhow::Result<PathBuf> {
        if let Some(path) = &self.plugin {
            ensure!(path.is_file(), "there is no plugin at {}", path.display());
            return Ok(path.clone());
        }
        let program = env::current_exe().context("cannot tell where sprofile is")?;
        let built = program.with_file_name(FILE_NAME);
        let prefix = program.ancestors().nth(2);
        let installed = prefix.map(|prefix| prefix.join("lib").join(FILE_NAME));
        let found = [built].into_iter().chain(installed).find(|path| path.is_file());
        let is_from_cargo = prefix.is_some_and(|prefix| prefix.join(".crates.toml").is_file());
        match found {
            Some(plugin) => Ok(plugin),
            None if is_from_cargo => built_on_first_use(&program)
                .with_context(|| format!("cannot build the plugin; to use another, {NAME_IT}")),
            None => bail!(
                "there is no {FILE_NAME} beside {} or in ../lib: install sprof anew, or {NAME_IT}",
                program.display()
            ),
        }
    }
}

/// `cargo install` brings only programs, but it keeps their source, from which the plugin is built.
fn built_on_first_use(program: &Path) -> anyhow::Result<PathBuf> {
    let identity = xxh3_64(&fs::read(program)?);
    let folder = cache::folder(&Path::new("plugins").join(format!("{identity:016x}")))?;
    let plugin = folder.join(FILE_NAME);
    if plugin.is_file() {
        return Ok(plugin);
    }
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../Cargo.toml");
    ensure!(
        manifest.is_file(),
        "its source is gone: run `cargo install --force` for sprofile again"
    );

    terminal::remark(BOLD, "first use", "building the plugin, which takes a few minutes");
    let target = TempDir::new_in(&folder)?;
    let mut cargo = Command::new("cargo");
    // The user's project may have a toolchain and flags of its own.
    cargo.current_dir(manifest.with_file_name("")).env_remove("CARGO_BUILD_TARGET");
    cargo.args(["build", "--release", "--package=sprof", "--target-dir"]).arg(target.path());
    child::run(cargo.stdout(io::stderr()))?;
    let mut built = File::open(target.path().join("release").join(FILE_NAME))?;
    sprof_files::write_atomically(&plugin, |out| io::copy(&mut built, out).map(drop))?;
    Ok(plugin)
}
