//! The files that sprof has seen the builds of one project make.
//!
//! It only says where to look. A ledger that is lost or damaged costs a second run of the build.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::identity::Identity;
use crate::intercept::journal::{Job, Treatment};

/// The name holds the format's version.
const FILE_NAME: &str = "ledger-2.json";
const MAX_COMMANDS: usize = 8;

/// A hash of a build's command.
pub type CommandId = u64;

/// A hash of all that a build's objects depend on besides the project: the stamp, and also the
/// plugin and the compiler, which a stamp leaves out so that programs stay reproducible.
pub type Edition = u64;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Compiled,
    /// It is the same in every build.
    Exempt,
    /// Its compiler cannot run sprof.
    Unfit,
    /// The build made it from compiled files, as by `ar`, `mv` or `install`.
    Derived,
}

#[derive(Serialize, Deserialize)]
pub struct Product {
    pub origin: Origin,
    pub identity: Identity,
    /// `None` until a build has succeeded that it may have taken stale code from.
    pub edition: Option<Edition>,
    /// The last to make it.
    pub command: CommandId,
}

/// What is known of a command since it last succeeded.
#[derive(Serialize, Deserialize)]
pub struct Success {
    pub command: CommandId,
    pub edition: Edition,
    /// The name of the folder of its reports.
    pub reports: Option<String>,
    /// The families of the targets that it has been seen to compile for.
    #[serde(default)]
    pub families: BTreeSet<String>,
    /// Files that it does not make. They are left alone for as long as they stay as they are.
    pub foreign: BTreeMap<PathBuf, Identity>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    pub products: BTreeMap<PathBuf, Product>,
    /// The latest is the last.
    successes: Vec<Success>,
}

impl Ledger {
    pub fn read(state: &Path) -> Self {
        let text = fs::read(state.join(FILE_NAME)).unwrap_or_default();
        serde_json::from_slice(&text).unwrap_or_default()
    }

    /// Forgets the files that are gone, and those whose names JSON cannot hold.
    pub fn write(&mut self, state: &Path) -> anyhow::Result<()> {
        self.products.retain(|path, _| path.to_str().is_some() && path.exists());
        self.successes.iter_mut().for_each(|it| it.foreign.retain(|it, _| it.to_str().is_some()));
        let file = state.join(FILE_NAME);
        fs::create_dir_all(state)
            .and_then(|()| {
                sprof_files::write_atomically(&file, |out| Ok(serde_json::to_writer(out, self)?))
            })
            .with_context(|| format!("cannot write {}", file.display()))
    }

    pub fn success_of(&self, command: CommandId) -> Option<&Success> {
        self.successes.iter().find(|it| it.command == command)
    }

    /// What the build has `made` is now known to be free of stale code.
    pub fn enter_success(&mut self, success: Success, made: &BTreeSet<PathBuf>) {
        let products = self.products.iter_mut().filter(|(file, _)| made.contains(*file));
        products.for_each(|(_, product)| product.edition = Some(success.edition));
        self.successes.retain(|it| it.command != success.command);
        self.successes.push(success);
        self.successes.drain(..self.successes.len().saturating_sub(MAX_COMMANDS));
    }

    pub fn report_folders(&self) -> BTreeSet<&str> {
        self.successes.iter().filter_map(|it| it.reports.as_deref()).collect()
    }

    /// A command may have come to make a file, so each new edition asks again.
    pub fn doubt_foreign(&mut self, command: CommandId, edition: Edition) {
        let own = self.successes.iter_mut().filter(|it| it.command == command);
        own.filter(|it| it.edition != edition).for_each(|it| it.foreign.clear());
    }

    pub fn is_foreign(&self, command: CommandId, file: &Path) -> bool {
        let known = self.success_of(command).and_then(|it| it.foreign.get(file));
        known.is_some_and(|&identity| Identity::of(file) == Some(identity))
    }

    pub fn products_of(&self, command: CommandId) -> impl Iterator<Item = (&PathBuf, &Product)> {
        self.products.iter().filter(move |(_, product)| product.command == command)
    }

    pub fn folders(&self) -> BTreeSet<&Path> {
        self.products.keys().filter_map(|file| file.parent()).collect()
    }

    pub fn enter(
        &mut self,
        file: &Path,
        origin: Origin,
        command: CommandId,
        edition: Option<Edition>,
    ) {
        if let Some(identity) = Identity::of(file) {
            self.products.insert(file.to_owned(), Product { origin, identity, edition, command });
        }
    }

    /// Returns the files that the jobs wrote.
    pub fn enter_jobs(
        &mut self,
        jobs: &[Job],
        command: CommandId,
        edition: Edition,
    ) -> BTreeSet<PathBuf> {
        let mut written = BTreeSet::new();
        for job in jobs {
            let origin = match job.treatment {
                Treatment::Flagged => Origin::Compiled,
                Treatment::Exempt => Origin::Exempt,
                Treatment::Unfit(_) => Origin::Unfit,
                Treatment::Copied => Origin::Derived,
            };
            let stands_alone = job.inputs.is_empty() && origin != Origin::Derived;
            for (file, _) in job.written() {
                self.enter(&file, origin, command, stands_alone.then_some(edition));
                written.insert(file);
            }
        }
        written
    }
}
