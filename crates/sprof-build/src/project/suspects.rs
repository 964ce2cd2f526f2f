//! Finds the files that a build may have kept from a plain build, or from one that the ledger has
//! forgotten.
//!
//! This is the only place that guesses. A wrong guess costs a second run of the build, which then
//! does not make the file, and the file is put back.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use once_cell::unsync::Lazy;
use sprof_stamp::{Contents, FileKind, Part, Stamp};
use walkdir::WalkDir;

use super::ledger::{Ledger, Origin};
use super::place::Place;
use super::standard::{Standard, contents};
use super::tree::Tree;
use crate::intercept::journal::{Journal, Treatment};

const SYSTEM_FOLDERS: [&str; 5] = ["/usr", "/lib", "/lib64", "/opt", "/nix"];
/// A folder with one of these is a build folder, and the sources are likely to be above it.
const SIGNS_OF_BUILD_FOLDER: [&str; 3] = ["CMakeCache.txt", "meson-private", "config.status"];
/// How far below a build's folder its programs are looked for.
const PROGRAM_DEPTH: usize = 2;

type Names = BTreeSet<OsString>;

pub struct Search<'a> {
    place: &'a Place,
    standard: Standard,
    ledger: &'a Ledger,
    tree: &'a Tree,
    prebuilt: &'a [PathBuf],
    /// The names of the products that are as they should be, for knowing them in an archive.
    accepted: BTreeSet<&'a Path>,
    names_above: Lazy<Names, Box<dyn Fn() -> Names + 'a>>,
}

impl<'a> Search<'a> {
    pub fn new(
        place: &'a Place,
        standard: Standard,
        ledger: &'a Ledger,
        tree: &'a Tree,
        prebuilt: &'a [PathBuf],
    ) -> Self {
        let products = ledger.products.iter().filter(|(file, it)| !standard.rejects(file, it));
        let accepted = products.filter_map(|(file, _)| file.file_name().map(Path::new)).collect();
        let names_above = Lazy::new(Box::new(|| names_above(&place.root)) as Box<_>);
        Self { place, standard, ledger, tree, prebuilt, accepted, names_above }
    }

    /// The objects and libraries with stale code that the build has linked, or has itself `made`.
    pub fn stale_inputs(&self, journal: &Journal, made: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let links = journal.jobs.iter().filter(|job| job.treatment != Treatment::Exempt);
        let named: BTreeSet<_> = links.flat_map(|job| &job.inputs).collect();
        let inputs = named.into_iter().filter_map(|file| fs::canonicalize(file).ok());
        // A project may end in a static library, whose stale members no link would show.
        let archives = made.iter().filter(|it| it.extension() == Some("a".as_ref())).cloned();
        inputs.chain(archives).filter(|file| self.is_stale(file)).collect()
    }

    /// The stale files where the build writes its own, and wherever they have a stamp. If the build
    /// has `resumed` an unknown one, also the plain ones in all the folders of its `command`.
    pub fn in_tree(&self, command: &str, resumed: bool) -> BTreeSet<PathBuf> {
        let own = self.ledger.products_of(self.standard.command);
        let own = own.filter(|(_, it)| it.origin == Origin::Compiled);
        let folders: BTreeSet<_> = own.filter_map(|(file, _)| file.parent()).collect();
        let scopes = self.scopes(command);
        let is_suspect = |file: &&PathBuf| {
            let is_near = file.parent().is_some_and(|it| folders.contains(it));
            let below = scopes.iter().filter_map(|scope| file.strip_prefix(scope).ok());
            let depth = below.map(|path| path.iter().count()).min();
            let is_in_reach = |contents: Contents| {
                let is_shallow = depth.is_some_and(|it| it <= PROGRAM_DEPTH) || is_of_cargo(file);
                (depth.is_some() && contents.has(|_| true))
                    || (resumed && (is_shallow || (depth.is_some() && is_object(&contents))))
            };
            (is_near || contents(file).is_some_and(is_in_reach)) && self.is_stale(file)
        };
        self.unknown_files().filter(is_suspect).cloned().collect()
    }

    /// What a plain Cargo has compiled. Its place leaves no doubt, so it need not wait for a second
    /// run, which would repeat a link with LTO.
    pub fn left_by_cargo(&self) -> BTreeSet<PathBuf> {
        let is_workspace = self.place.root.join("Cargo.toml").is_file();
        let is_left = |file: &&PathBuf| is_workspace && is_of_cargo(file) && self.is_stale(file);
        self.unknown_files().filter(is_left).cloned().collect()
    }

    fn unknown_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.tree.files.keys().filter(|file| {
            !self.ledger.products.contains_key(*file)
                && !self.ledger.is_foreign(self.standard.command, file)
        })
    }

    /// The folders of the project that a command names, or else all of it.
    fn scopes(&self, command: &str) -> Vec<PathBuf> {
        let root = &self.place.root;
        let words = command.split(|it: char| it.is_whitespace() || "'\";&=".contains(it));
        let folders =
            words.filter(|it| !it.is_empty()).filter_map(|it| root.join(it).canonicalize().ok());
        let has_code = |folder: &PathBuf| {
            let next = self.tree.files.range(folder.clone()..).next();
            folder.is_dir() && next.is_some_and(|(file, _)| file.starts_with(folder))
        };
        let named = Vec::from_iter(folders.filter(|it| it.starts_with(root)).filter(has_code));
        if named.is_empty() { vec![root.clone()] } else { named }
    }

    /// Whether a file holds code that this project could have compiled for this build, and did not.
    pub fn is_stale(&self, file: &Path) -> bool {
        let product = self.ledger.products.get(file);
        let is_inside = file.starts_with(&self.place.root) || product.is_some();
        let is_of_system = !is_inside && SYSTEM_FOLDERS.iter().any(|it| file.starts_with(it));
        let is_prebuilt = self.prebuilt.iter().any(|it| file.starts_with(it));
        let is_accepted = product.is_some_and(|it| !self.standard.rejects(file, it));
        // An archive takes in whatever objects there are, so being new proves nothing.
        let is_archive = file.extension().is_some_and(|it| it == "rlib");
        if (is_accepted && !is_archive) || is_of_system || is_prebuilt {
            return false;
        }
        let Some(contents) = contents(file) else { return false };
        // Another project's library may well be optimized with its own profile.
        let is_wrong = |stamp: Stamp| match self.standard.is_own(stamp) {
            true => self.standard.distrusts_unknown && product.is_none() && is_inside,
            false => is_inside || stamp.is_for_profiling(),
        };
        let is_plain = || match is_of_cargo(file) {
            true => product.is_none() && !contents.has(|_| true),
            false => contents.parts.iter().any(|part| self.is_plain(part, is_inside)),
        };
        contents.has(is_wrong) || (self.standard.stamp.is_some() && is_plain())
    }

    /// Whether it has no stamp, though its sources are here. Bitcode does not name those.
    fn is_plain(&self, part: &Part, is_inside: bool) -> bool {
        let is_here = |source: &PathBuf| {
            self.tree.names.contains(source.as_os_str())
                || self.names_above.contains(source.as_os_str())
        };
        let has_sources = !part.sources.is_empty() && part.sources.iter().all(is_here);
        part.marks.is_empty()
            && !part.name.file_name().is_some_and(|it| self.accepted.contains(Path::new(it)))
            && (has_sources || (part.is_bitcode && is_inside))
    }
}

fn is_object(contents: &Contents) -> bool {
    matches!(contents.kind, FileKind::Object | FileKind::Bitcode)
}

/// Whether Cargo has compiled it, for a profile that may optimize, and can do so again.
pub fn is_of_cargo(file: &Path) -> bool {
    let profile = file.ancestors().skip(1).find(|it| it.join(".fingerprint").is_dir());
    profile.is_some_and(|profile| {
        let is_of_script = file.ancestors().any(|it| it.ends_with("out"))
            && file.extension() == Some("o".as_ref());
        !profile.ends_with("debug")
            && (file.parent() == Some(&profile.join("deps")) || is_of_script)
    })
}

fn names_above(root: &Path) -> Names {
    let is_build_folder = SIGNS_OF_BUILD_FOLDER.iter().any(|sign| root.join(sign).exists());
    let above = root.parent().filter(|above| is_build_folder && above.parent().is_some());
    let entries = above.into_iter().flat_map(|it| WalkDir::new(it).same_file_system(true));
    entries.flatten().map(|entry| entry.file_name().to_owned()).collect()
}
