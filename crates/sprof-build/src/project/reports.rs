//! Keeps the reports of an optimized build for as long as its objects may be reused.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::ledger::Ledger;
use crate::intercept::journal::Journal;

const PREFIX: &str = "reports-";
/// Present once every module of the build has its report here.
const COMPLETE: &str = ".complete";
/// Present once a build has set out to compile everything anew. Its text is unique to that.
const RENEWAL: &str = ".renewal";

pub struct Store {
    pub name: String,
    pub folder: PathBuf,
}

impl Store {
    pub fn open(state: &Path, fingerprint: u64) -> io::Result<Self> {
        let name = format!("{PREFIX}{fingerprint:016x}");
        let folder = state.join(&name);
        fs::create_dir_all(&folder).map(|()| Self { name, folder })
    }

    pub fn is_complete(&self) -> bool {
        self.folder.join(COMPLETE).exists()
    }

    /// Starts a new edition, in which no object is reused that may lack its report.
    pub fn renew(&self) -> io::Result<()> {
        if self.renewal().is_empty() {
            fs::write(self.folder.join(RENEWAL), format!("{:?}", SystemTime::now()))?;
        }
        Ok(())
    }

    pub fn renewal(&self) -> String {
        fs::read_to_string(self.folder.join(RENEWAL)).unwrap_or_default()
    }

    /// The folders with the reports for these `families` of targets, or for all if none is known.
    pub fn folders(&self, families: &BTreeSet<String>) -> Vec<PathBuf> {
        let all = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let is_wanted = |entry: &DirEntry| {
            families.is_empty() || families.iter().any(|family| entry.file_name() == **family)
        };
        all.filter(is_wanted).map(|entry| entry.path()).filter(|it| it.is_dir()).collect()
    }

    /// A compile that a cache has answered leaves no report.
    pub fn has_report_for_each(&self, journal: &Journal) -> bool {
        let folders = self.folders(&journal.families().cloned().collect());
        let reports = folders.into_iter().flat_map(fs::read_dir).flatten();
        !journal.compiles().any(|job| job.has_launcher)
            || reports.count() >= journal.compiles().count()
    }

    pub fn mark_complete(&self) -> io::Result<()> {
        fs::create_dir_all(&self.folder).and_then(|()| fs::write(self.folder.join(COMPLETE), ""))
    }
}

/// Removes the reports that the last build of no command belongs to.
pub fn prune(state: &Path, ledger: &Ledger) {
    let wanted = ledger.report_folders();
    for entry in fs::read_dir(state).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(PREFIX) && !wanted.contains(&*name) {
            // They only take up room.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
