//! A C or C++ project in the current folder, and its successive builds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Context;
use clap::ValueHint;
use xxhash_rust::xxh3::xxh3_64;

use super::audit;
use super::ledger::Ledger;
use super::snapshot;
use crate::flags::request::{Request, Stamp};
use crate::intercept::journal::Job;
use crate::intercept::session::{Compilers, Session};
use crate::{cache, child};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// A library, or a folder of them, that may be linked although this build does not compile it
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub prebuilt: Vec<PathBuf>,
}

/// What a build may keep of the earlier ones.
#[derive(Clone, Copy)]
pub enum Reuse {
    SameFlags,
    Nothing,
}

pub struct Project {
    root: PathBuf,
    /// Where sprof keeps what it knows of the project.
    folder: PathBuf,
    compilers: Compilers,
    prebuilt: Vec<PathBuf>,
    ledger: Ledger,
}

/// A build that succeeded. Until this is dropped, more commands can compile with its flags.
pub struct Build {
    session: Session,
    stamp: Stamp,
}

impl Build {
    pub fn admit(&self, command: &mut Command) {
        self.session.admit(command);
    }
}

impl Project {
    pub fn here(options: &Options) -> anyhow::Result<Self> {
        let root = env::current_dir().context("cannot tell the current folder")?;
        let name = format!("{:016x}", xxh3_64(root.as_os_str().as_encoded_bytes()));
        let folder = cache::folder(&Path::new("projects").join(name))?;
        let resolve = |path: &PathBuf| {
            fs::canonicalize(path).with_context(|| format!("cannot find {}", path.display()))
        };
        Ok(Self {
            compilers: Compilers::choose()?,
            prebuilt: options.prebuilt.iter().map(resolve).collect::<Result<_, _>>()?,
            ledger: Ledger::open(&folder),
            root,
            folder,
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Runs the build's command with the flags of `request`, or with none.
    pub fn build(
        &mut self,
        command: &mut Command,
        request: Option<&Request>,
        reuse: Reuse,
    ) -> anyhow::Result<Build> {
        let session = Session::start(&self.compilers, request).context("cannot wrap compilers")?;
        let build = Build { session, stamp: Stamp::of(request) };
        build.admit(command);
        self.ledger.withdraw_all_but(matches!(reuse, Reuse::SameFlags).then_some(build.stamp));
        let ran = child::run(command);
        let jobs = self.take_note(&build)?;
        ran.and_then(|()| self.audit(&build, &jobs)).inspect_err(|_| self.withdraw())?;
        self.ledger.bring_back_all();
        audit::require_compiles(&jobs)?;
        audit::warn_of_little_gain(&jobs);
        Ok(build)
    }

    /// Enters what was compiled so far in the ledger.
    pub fn take_note(&mut self, build: &Build) -> anyhow::Result<Vec<Job>> {
        let jobs = build.session.jobs().context("cannot read the list of compiles")?;
        self.ledger.enter(&outputs(&jobs), build.stamp)?;
        Ok(jobs)
    }

    /// Enters programs of the plain build that were put back in place.
    pub fn take_note_of_plain(&mut self, programs: Vec<PathBuf>) -> anyhow::Result<()> {
        self.ledger.enter(&BTreeSet::from_iter(programs), Stamp::of(None))
    }

    /// Makes the next build, with sprof or without, replace all that sprof has compiled.
    pub fn withdraw(&self) {
        self.ledger.withdraw_all_but(None);
    }

    /// The programs and shared libraries that a build made, and their copies in the project.
    pub fn programs(&self, build: &Build) -> anyhow::Result<BTreeSet<PathBuf>> {
        let linked = outputs(&build.session.jobs()?);
        Ok(snapshot::programs(linked, &self.root, build.session.started, &self.folder))
    }

    fn audit(&mut self, build: &Build, jobs: &[Job]) -> anyhow::Result<()> {
        audit::require_clang(jobs)?;
        let links = audit::Links {
            jobs,
            root: &self.root,
            started: build.session.started,
            current: self.ledger.hashes(build.stamp),
            prebuilt: &self.prebuilt,
        };
        let derived = links.require_current()?;
        self.ledger.enter(&derived, build.stamp)
    }
}

fn outputs(jobs: &[Job]) -> BTreeSet<PathBuf> {
    let written = jobs.iter().flat_map(|job| &job.outputs).filter(|output| output.was_written());
    written.filter_map(|output| fs::canonicalize(&output.path).ok()).collect()
}
