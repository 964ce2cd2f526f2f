//! A project that this process has locked, and takes through its builds.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::{fs, io, mem};

use anyhow::Context;
use sprof_stamp::{FileKind, Stamp};
use xxhash_rust::xxh3::xxh3_64;

use super::build::{Build, Progress};
use super::guardian::Guardian;
use super::ledger::{Ledger, Origin, Success};
use super::order::{Built, Options, Order};
use super::place::{Lock, Place};
use super::recovery::{self, Unfinished};
use super::reports::{self, Store};
use super::standard::{Standard, contents, has_stamp};
use super::{companions, verdict};
use crate::intercept::session::Setup;
use crate::intercept::{Compilers, Session};
use crate::request::Request;
use crate::{Notice, Notify, child, list_of_files, shell};

pub struct Project {
    place: Place,
    options: Options,
    notify: Notify,
    compilers: Compilers,
    ledger: Ledger,
    /// The last build. More commands can compile with its flags, until the next one starts.
    latest: Option<Latest>,
    tentative: BTreeSet<Stamp>,
    has_told_of_compiler: bool,
    // The guardian must be dismissed before the lock is released.
    _guardian: Guardian,
    _lock: Lock,
}

struct Latest {
    session: Session,
    standard: Standard,
    progress: Progress,
}

impl Project {
    /// Waits for any other command that works on the project.
    pub fn open(place: Place, mut options: Options, notify: Notify) -> anyhow::Result<Self> {
        for path in &mut options.prebuilt {
            *path = fs::canonicalize(&*path)
                .with_context(|| format!("there is no prebuilt {}", path.display()))?;
        }
        let lock = Lock::take(&place.root, notify)?;
        let ledger = recovery::recover(&place, notify)?;
        companions::unpark(&ledger);
        Ok(Self {
            _guardian: Guardian::start(&place, &lock)?,
            _lock: lock,
            place,
            compilers: Compilers::choose(options.replaces_gcc),
            options,
            notify,
            ledger,
            latest: None,
            tentative: BTreeSet::new(),
            has_told_of_compiler: false,
        })
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    /// Succeeds only if the files that the build has left bear its stamp.
    pub fn build(&mut self, mut order: Order) -> anyhow::Result<Built> {
        let optimizing = order.request.filter(|request| request.optimizes());
        let store = optimizing.map(|it| Store::open(&self.place.state, it.fingerprint()));
        let store = store.transpose().context("cannot make a folder for reports")?;
        let renewed = store.as_ref().filter(|store| order.needs_reports && !store.is_complete());
        renewed.map(Store::renew).transpose()?;
        let standard = self.standard(&order, store.as_ref(), renewed.is_some());
        self.clean(standard)?;

        let folder = store.as_ref().map(|store| &*store.folder);
        let request = order.request.map(|it| it.clone().with_report(folder)).transpose()?;
        self.tentative.extend(standard.stamp.filter(|_| order.is_tentative));
        self.begin(request.as_ref(), standard)?;
        let progress = self.resume()?.0.run(&mut order)?;
        self.conclude(progress, store)
    }

    fn standard(&self, order: &Order, store: Option<&Store>, distrusts_unknown: bool) -> Standard {
        let compiler = (&self.compilers.c, self.compilers.replaces_gcc);
        let tools = order.request.map(|request| (request.fingerprint(), compiler));
        Standard {
            stamp: order.request.and_then(Request::stamp),
            edition: xxh3_64(format!("{tools:?} {:?}", store.map(Store::renewal)).as_bytes()),
            command: xxh3_64(order.name.as_encoded_bytes()),
            distrusts_unknown,
        }
    }

    fn clean(&self, standard: Standard) -> anyhow::Result<()> {
        let last = self.ledger.success_of(standard.command);
        let is_stale = |(file, product): (&PathBuf, _)| {
            standard.rejects(file, product) && !self.ledger.is_foreign(standard.command, file)
        };
        let is_current = last.is_some_and(|last| last.edition == standard.edition)
            && !self.ledger.products_of(standard.command).any(is_stale);
        if let Some(script) = self.options.clean.as_ref().filter(|_| !is_current) {
            // A project that was never configured has nothing to clean, and no rule for it.
            if let Err(error) = child::run(shell::command(script).stdout(io::stderr())) {
                child::check_for_interrupt()?;
                (self.notify)(Notice::Warning(format!("cleaning failed: {error:#}")));
            }
        }
        Ok(())
    }

    fn begin(&mut self, request: Option<&Request>, standard: Standard) -> anyhow::Result<()> {
        let plain = self.compilers.as_without_sprof();
        let session = Session::start(&Setup {
            request,
            compilers: if request.is_some() { &self.compilers } else { &plain },
            plugins: &self.options.plugins,
            entry: self.options.entry,
            state: &self.place.state,
            bypasses_caches: standard.distrusts_unknown,
        });
        let session = session.context("cannot wrap compilers")?;
        let Standard { command, edition, .. } = standard;
        let tentative = self.tentative.clone();
        Unfinished { session: session.folder().to_owned(), command, edition, tentative }
            .write(&self.place.state)
            .with_context(|| format!("cannot write to {}", self.place.state.display()))?;
        self.latest = Some(Latest { session, standard, progress: Progress::default() });
        Ok(())
    }

    fn resume(&mut self) -> anyhow::Result<(Build<'_>, &mut Progress)> {
        let Latest { session, standard, progress } =
            self.latest.as_mut().context("nothing is built")?;
        let (place, prebuilt, ledger) = (&self.place, &self.options.prebuilt, &mut self.ledger);
        let notify = self.notify;
        Ok((Build { place, prebuilt, notify, ledger, session, standard: *standard }, progress))
    }

    fn conclude(&mut self, progress: Progress, store: Option<Store>) -> anyhow::Result<Built> {
        let (build, _) = self.resume()?;
        let (standard, journal) = (build.standard, &progress.journal);
        let (evidence, has_unknown) = build.evidence(&progress);
        if let Some(stamp) = standard.stamp {
            if !evidence.is_stamped {
                return Err(verdict::nothing_stamped(journal));
            }
            let notices = verdict::shortcomings(journal, evidence, !stamp.is_for_profiling());
            notices.into_iter().for_each(build.notify);
        }
        let (foreign, leftovers) = (build.foreign_files(&progress), build.leftovers(&progress));
        self.tell_of_leftovers(leftovers);
        let compilers = BTreeSet::from_iter(journal.compiles().map(|job| job.program.clone()));
        let substitute = compilers.iter().find(|it| self.compilers.is_substitute(it)).cloned();
        if let Some(clang) = substitute.as_deref().filter(|_| standard.stamp.is_some()) {
            self.tell_of(clang);
        }

        let is_complete = |store: &&Store| {
            standard.distrusts_unknown || (!has_unknown && store.has_report_for_each(journal))
        };
        store.as_ref().filter(is_complete).map(Store::mark_complete).transpose()?;
        let (Standard { command, edition, .. }, reports) = (standard, store.as_ref());
        let reports = reports.map(|store| store.name.clone());
        self.enter_success(Success { command, edition, reports, foreign }, &progress.made)?;
        *self.resume()?.1 = progress;
        Ok(Built {
            programs: self.programs(standard),
            compilers,
            has_substitute: substitute.is_some(),
            has_samples: evidence.is_sampled,
            reports: store.filter(Store::is_complete).map(|store| store.folder),
        })
    }

    fn enter_success(&mut self, success: Success, made: &BTreeSet<PathBuf>) -> anyhow::Result<()> {
        let products = self.ledger.products.iter_mut().filter(|(file, _)| made.contains(*file));
        products.for_each(|(_, product)| product.edition = Some(success.edition));
        self.ledger.enter_success(success);
        reports::prune(&self.place.state, &self.ledger);
        self.ledger.write(&self.place.state)
    }

    fn programs(&self, standard: Standard) -> BTreeSet<PathBuf> {
        let is_program = |file: &&PathBuf| {
            file.extension().is_none_or(|it| !["o", "a", "rlib"].iter().any(|known| it == *known))
                && contents(file).is_some_and(|it| {
                    it.kind == FileKind::Linked && it.has(|stamp| standard.is_own(stamp))
                })
        };
        self.ledger.products.keys().filter(is_program).cloned().collect()
    }

    fn tell_of_leftovers(&self, leftovers: BTreeSet<PathBuf>) {
        // A tentative build is checked more strictly once it is the last.
        if !leftovers.is_empty() && self.tentative.is_empty() && self.place.is_shared() {
            (self.notify)(Notice::Warning(format!(
                "the build did not make these files again, so they stay as they were built:{}\n\
                 If it hides the steps that make them, add --clean. Otherwise, delete them.",
                list_of_files(leftovers)
            )));
        }
    }

    fn tell_of(&mut self, substitute: &str) {
        if !mem::replace(&mut self.has_told_of_compiler, true) {
            (self.notify)(Notice::Note(format!(
                "the build was compiled by {substitute}, and not by this system's `cc`, \
                 which is no clang"
            )));
        }
    }

    /// Gives the last build's flags to what `command` compiles, as `make check` does.
    pub fn admit(&self, command: &mut Command) {
        self.latest.iter().for_each(|latest| latest.session.admit(command));
    }

    /// Lets a Cargo that runs once the project is closed find the last build up to date.
    pub fn vouch_for(&self, cargo: &mut Command) {
        self.latest.iter().for_each(|latest| latest.session.vouch_for(cargo));
    }

    /// Takes the programs and libraries that a training `ran`, and returns those of the last build.
    /// Fails if it ran others of the project. What the training compiled is removed.
    pub fn review_training(
        &mut self,
        ran: &BTreeSet<PathBuf>,
    ) -> anyhow::Result<BTreeSet<PathBuf>> {
        let (mut build, progress) = self.resume()?;
        let known = BTreeSet::from_iter(build.ledger.products.keys().cloned());
        build.take_note(progress)?;
        let standard = build.standard;
        let is_own = |file: &PathBuf| has_stamp(file, |stamp| standard.is_own(stamp));
        let compiled = build.ledger.products.iter().filter(|it| it.1.origin == Origin::Compiled);
        recovery::remove(compiled.map(|it| it.0).filter(|it| !known.contains(*it) && is_own(it)));

        let search = build.search(&progress.tree);
        let ran = ran.iter().filter(|file| !search.is_prebuilt(file));
        let (trained, mut strangers): (Vec<_>, Vec<_>) = ran.partition(|file| is_own(file));
        strangers.retain(|file| match build.ledger.products.get(*file) {
            Some(product) => product.origin == Origin::Unfit || search.is_stale(file),
            None => file.starts_with(&build.place.root) && search.is_stale(file),
        });
        verdict::require_training_on_this_build(&strangers)?;
        drop(search);
        for copy in trained.iter().filter(|it| !known.contains(**it)) {
            build.ledger.enter(copy, Origin::Derived, standard.command, Some(standard.edition));
        }
        build.ledger.write(&build.place.state)?;
        Ok(trained.into_iter().cloned().collect())
    }

    /// Fails unless the last build has optimized what was `trained`, and has replaced every program
    /// and library that its command once built for profiling.
    pub fn require_optimized(&mut self, trained: &BTreeSet<PathBuf>) -> anyhow::Result<()> {
        let (build, _) = self.resume()?;
        let standard = build.standard;
        let is_unfit =
            |file: &&PathBuf| file.exists() && !has_stamp(file, |it| standard.is_own(it));
        let mut left = BTreeSet::from_iter(trained.iter().filter(is_unfit).cloned());
        let mut objects = Vec::new();
        for (file, product) in build.ledger.products_of(standard.command) {
            match contents(file).filter(|it| it.has(Stamp::is_for_profiling)).map(|it| it.kind) {
                // No link has used it, so it is a leftover of a test of the compiler.
                Some(FileKind::Object | FileKind::Bitcode)
                    if product.origin == Origin::Compiled =>
                {
                    objects.push(file);
                }
                Some(_) => drop(left.insert(file.clone())),
                None => {}
            }
        }
        recovery::remove(objects.into_iter());
        left.retain(|file| !build.prebuilt.iter().any(|it| file.starts_with(it)));
        verdict::require_none_left_for_profiling(&left)
    }

    /// Withdraws what the tentative builds have made.
    pub fn abandon(&mut self) {
        if let Some(Latest { standard, .. }) = &self.latest {
            let Self { place, ledger, tentative, notify, .. } = self;
            recovery::withdraw(place, ledger, standard.command, tentative, *notify);
        }
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        if self.place.is_shared() {
            companions::park(&self.ledger);
        }
        // If it stays, the next command tidies up once too often.
        let _ = Unfinished::remove(&self.place.state);
    }
}
