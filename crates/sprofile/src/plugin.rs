//! Finds the plugin that belongs to this program.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::ValueHint;

const FILE_NAME: &str = "libsprof.so";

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
        let installed = program.ancestors().nth(2).map(|prefix| prefix.join("lib").join(FILE_NAME));
        [built].into_iter().chain(installed).find(|path| path.is_file()).with_context(|| {
            format!(
                "there is no {FILE_NAME} beside {} or in ../lib, and `cargo install` brings none: \
                 install sprof with CMake, or name the plugin with --plugin or SPROF_PLUGIN",
                program.display()
            )
        })
    }
}
