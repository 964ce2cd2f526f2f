//! Reads from the files what a build that ended well has left.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sprof_stamp::{FileKind, Stamp};

use super::build::Progress;
use super::ledger::{Ledger, Origin};
use super::standard::{Standard, contents, has_stamp};
use crate::identity::Identity;
use crate::intercept::journal::Evidence;

pub struct Review<'a> {
    pub standard: Standard,
    pub ledger: &'a Ledger,
    pub progress: &'a Progress,
}

impl Review<'_> {
    /// What the files say that have this build's stamp.
    pub fn evidence(&self) -> Evidence {
        let own = self.ledger.products_of(self.standard.command);
        let own = own.filter(|(_, product)| product.origin != Origin::Exempt).map(|it| it.0);
        let evidence = self.add_evidence(self.progress.journal.of_links, own);
        // A command that had nothing to do may have had its work done by another.
        let is_idle = !evidence.is_stamped && self.progress.journal.compiles().next().is_none();
        if is_idle { self.add_evidence(evidence, self.files_in_tree()) } else { evidence }
    }

    fn add_evidence<'f>(
        &self,
        mut sum: Evidence,
        files: impl Iterator<Item = &'f PathBuf>,
    ) -> Evidence {
        for contents in files.filter_map(|file| contents(file)) {
            sum = sum.or(Evidence::of(&contents, self.standard.stamp));
            // More files cannot add to this.
            if sum.is_sampled {
                break;
            }
        }
        sum
    }

    /// Whether a file has this build's stamp though the ledger lacks it, and so its report may be lost.
    pub fn has_reused_unknown(&self) -> bool {
        self.files_in_tree().any(|file| !self.is_known(file) && self.has_own_stamp(file))
    }

    /// The programs and shared libraries that have this build's stamp.
    pub fn programs(&self) -> BTreeSet<PathBuf> {
        let is_program = |file: &&PathBuf| {
            // Reading all the objects would take longer than the rest of an idle build.
            file.extension().is_none_or(|it| it != "o" && it != "a" && it != "rlib")
                && contents(file).is_some_and(|it| it.kind == FileKind::Linked)
                && self.has_own_stamp(file)
        };
        self.ledger.products.keys().filter(is_program).cloned().collect()
    }

    /// The files that the command does not make. They need no second look while they stay as they are.
    pub fn foreign_files(&self) -> BTreeMap<PathBuf, Identity> {
        let Progress { tree, made, unmade, .. } = self.progress;
        let is_foreign = |file: &&PathBuf| {
            self.ledger.is_foreign(self.standard.command, file)
                || unmade.contains(*file)
                || (!self.is_known(file) && !self.has_own_stamp(file))
        };
        let all = tree.files.keys().chain(self.ledger.products.keys());
        let foreign = all.filter(|file| !made.contains(*file)).filter(is_foreign);
        foreign.filter_map(|file| Some((file.clone(), Identity::of(file)?))).collect()
    }

    /// The files of which the user may wrongly think that this build has made them anew.
    ///
    /// One that is built for profiling is named every time, and any other only once.
    pub fn leftovers(&self) -> BTreeSet<PathBuf> {
        let Progress { made, unmade, undecided, .. } = self.progress;
        let own = self.ledger.products_of(self.standard.command);
        let own = own.filter(|(file, product)| self.standard.rejects(file, product));
        let own = BTreeSet::from_iter(own.map(|(file, _)| file));
        let optimizes = self.standard.stamp.is_some_and(|it| !it.is_for_profiling());
        let is_left = |file: &&PathBuf| {
            let is_news = own.contains(*file) && unmade.contains(*file);
            (is_news && has_stamp(file, |stamp| !self.standard.is_own(stamp)))
                || (optimizes && has_stamp(file, Stamp::is_for_profiling))
        };
        let left = own.iter().copied().chain(unmade).filter(is_left).chain(undecided);
        left.filter(|file| !made.contains(*file)).cloned().collect()
    }

    fn files_in_tree(&self) -> impl Iterator<Item = &PathBuf> {
        let all = self.progress.tree.files.keys();
        all.filter(|file| !self.ledger.is_foreign(self.standard.command, file))
    }

    fn is_known(&self, file: &Path) -> bool {
        self.ledger.products.contains_key(file)
    }

    fn has_own_stamp(&self, file: &Path) -> bool {
        has_stamp(file, |stamp| self.standard.is_own(stamp))
    }
}
