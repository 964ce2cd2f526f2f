//! The files of a project that may hold compiled code, at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::{DirEntry, WalkDir};

use super::place::Place;
use crate::identity::Identity;

const CODE_EXTENSIONS: [&str; 8] = ["o", "obj", "os", "bc", "a", "rlib", "so", "node"];
/// CMake and Meson list in these the files that they have installed.
const INSTALL_LOGS: [&str; 2] = ["install_manifest.txt", "install-log.txt"];

#[derive(Default)]
pub struct Tree {
    pub files: BTreeMap<PathBuf, Identity>,
    /// The files that the build system says it has installed, wherever they are.
    pub installed: BTreeMap<PathBuf, Identity>,
    /// The names of all other files.
    pub names: BTreeSet<OsString>,
}

impl Tree {
    /// Also looks at the files directly in `folders`, which may lie elsewhere.
    pub fn scan<'f>(place: &Place, folders: impl IntoIterator<Item = &'f Path>) -> Self {
        let mut tree = Self::default();
        let is_searched = |entry: &DirEntry| {
            let name = entry.file_name().as_encoded_bytes();
            let is_other_place =
                entry.depth() > 0 && entry.file_type().is_dir() && Place::is_private(entry.path());
            name != b".git"
                && !name.starts_with(b".sprof")
                && entry.path() != place.state
                && !is_other_place
                && !is_incremental_cache(entry.path())
        };
        for root in [place.root.clone()].into_iter().chain(cargo_target(place)) {
            let entries = WalkDir::new(root).same_file_system(true).into_iter();
            entries.filter_entry(is_searched).flatten().for_each(|entry| tree.add(&entry));
        }
        for folder in folders {
            if !tree
                .files
                .range(folder.to_owned()..)
                .next()
                .is_some_and(|it| it.0.starts_with(folder))
            {
                WalkDir::new(folder)
                    .max_depth(1)
                    .into_iter()
                    .flatten()
                    .for_each(|it| tree.add(&it));
            }
        }
        tree
    }

    fn add(&mut self, entry: &DirEntry) {
        let Some(file) = entry.file_type().is_file().then(|| entry.metadata().ok()).flatten()
        else {
            return;
        };
        let name = entry.file_name().to_string_lossy();
        let has_extension = name.split('.').skip(1).any(|it| CODE_EXTENSIONS.contains(&it));
        if has_extension || file.mode() & 0o111 != 0 {
            self.files.insert(entry.path().to_owned(), Identity::from(&file));
        }
        if INSTALL_LOGS.contains(&&*name) {
            let log = fs::read_to_string(entry.path()).unwrap_or_default();
            let files = log.lines().filter_map(|line| fs::canonicalize(line).ok());
            self.installed.extend(files.filter_map(|it| Some((it.clone(), Identity::of(&it)?))));
        }
        if !has_extension {
            self.names.insert(entry.file_name().to_owned());
        }
    }

    /// The files that are new, or no longer as they were in `earlier`.
    pub fn changes_since<'t>(&'t self, earlier: &'t Self) -> impl Iterator<Item = &'t PathBuf> {
        let before = |file| earlier.files.get(file).or(earlier.installed.get(file));
        let all = self.files.iter().chain(&self.installed);
        all.filter(move |(file, now)| before(*file) != Some(now)).map(|(file, _)| file)
    }
}

/// rustc keeps the objects of earlier builds there, and knows by itself which it may use again.
fn is_incremental_cache(folder: &Path) -> bool {
    folder.ends_with("incremental") && folder.with_file_name(".fingerprint").is_dir()
}

/// Cargo's folder, if that is outside the project's: at the top of a workspace, or anywhere.
fn cargo_target(place: &Place) -> Option<PathBuf> {
    let has_manifest = |folder: &&Path| folder.join("Cargo.toml").is_file();
    let workspace = place.root.ancestors().filter(has_manifest).last();
    let target = env::var_os("CARGO_TARGET_DIR").map(PathBuf::from);
    let target = target.or(workspace.map(|it| it.join("target")))?.canonicalize().ok()?;
    (has_manifest(&&*place.root) && !target.starts_with(&place.root)).then_some(target)
}
