//! Runs one of LLVM's tools on a profile.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{env, fs, io};

use sprof_hosts::Llvm;
use tempfile::TempDir;

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error(
        "{0:?} was not found\n\
         Install the tools of your compiler's LLVM (Debian: llvm-VERSION), or set LLVM_CONFIG to its llvm-config."
    )]
    Missing(PathBuf),

    #[error("cannot start {program:?}")]
    Start { program: PathBuf, source: io::Error },

    #[error("cannot write scratch files in {folder:?}; set TMPDIR to a folder with room")]
    Scratch { folder: PathBuf, source: io::Error },

    #[error("{program:?} made no profile ({status})\n{messages}")]
    Failed { program: PathBuf, status: ExitStatus, messages: String },
}

pub struct Tool(PathBuf);

pub struct Converted {
    pub profile: Vec<u8>,
    /// What the tool printed.
    pub messages: String,
}

impl Tool {
    /// Looks in the LLVM of `LLVM_CONFIG`, and then on the `PATH`.
    pub fn find(name: &str) -> Result<Self, ToolError> {
        let folders = configured_folder().into_iter();
        let versioned = Llvm::preferred().map(|llvm| format!("{name}-{llvm}").into());
        let on_path = versioned.chain([name.into()]);
        let mut candidates = folders.map(|folder| folder.join(name)).chain(on_path);
        let found = candidates.find_map(|candidate| which::which(candidate).ok());
        Self::at(&found.ok_or_else(|| ToolError::Missing(name.into()))?)
    }

    /// Also checks for a scratch folder, so that its lack shows before the work is done.
    pub fn at(path: &Path) -> Result<Self, ToolError> {
        scratch_folder()?;
        which::which(path).map(Self).map_err(|_| ToolError::Missing(path.into()))
    }

    /// The major version of the tool's LLVM, if it tells.
    pub fn version(&self) -> Option<Llvm> {
        let output = Command::new(&self.0).arg("--version").stdin(Stdio::null()).output().ok()?;
        let text = String::from_utf8_lossy(&output.stdout);
        Llvm::parse(text.split_once("LLVM version ")?.1)
    }

    /// Hands `profile` to the tool as a file, whose path follows `input_option`.
    pub fn convert(
        &self,
        profile: &[u8],
        input_option: &str,
        options: &[OsString],
    ) -> Result<Converted, ToolError> {
        let folder = scratch_folder()?;
        let [input, output] = ["input", "output"].map(|name| folder.path().join(name));
        fs::write(&input, profile).map_err(scratch_error)?;
        let outcome = Command::new(&self.0)
            .args(options)
            .args([Self::option(input_option, &input), Self::option("--output=", &output)])
            .stdin(Stdio::null())
            .output()
            .map_err(|source| ToolError::Start { program: self.0.clone(), source })?;
        let messages = String::from_utf8_lossy(&outcome.stderr).trim_end().to_owned();
        match fs::read(&output) {
            Ok(profile) if outcome.status.success() => Ok(Converted { profile, messages }),
            _ => {
                Err(ToolError::Failed { program: self.0.clone(), status: outcome.status, messages })
            }
        }
    }

    /// Joins the two into one argument.
    pub fn option(name: &str, path: &Path) -> OsString {
        [name.as_ref(), path.as_os_str()].into_iter().collect()
    }
}

fn configured_folder() -> Option<PathBuf> {
    let output = Command::new(env::var_os("LLVM_CONFIG")?).arg("--bindir").output().ok()?;
    Some(str::from_utf8(&output.stdout).ok()?.trim_end().into())
}

fn scratch_folder() -> Result<TempDir, ToolError> {
    tempfile::tempdir().map_err(scratch_error)
}

fn scratch_error(source: io::Error) -> ToolError {
    ToolError::Scratch { folder: env::temp_dir(), source }
}
