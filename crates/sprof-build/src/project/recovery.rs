//! Puts a project in order after a command that has failed or was killed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sprof_stamp::Stamp;

use super::ledger::{CommandId, Edition, Ledger, Origin};
use super::place::Place;
use super::shelf::Shelves;
use super::standard::has_stamp;
use super::tree::Tree;
use super::{companions, snapshot};
use crate::intercept::Session;
use crate::{Notice, Notify, list_of_files};

const FILE_NAME: &str = "unfinished-1.json";

/// The build that a process has started last. The file is there until that process ends in order.
#[derive(Serialize, Deserialize)]
pub struct Unfinished {
    pub session: PathBuf,
    pub command: CommandId,
    pub edition: Edition,
    /// Those of the builds that must not outlast a failure.
    pub tentative: BTreeSet<Stamp>,
}

impl Unfinished {
    pub fn write(&self, state: &Path) -> std::io::Result<()> {
        fs::create_dir_all(state)?;
        sprof_files::write_atomically(&state.join(FILE_NAME), |out| {
            Ok(serde_json::to_writer(out, self)?)
        })
    }

    pub fn remove(state: &Path) -> std::io::Result<()> {
        sprof_files::ignore_absence(fs::remove_file(state.join(FILE_NAME)))
    }
}

/// Does nothing if the last process has ended in order. The caller must hold the lock.
pub fn recover(place: &Place, notify: Notify) -> anyhow::Result<Ledger> {
    let mut ledger = Ledger::read(&place.state);
    let text = fs::read(place.state.join(FILE_NAME)).unwrap_or_default();
    let unfinished = serde_json::from_slice::<Unfinished>(&text).ok();
    if let Some(Unfinished { session, command, edition, .. }) = &unfinished {
        ledger.enter_jobs(&Session::end_orphan(session).jobs, *command, *edition);
    }
    let folders = unfinished.as_ref().map(|_| ledger.folders()).unwrap_or_default();
    Shelves::left_behind(place, folders.iter().copied()).put_back()?;
    snapshot::remove_leftovers(place, folders);
    if let Some(Unfinished { command, tentative, .. }) = &unfinished {
        withdraw(place, &ledger, *command, tentative, notify);
        ledger.write(&place.state)?;
        Unfinished::remove(&place.state)?;
    }
    Ok(ledger)
}

/// Removes what a command's compilers made with one of `stamps`, so that the next build replaces
/// it, with sprof or without. Names the files for profiling that it cannot be sure will be replaced.
pub fn withdraw(
    place: &Place,
    ledger: &Ledger,
    command: CommandId,
    stamps: &BTreeSet<Stamp>,
    notify: Notify,
) {
    // sprof's own folders are never shipped, and what is in them saves the next attempt time.
    if stamps.is_empty() || !place.is_shared() {
        return;
    }
    let is_remade = |file: &PathBuf| !ledger.is_foreign(command, file);
    let compiled = ledger.products_of(command).filter(|(_, it)| it.origin == Origin::Compiled);
    let doomed = compiled.map(|(file, _)| file).filter(|file| is_remade(file));
    let removed = remove(doomed.filter(|file| has_stamp(file, |it| stamps.contains(&it))));
    if removed > 0 {
        let note = "what this command compiled was removed, so that the next build replaces it";
        notify(Notice::Note(note.into()));
    }
    let tree = Tree::scan(place, []);
    let known = tree.files.keys().chain(tree.installed.keys()).chain(ledger.products.keys());
    let mut left = BTreeSet::from_iter(known);
    left.retain(|file| has_stamp(file, Stamp::is_for_profiling));
    if !left.is_empty() {
        notify(Notice::Warning(format!(
            "these files are built for profiling, and are not to be shipped:{}",
            list_of_files(left)
        )));
    }
    if removed > 0 {
        let note = "if the build installs or packs its programs, repeat that; \
                    `sprofile inspect` tells what a copy was built for";
        notify(Notice::Note(note.into()));
    }
}

/// Returns how many files are gone.
pub fn remove<'f>(files: impl Iterator<Item = &'f PathBuf>) -> usize {
    let remove = |file: &&PathBuf| {
        // Without the object, a companion that stays only makes the next build fail and say so.
        let _ = companions::of(file).map(fs::remove_file);
        fs::remove_file(file).is_ok()
    };
    files.filter(remove).count()
}
