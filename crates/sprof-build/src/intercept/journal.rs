//! What the tools of one build did. Its wrappers append that to a file.
//!
//! A job's outputs are entered before it starts, so that they are known after a kill too.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::parent_id;
use std::path::{self, Path, PathBuf};

use nix::fcntl::{Flock, FlockArg};
use procfs::process::Process;
use serde::{Deserialize, Serialize};
use sprof_stamp::{Contents, Outcome, Stamp};

use super::plan::{JOURNAL_FILE, name_of};
use crate::identity::Identity;

/// What the wrapper did with a job.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Treatment {
    /// It got the build's flags, which for a plain build are none.
    Flagged,
    /// It is the same in every build, as assembly code, a build script or an eBPF object is.
    Exempt,
    /// sprof cannot run in its compiler, for this reason.
    Unfit(String),
    /// It copies files.
    Copied,
}

/// One run of a tool. Its paths are absolute.
#[derive(Serialize, Deserialize)]
pub struct Job {
    /// Without its folder.
    pub program: String,
    pub treatment: Treatment,
    pub sources: Vec<PathBuf>,
    /// The objects and libraries that it links.
    pub inputs: Vec<PathBuf>,
    /// Each with the file that was there before.
    outputs: Vec<(PathBuf, Option<Identity>)>,
    /// The family of the target that it compiles for, if it is a compiler's.
    pub family: Option<String>,
    /// A cache may have answered, and then the plugin wrote no report.
    pub has_launcher: bool,
    /// A build system has started it, which unlike a plain script may have skipped other jobs.
    pub is_scheduled: bool,
}

/// Something that the user should hear of, once for the whole build.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Remark {
    /// This source could not be assembled with probes.
    NoProbes(PathBuf),
    OwnProfileDropped,
    /// The linker of a link with LTO cannot load the plugin, for this reason.
    LinkWithoutPlugin(String),
    /// This rustc needed `RUSTC_BOOTSTRAP` in its environment.
    Bootstrapped(String),
}

/// What the marks in some files say.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub is_stamped: bool,
    pub is_optimized: bool,
    pub is_sampled: bool,
}

impl Evidence {
    pub fn of(contents: &Contents, stamp: Option<Stamp>) -> Self {
        let own = contents.marks().filter(|mark| Some(mark.stamp) == stamp);
        let best = own.map(|mark| mark.outcome).max();
        Self {
            is_stamped: best.is_some(),
            is_optimized: best > Some(Outcome::Unoptimized),
            is_sampled: best == Some(Outcome::Sampled),
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            is_stamped: self.is_stamped || other.is_stamped,
            is_optimized: self.is_optimized || other.is_optimized,
            is_sampled: self.is_sampled || other.is_sampled,
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Line {
    Started(Job),
    /// A link has ended. The build may remove its output, with the folder that it was made in.
    Linked(Evidence),
    /// A compile has failed that needs no other job's output.
    Failed,
    Remark(Remark),
}

/// The journal holds text. A file of another name is merely not found again.
fn absolute(path: &Path) -> PathBuf {
    PathBuf::from(&*path::absolute(path).unwrap_or_default().to_string_lossy())
}

/// Whether anything but shells lies between this wrapper and the `sprofile` that runs the build.
fn is_below_build_system() -> bool {
    let mut id = parent_id() as i32;
    while let Ok(ancestor) = Process::new(id).and_then(|process| process.stat()) {
        if !["sh", "dash", "bash"].contains(&&*ancestor.comm) {
            return ancestor.comm != "sprofile";
        }
        id = ancestor.ppid;
    }
    true
}

impl Job {
    pub fn new(program: &OsStr, treatment: Treatment, outputs: &[PathBuf]) -> Self {
        Self {
            program: name_of(program).to_owned(),
            treatment,
            sources: Vec::new(),
            inputs: Vec::new(),
            outputs: outputs.iter().map(|it| (absolute(it), Identity::of(it))).collect(),
            family: None,
            has_launcher: false,
            is_scheduled: is_below_build_system(),
        }
    }

    pub fn reading(self, sources: &[PathBuf], inputs: &[PathBuf]) -> Self {
        let all = |paths: &[PathBuf]| paths.iter().map(|path| absolute(path)).collect();
        Self { sources: all(sources), inputs: all(inputs), ..self }
    }

    /// The files that it made and that are still there, and for each whether it replaced one.
    pub fn written(&self) -> impl Iterator<Item = (PathBuf, bool)> {
        self.outputs.iter().filter_map(|(path, before)| {
            Identity::of(path).filter(|now| Some(*now) != *before)?;
            Some((fs::canonicalize(path).ok()?, before.is_some()))
        })
    }
}

/// A wrapper's end of the journal. It holds a shared lock for as long as the tool runs.
///
/// A build that has dropped its privileges cannot write to the file. It goes on without, since its
/// products are found by their stamps.
pub struct Writer(Option<Flock<File>>);

impl Writer {
    pub fn open(session: &Path) -> Self {
        let file = File::options().append(true).open(session.join(JOURNAL_FILE));
        Self(file.ok().and_then(|file| Flock::lock(file, FlockArg::LockShared).ok()))
    }

    pub fn start(&self, job: Job) -> io::Result<()> {
        self.append(&Line::Started(job))
    }

    pub fn linked(&self, outputs: &[PathBuf], stamp: Option<Stamp>) -> io::Result<()> {
        let contents = outputs.iter().filter_map(|file| Contents::read(file).ok()?);
        let evidence = contents.map(|it| Evidence::of(&it, stamp));
        self.append(&Line::Linked(evidence.fold(Evidence::default(), Evidence::or)))
    }

    pub fn failed(&self) -> io::Result<()> {
        self.append(&Line::Failed)
    }

    pub fn remark(&self, remark: Remark) -> io::Result<()> {
        self.append(&Line::Remark(remark))
    }

    /// A single appending write keeps the lines of parallel jobs apart.
    fn append(&self, line: &Line) -> io::Result<()> {
        let Some(mut file) = self.0.as_deref() else { return Ok(()) };
        let mut text = serde_json::to_vec(line)?;
        text.push(b'\n');
        file.write_all(&text)
    }
}

#[derive(Default)]
pub struct Journal {
    pub jobs: Vec<Job>,
    pub remarks: BTreeSet<Remark>,
    pub of_links: Evidence,
    pub has_failed_compile: bool,
}

impl Journal {
    /// Skips the half line of a wrapper that was killed.
    pub fn read(session: &Path) -> io::Result<Self> {
        let (text, mut journal) = (fs::read(session.join(JOURNAL_FILE))?, Self::default());
        let lines = text.split(|&byte| byte == b'\n');
        for line in lines.filter_map(|line| serde_json::from_slice(line).ok()) {
            match line {
                Line::Started(job) => journal.jobs.push(job),
                Line::Linked(evidence) => journal.of_links = journal.of_links.or(evidence),
                Line::Failed => journal.has_failed_compile = true,
                Line::Remark(remark) => drop(journal.remarks.insert(remark)),
            }
        }
        Ok(journal)
    }

    /// Waits until no tool of the session is running.
    pub fn await_wrappers(session: &Path) -> io::Result<()> {
        let file = File::open(session.join(JOURNAL_FILE))?;
        Flock::lock(file, FlockArg::LockExclusive).map(drop).map_err(|(_, error)| error.into())
    }

    /// Those of the targets that the compiles with flags were for.
    pub fn families(&self) -> impl Iterator<Item = &String> {
        let flagged = self.compiles().filter(|job| job.treatment == Treatment::Flagged);
        flagged.filter_map(|job| job.family.as_ref())
    }

    pub fn compiles(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(|job| !job.sources.is_empty())
    }
}
