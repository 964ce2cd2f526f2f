//! Keeps a build's programs, so that two builds can take turns at the same paths.
//!
//! A snapshot is a second link to each file. What comes back is therefore the very file that the
//! build left, with its owner, mode, capabilities and other names.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tempfile::{Builder, TempPath};

use super::place::Place;
use crate::identity::Identity;

const FOLDER: &str = ".sprof-snapshots";

pub struct Snapshot {
    /// The second link to each program.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl Snapshot {
    /// No later build may write into the `programs`, as `cp` would.
    pub fn take<'p>(
        place: &Place,
        programs: impl IntoIterator<Item = &'p PathBuf>,
    ) -> anyhow::Result<Self> {
        let mut snapshot = Self { links: BTreeMap::new() };
        for program in programs.into_iter().filter(|it| it.is_file()) {
            // A link can only be made within a file system.
            let link = keep(program, &place.state)
                .or_else(|_| keep(program, &place.root))
                .or_else(|_| keep(program, &program.with_file_name("")))
                .with_context(|| format!("cannot link to {}", program.display()))?;
            snapshot.links.insert(program.clone(), link);
        }
        ensure!(!snapshot.links.is_empty(), "it left no program, so there is none to measure");
        Ok(snapshot)
    }

    /// The programs that `other` has too, each with its file in this snapshot.
    pub fn shared_with(&self, other: &Self) -> impl Iterator<Item = (&Path, &Path)> {
        let shared = self.links.iter().filter(|(program, _)| other.links.contains_key(*program));
        shared.map(|(program, link)| (program.as_path(), link.as_path()))
    }

    /// Fails if a program is of neither snapshot. Make would link it anew from the latest objects,
    /// and one build would then be measured against itself.
    pub fn require_untouched(&self, other: &Self) -> anyhow::Result<()> {
        for (program, link) in self.shared_with(other) {
            ensure!(
                [link, &other.links[program]].map(Identity::of).contains(&Identity::of(program)),
                "it built {} again\nHave it run the program without the build tool.",
                program.display()
            );
        }
        Ok(())
    }

    /// Puts back, and returns, those programs that `other` can put back in its turn.
    pub fn restore_over(&self, other: &Self) -> anyhow::Result<Vec<PathBuf>> {
        let restore = |(program, link): (&Path, &Path)| {
            if Identity::of(program) != Identity::of(link) {
                link_in(&program.with_file_name(""), link)
                    .and_then(|draft| Ok(draft.persist(program)?))
                    .with_context(|| format!("cannot replace {}", program.display()))?;
            }
            Ok(program.to_owned())
        };
        self.shared_with(other).map(restore).collect()
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        for link in self.links.values() {
            // The folder goes with the last link. What stays is removed by a later command.
            let _ = fs::remove_file(link).and_then(|()| fs::remove_dir(link.with_file_name("")));
        }
    }
}

fn keep(program: &Path, within: &Path) -> io::Result<PathBuf> {
    let folder = within.join(FOLDER);
    // A program may be set-user-ID, and protected only by the folder that it is in.
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let link = link_in(&folder, program).and_then(|link| Ok(link.keep()?));
    link.inspect_err(|_| drop(fs::remove_dir(&folder)))
}

fn link_in(folder: &Path, file: &Path) -> io::Result<TempPath> {
    let link = Builder::new().prefix(".sprof-").make_in(folder, |link| fs::hard_link(file, link));
    link.map(|it| it.into_temp_path())
}

/// Removes the snapshots of a process that was killed.
pub fn remove_leftovers<'f>(place: &'f Place, folders: impl IntoIterator<Item = &'f Path>) {
    for folder in folders.into_iter().chain([&*place.state, &*place.root]) {
        // They only take up room.
        let _ = fs::remove_dir_all(folder.join(FOLDER));
    }
}
