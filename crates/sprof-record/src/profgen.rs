//! Runs `llvm-profgen`, which turns addresses into functions, lines and probes.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Error, Format, Kind};

/// How much of a failed run's messages is shown.
const MESSAGE_LINES: usize = 8;

pub struct Profgen(PathBuf);

impl Profgen {
    /// Without a `given` one, takes that of `LLVM_CONFIG`'s LLVM, or else one on the `PATH`.
    pub fn find(given: Option<&Path>) -> Result<Self, Error> {
        let found = match given {
            Some(given) => which::which(given).ok(),
            None => beside_llvm_config()
                .into_iter()
                .chain(["llvm-profgen-22", "llvm-profgen"].map(PathBuf::from))
                .find_map(|candidate| which::which(candidate).ok()),
        };
        found
            .map(Self)
            .ok_or_else(|| Error::NoProfgen(given.unwrap_or("llvm-profgen".as_ref()).into()))
    }

    /// Returns the profile for the script that `write` gives.
    pub fn run(
        &self,
        binary: &Path,
        kind: Kind,
        format: Format,
        write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<Vec<u8>, Error> {
        let folder = scratch_folder()?;
        let (script, profile) = (folder.path().join("script"), folder.path().join("profile"));
        let mut out = BufWriter::new(File::create(&script).map_err(scratch_error)?);
        write(&mut out).and_then(|()| out.flush()).map_err(scratch_error)?;

        let outcome = Command::new(&self.0)
            .args([option("--binary=", binary), option("--perfscript=", &script)])
            .arg(option("--output=", &profile))
            .arg(match format {
                Format::Text => "--format=text",
                Format::Binary => "--format=extbinary",
            })
            .args(flags(kind))
            .stdin(Stdio::null())
            .output()
            .map_err(|source| Error::Start { program: self.0.clone(), source })?;
        fs::read(&profile).ok().filter(|_| outcome.status.success()).ok_or_else(|| {
            let messages = String::from_utf8_lossy(&outcome.stderr);
            let lines: Vec<_> = messages.lines().collect();
            let messages = lines[lines.len().saturating_sub(MESSAGE_LINES)..].join("\n");
            Error::ProfgenFailed { program: self.0.clone(), status: outcome.status, messages }
        })
    }
}

pub fn scratch_folder() -> Result<TempDir, Error> {
    tempfile::tempdir().map_err(scratch_error)
}

fn scratch_error(source: io::Error) -> Error {
    Error::Scratch { folder: env::temp_dir(), source }
}

fn beside_llvm_config() -> Option<PathBuf> {
    let output = Command::new(env::var_os("LLVM_CONFIG")?).arg("--bindir").output().ok()?;
    Some(Path::new(str::from_utf8(&output.stdout).ok()?.trim_end()).join("llvm-profgen"))
}

fn option(name: &str, path: &Path) -> OsString {
    [name.as_ref(), path.as_os_str()].into_iter().collect()
}

fn flags(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Line => &["--use-dwarf-correlation"],
        Kind::Probe | Kind::Preinlined => &[],
        Kind::ContextSensitive => &["--csspgo-preinliner=0", "--gen-cs-nested-profile=0"],
    }
}
