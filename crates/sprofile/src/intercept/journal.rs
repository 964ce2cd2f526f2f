//! The compiles and links of one build, which its wrappers append to a file as they start them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// One run of a compiler or of `ar`. Its paths are absolute, unless the compiler's is a bare name.
#[derive(Default, Serialize, Deserialize)]
pub struct Job {
    pub compiler: PathBuf,
    /// The C and C++ files that it compiles.
    pub sources: Vec<PathBuf>,
    /// The objects and libraries that it links or archives.
    pub inputs: Vec<PathBuf>,
    pub outputs: Vec<Output>,
    pub optimizes: bool,
    /// It links with LTO, in a linker that cannot load the plugin.
    pub lto_without_lld: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Output {
    pub path: PathBuf,
    /// The time of the file that it is to replace.
    replaces: Option<SystemTime>,
}

impl Output {
    pub fn expected_at(path: PathBuf) -> Self {
        Self { replaces: modified(&path), path }
    }

    /// Whether the job made the file, and it is still there.
    pub fn was_written(&self) -> bool {
        modified(&self.path).is_some_and(|time| Some(time) != self.replaces)
    }
}

/// The time of a regular file.
pub fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?.modified().ok()
}

/// A single appending write keeps the lines of parallel jobs apart.
pub fn append(journal: &Path, job: &Job) -> io::Result<()> {
    let mut line = serde_json::to_vec(job)?;
    line.push(b'\n');
    File::options().append(true).open(journal)?.write_all(&line)
}

/// Skips the half line of a wrapper that was killed.
pub fn read(journal: &Path) -> io::Result<Vec<Job>> {
    let text = fs::read(journal)?;
    let lines = text.split(|&byte| byte == b'\n');
    Ok(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect())
}
