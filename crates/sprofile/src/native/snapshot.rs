//! Copies of a build's programs, so that two builds can take turns at the same paths.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, ensure};
use object::{Object, ObjectKind, ReadCache};
use tempfile::{NamedTempFile, TempDir};
use walkdir::WalkDir;

use crate::intercept::journal::modified;

/// The programs among `outputs`, and any other under `root` that is no older than `since`.
pub(super) fn programs(
    outputs: BTreeSet<PathBuf>,
    root: &Path,
    since: SystemTime,
    excluded: &Path,
) -> BTreeSet<PathBuf> {
    let entries = WalkDir::new(root).into_iter().filter_entry(|it| it.path() != excluded).flatten();
    let files = entries.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path);
    let new = files.filter(|file| modified(file).is_some_and(|time| time >= since));
    outputs.into_iter().chain(new).filter(|file| is_program(file)).collect()
}

fn is_program(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    object::File::parse(&ReadCache::new(file))
        .is_ok_and(|it| matches!(it.kind(), ObjectKind::Executable | ObjectKind::Dynamic))
}

pub struct Snapshot {
    /// The copy of each program.
    copies: BTreeMap<PathBuf, PathBuf>,
    _folder: TempDir,
}

impl Snapshot {
    pub fn take(programs: BTreeSet<PathBuf>, within: &Path) -> anyhow::Result<Self> {
        ensure!(!programs.is_empty(), "it linked no program, so there is none to measure");
        let folder = TempDir::new_in(within)?;
        let mut copies = BTreeMap::new();
        for (number, program) in programs.into_iter().enumerate() {
            let copy = folder.path().join(number.to_string());
            replace(&copy, &program)
                .with_context(|| format!("cannot copy {}", program.display()))?;
            copies.insert(program, copy);
        }
        Ok(Self { copies, _folder: folder })
    }

    /// The programs that `other` has too, each with its copy in this snapshot.
    pub fn shared_with(&self, other: &Self) -> impl Iterator<Item = (&Path, &Path)> {
        let shared = self.copies.iter().filter(|(program, _)| other.copies.contains_key(*program));
        shared.map(|(program, copy)| (program.as_path(), copy.as_path()))
    }

    /// Puts back, and returns, those programs that `other` can put back in its turn.
    pub fn restore_over(&self, other: &Self) -> anyhow::Result<Vec<PathBuf>> {
        let restore = |(program, copy): (&Path, &Path)| {
            replace(program, copy)
                .with_context(|| format!("cannot replace {}", program.display()))?;
            Ok(program.to_owned())
        };
        self.shared_with(other).map(restore).collect()
    }
}

/// Keeps the date and the permissions, and never leaves half a program.
fn replace(target: &Path, original: &Path) -> io::Result<()> {
    let mut original = File::open(original)?;
    let metadata = original.metadata()?;
    let mut draft = NamedTempFile::new_in(target.parent().unwrap_or(target))?;
    io::copy(&mut original, draft.as_file_mut())?;
    draft.as_file().set_permissions(metadata.permissions())?;
    draft.as_file().set_modified(metadata.modified()?)?;
    draft.persist(target)?;
    Ok(())
}
