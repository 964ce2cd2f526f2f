//! The files that sprof's builds of one project have made, and with which flags.
//!
//! Build systems compile again what is older than its source. So a file is withdrawn by giving it
//! a date long past, which loses nothing and can be undone.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::objects;
use crate::flags::request::Stamp;
use crate::intercept::journal::modified;

/// The name holds the format's version.
const FILE_NAME: &str = "ledger-1.json";

#[derive(Serialize, Deserialize)]
struct Entry {
    path: PathBuf,
    modified: SystemTime,
    hash: u64,
    stamp: Stamp,
}

/// Ninja takes the very first date for that of a missing file.
fn long_ago() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1)
}

impl Entry {
    /// Whether no other build has replaced the file since.
    fn is_intact(&self) -> bool {
        modified(&self.path).is_some_and(|time| time == self.modified || time == long_ago())
    }

    fn set_withdrawn(&self, withdrawn: bool) {
        let time = if withdrawn { long_ago() } else { self.modified };
        if self.is_intact() {
            // If this fails and the file is linked, the audit finds it.
            let _ = File::open(&self.path).and_then(|file| file.set_modified(time));
        }
    }
}

pub struct Ledger {
    file: PathBuf,
    entries: Vec<Entry>,
}

impl Ledger {
    /// A ledger that is lost or damaged costs a clean build at most.
    pub fn open(folder: &Path) -> Self {
        let file = folder.join(FILE_NAME);
        let entries = fs::read(&file).ok().and_then(|text| serde_json::from_slice(&text).ok());
        Self { file, entries: entries.unwrap_or_default() }
    }

    /// Withdraws the files of other flags than `kept`, and brings back the rest.
    pub fn withdraw_all_but(&self, kept: Option<Stamp>) {
        self.entries.iter().for_each(|entry| entry.set_withdrawn(Some(entry.stamp) != kept));
    }

    pub fn bring_back_all(&self) {
        self.entries.iter().for_each(|entry| entry.set_withdrawn(false));
    }

    /// Notes files that were just made, and forgets those that are gone.
    pub fn enter(&mut self, files: &BTreeSet<PathBuf>, stamp: Stamp) -> anyhow::Result<()> {
        let descriptions = files.iter().filter_map(|file| libtool_description(file));
        let files: BTreeSet<_> = files.iter().cloned().chain(descriptions).collect();
        self.entries.retain(|entry| !files.contains(&entry.path) && entry.is_intact());
        self.entries.extend(files.into_iter().filter_map(|path| {
            Some(Entry { modified: modified(&path)?, hash: objects::hash(&path)?, stamp, path })
        }));
        sprof_files::write_atomically(&self.file, |out| {
            Ok(serde_json::to_writer(out, &self.entries)?)
        })
        .with_context(|| format!("cannot write {}", self.file.display()))
    }

    /// The contents that were made with these flags, wherever they have been copied since.
    pub fn hashes(&self, stamp: Stamp) -> BTreeSet<u64> {
        self.entries.iter().filter(|entry| entry.stamp == stamp).map(|entry| entry.hash).collect()
    }
}

/// libtool hides `a.o` in `.libs`, and Make goes by the date of `a.lo`.
fn libtool_description(object: &Path) -> Option<PathBuf> {
    let folder = object.parent()?;
    let folder = if folder.ends_with(".libs") { folder.parent()? } else { folder };
    let description = folder.join(object.file_name()?).with_extension("lo");
    (object.extension()? == "o" && description.is_file()).then_some(description)
}
