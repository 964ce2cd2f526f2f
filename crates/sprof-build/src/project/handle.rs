//! A project that this process has locked, and takes through its builds.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::{fs, io, mem};

use anyhow::Context;
use sprof_stamp::Stamp;
use xxhash_rust::xxh3::xxh3_64;

use super::build::{Build, Progress};
use super::guardian::Guardian;
use super::ledger::{Ledger, Success};
use super::order::{Built, Options, Order};
use super::place::{Lock, Place};
use super::recovery::{self, Unfinished};
use super::reports::{self, Store};
use super::review::Review;
use super::standard::Standard;
use super::{companions, training, verdict};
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
        self.ledger.doubt_foreign(standard.command, standard.edition);
        self.clean(standard)?;

        let folder = store.as_ref().map(|store| &*store.folder);
        let request = order.request.map(|it| it.clone().with_report(folder)).transpose()?;
        self.tentative.extend(standard.stamp.filter(|_| order.is_tentative));
        self.begin(request.as_ref(), standard)?;
        let progress = self.resume()?.0.run(&mut order)?;
        let built = self.conclude(standard, &progress, store)?;
        *self.resume()?.1 = progress;
        Ok(built)
    }

    fn standard(&self, order: &Order, store: Option<&Store>, distrusts_unknown: bool) -> Standard {
        let compiler = (&self.compilers.c, self.compilers.replaces_gcc);
        let tools = order.request.map(|request| (request.fingerprint(), compiler));
        let (renewal, clean) = (store.map(Store::renewal), &self.options.clean);
        Standard {
            stamp: order.request.and_then(Request::stamp),
            edition: xxh3_64(format!("{tools:?} {renewal:?} {clean:?}").as_bytes()),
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

    fn conclude(
        &mut self,
        standard: Standard,
        progress: &Progress,
        store: Option<Store>,
    ) -> anyhow::Result<Built> {
        let (review, journal) =
            (Review { standard, ledger: &self.ledger, progress }, &progress.journal);
        let evidence = review.evidence();
        verdict::judge(standard.stamp, journal, evidence)?.into_iter().for_each(self.notify);
        self.tell_of_leftovers(review.leftovers());
        let is_complete = |store: &&Store| {
            standard.distrusts_unknown
                || (store.has_report_for_each(journal) && !review.has_reused_unknown())
        };
        store.as_ref().filter(is_complete).map(Store::mark_complete).transpose()?;

        let (programs, foreign) = (review.programs(), review.foreign_files());
        let Standard { command, edition, .. } = standard;
        let earlier = self.ledger.success_of(command).into_iter().flat_map(|it| &it.families);
        let families = BTreeSet::from_iter(journal.families().chain(earlier).cloned());
        let folders = store.as_ref().filter(|it| it.is_complete()).map(|it| it.folders(&families));
        let reports = store.map(|store| store.name);
        self.ledger.enter_success(
            Success { command, edition, reports, families, foreign },
            &progress.made,
        );
        reports::prune(&self.place.state, &self.ledger);
        self.ledger.write(&self.place.state)?;

        let compilers = BTreeSet::from_iter(journal.compiles().map(|job| job.program.clone()));
        let substitute = compilers.iter().find(|it| self.compilers.is_substitute(it)).cloned();
        if let Some(clang) = substitute.as_deref().filter(|_| standard.stamp.is_some()) {
            self.tell_of(clang);
        }
        Ok(Built {
            programs,
            compilers,
            has_substitute: substitute.is_some(),
            has_samples: evidence.is_sampled,
            reports: folders,
        })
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
        training::review(&mut build, progress, ran)
    }

    /// Fails unless the last build has optimized what was `trained`, and left nothing for profiling.
    pub fn require_optimized(&mut self, trained: &BTreeSet<PathBuf>) -> anyhow::Result<()> {
        training::require_optimized(&self.resume()?.0, trained)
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
