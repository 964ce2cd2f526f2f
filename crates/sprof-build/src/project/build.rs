//! One build of a project: as many runs of its command as it takes to replace all that is stale.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::companions;
use super::ledger::{Ledger, Origin, Product};
use super::order::Order;
use super::place::Place;
use super::shelf::Shelves;
use super::standard::{Standard, contents, has_stamp};
use super::suspects::{Search, is_of_cargo};
use super::tree::Tree;
use super::verdict;
use crate::identity::Identity;
use crate::intercept::Session;
use crate::intercept::journal::{Journal, Treatment};
use crate::{Notice, Notify, child, list_of_files};

pub struct Build<'a> {
    pub place: &'a Place,
    pub prebuilt: &'a [PathBuf],
    pub notify: Notify,
    pub ledger: &'a mut Ledger,
    pub session: &'a Session,
    pub standard: Standard,
}

/// What the runs of a build's command have done so far.
#[derive(Default)]
pub struct Progress {
    pub journal: Journal,
    pub tree: Tree,
    /// The files that they have written.
    pub made: BTreeSet<PathBuf>,
    /// The stale files that they were given the chance to make, and did not.
    pub unmade: BTreeSet<PathBuf>,
    /// Those of them that a run may merely not have come to, because it failed for lack of another.
    pub undecided: BTreeSet<PathBuf>,
}

impl Build<'_> {
    /// The usual build takes one run. A second is for files that the ledger did not know.
    pub fn run(&mut self, order: &mut Order) -> anyhow::Result<Progress> {
        let mut progress = Progress { tree: self.scan(), ..Progress::default() };
        let known = BTreeSet::from_iter(self.ledger.products.keys().cloned());
        let mut stale =
            self.stale_products(|file| order.follows_snapshot || !self.is_installed(file));
        stale.extend(self.search(&progress.tree).left_by_cargo());
        self.run_without(&stale, order, &mut progress)?;

        let mut suspects = self.suspects(order, &progress, &known);
        suspects.retain(|file| !progress.unmade.contains(file));
        if !suspects.is_empty() {
            (self.notify)(Notice::Note(format!(
                "running the build again, in case it makes these files, which lack its stamp:{}",
                list_of_files(&suspects)
            )));
            self.run_without(&suspects, order, &mut progress)?;
        }
        let stale = self.search(&progress.tree).stale_inputs(&progress.journal, &progress.made);
        verdict::require_no_stale_code(&stale).map(|()| progress)
    }

    pub fn search<'s>(&'s self, tree: &'s Tree) -> Search<'s> {
        Search::new(self.place, self.standard, self.ledger, tree, self.prebuilt)
    }

    pub fn is_prebuilt(&self, file: &Path) -> bool {
        self.prebuilt.iter().any(|it| file.starts_with(it))
    }

    fn scan(&self) -> Tree {
        let own = self.ledger.products_of(self.standard.command);
        let compiled = own.filter(|(_, product)| product.origin == Origin::Compiled);
        Tree::scan(self.place, BTreeSet::from_iter(compiled.filter_map(|(file, _)| file.parent())))
    }

    /// A copy outside the project may be in use, so it is moved only if the build leaves it stale.
    fn is_installed(&self, file: &Path) -> bool {
        !file.starts_with(&self.place.root)
            && self.ledger.products.get(file).is_some_and(|it| it.origin == Origin::Derived)
    }

    /// What this command has made is not prebuilt, even in a folder of such files. Whatever has
    /// taken its place since then is.
    fn is_spared(&self, file: &Path, product: &Product) -> bool {
        let is_own = product.command == self.standard.command;
        match self.is_prebuilt(file) {
            true => !is_own || Identity::of(file) != Some(product.identity),
            false => !is_own && self.is_installed(file),
        }
    }

    fn stale_products(&self, is_wanted: impl Fn(&Path) -> bool) -> BTreeSet<PathBuf> {
        let Self { ledger, standard, .. } = self;
        let stale = ledger.products.iter().filter(|(file, product)| {
            is_wanted(file)
                && !self.is_spared(file, product)
                && !ledger.is_foreign(standard.command, file)
                && standard.rejects(file, product)
        });
        stale.map(|(file, _)| file.clone()).collect()
    }

    /// `known` are the products from before this build.
    fn suspects(
        &self,
        order: &Order,
        progress: &Progress,
        known: &BTreeSet<PathBuf>,
    ) -> BTreeSet<PathBuf> {
        let Progress { journal, tree, made, .. } = progress;
        let search = self.search(tree);
        let mut suspects = search.stale_inputs(journal, made);
        let jobs = || journal.jobs.iter().filter(|job| job.treatment == Treatment::Flagged);
        let has_replaced_unknown = jobs()
            .flat_map(|job| job.written())
            .any(|(file, replaced)| replaced && !known.contains(&file));
        let is_idle =
            !journal.of_links.is_stamped && jobs().all(|job| job.written().next().is_none());
        let is_new = self.ledger.success_of(self.standard.command).is_none();
        let resumed = !suspects.is_empty() || (is_new && (is_idle || has_replaced_unknown));
        if is_idle || jobs().any(|job| job.is_scheduled) {
            suspects.extend(search.in_tree(&order.name.to_string_lossy(), resumed));
        }
        suspects
            .extend(self.stale_products(|file| self.is_installed(file) && !made.contains(file)));
        suspects
    }

    /// Runs the command while `files` are on the shelf.
    fn run_without(
        &mut self,
        files: &BTreeSet<PathBuf>,
        order: &mut Order,
        progress: &mut Progress,
    ) -> anyhow::Result<()> {
        let mut shelves = Shelves::default();
        for file in files.iter().filter(|it| !holds_only_copies(it, &progress.tree)) {
            let is_known = self.ledger.products.contains_key(file);
            companions::of(file).and_then(|it| shelves.take(self.place, &it, is_known));
            shelves.take(self.place, file, is_known);
        }
        let outcome = (order.run)(self.session);
        let returned = BTreeSet::from_iter(shelves.put_back()?);
        self.take_note(progress)?;
        let unmade = Vec::from_iter(files.iter().filter(|it| returned.contains(*it)).cloned());
        // A build may use a file that it does not make, and not even fail without it, as when it
        // packs a whole folder.
        let may_need_them = match outcome {
            Ok(()) => unmade.iter().any(|it| !is_of_cargo(it)),
            Err(_) => !unmade.is_empty() && !progress.journal.has_failed_compile,
        };
        if outcome.is_err() && unmade.len() > 1 {
            progress.undecided.extend(unmade.iter().cloned());
        }
        progress.unmade.extend(unmade.iter().cloned());
        if may_need_them && child::check_for_interrupt().is_ok() {
            let note = "running the build again, in case it uses the files that it did not make";
            (self.notify)(Notice::Note(note.into()));
            return self.run_with_outdated(&unmade, order, progress);
        }
        outcome
    }

    /// Runs the command while the objects among `files` look out of date. Under `.SECONDARY`, Make
    /// remakes such an object, though it does not remake a missing one.
    fn run_with_outdated(
        &mut self,
        files: &[PathBuf],
        order: &mut Order,
        progress: &mut Progress,
    ) -> anyhow::Result<()> {
        let mut shelves = Shelves::default();
        let mut objects = files.iter().filter(|it| it.extension() == Some("o".as_ref()));
        let swapped = objects
            .try_for_each(|it| shelves.swap(self.place, it, self.ledger.products.contains_key(it)));
        let outcome = swapped.map_err(Into::into).and_then(|()| (order.run)(self.session));
        let kept = shelves.put_back()?;
        self.take_note(progress)?;
        // An object may be shipped with a rule that cannot run here, and then has to look new.
        let may_need_them = outcome.is_err() && !kept.is_empty();
        if may_need_them && child::check_for_interrupt().is_ok() {
            return self.run_without(&BTreeSet::new(), order, progress);
        }
        outcome
    }

    /// Enters in the ledger what was written since the last time. That is also how it learns of
    /// archives, and of files that were renamed or copied.
    pub fn take_note(&mut self, progress: &mut Progress) -> anyhow::Result<()> {
        let Standard { command, edition, .. } = self.standard;
        let journal = self.session.journal()?;
        let new_jobs = journal.jobs.get(progress.journal.jobs.len()..).unwrap_or_default();
        let compiled = self.ledger.enter_jobs(new_jobs, command, edition);
        let tree = self.scan();
        let was_scanned =
            |file: &Path| file.starts_with(&self.place.root) || tree.installed.contains_key(file);
        let changed = tree.changes_since(&progress.tree).filter(|file| was_scanned(file));
        let mut derived = BTreeMap::from_iter(changed.map(|file| (file.clone(), Origin::Derived)));
        derived.retain(|file, _| has_stamp(file, |it| self.standard.is_own(it)));
        derived.extend(self.rewritten_products(&progress.tree));
        derived.retain(|file, _| !compiled.contains(file));
        for (file, &origin) in &derived {
            self.ledger.enter(file, origin, command, None);
        }
        progress.made.extend(compiled.into_iter().chain(derived.into_keys()));
        (progress.journal, progress.tree) = (journal, tree);
        self.ledger.write(&self.place.state)
    }

    /// The known files that the build has written to by other means than a compiler.
    fn rewritten_products(&self, before: &Tree) -> Vec<(PathBuf, Origin)> {
        let is_rewritten = |file: &PathBuf, known: Identity| {
            let before = before.files.get(file).copied().unwrap_or(known);
            Identity::of(file).is_some_and(|now| now != before && now != known)
                && contents(file).is_some_and(|it| {
                    !self.standard.has_other_stamp(&it)
                        && it.has(|_| true) == self.standard.stamp.is_some()
                })
        };
        let products = self.ledger.products.iter();
        let rewritten = products.filter(|(file, product)| is_rewritten(file, product.identity));
        rewritten.map(|(file, product)| (file.clone(), product.origin)).collect()
    }
}

/// Whether `file` is an archive with plain members that are nowhere else in the project. `ar r` adds
/// to an archive, so a build that starts it anew may be unable to make those.
fn holds_only_copies(file: &Path, tree: &Tree) -> bool {
    if file.extension().is_none_or(|it| it != "a") || is_of_cargo(file) {
        return false;
    }
    let objects = BTreeSet::from_iter(tree.files.keys().filter_map(|it| it.file_name()));
    let members = contents(file).map_or(Vec::new(), |it| it.parts);
    let mut plain = members.iter().filter(|it| it.marks.is_empty());
    plain.any(|it| it.name.file_name().is_some_and(|name| !objects.contains(name)))
}
