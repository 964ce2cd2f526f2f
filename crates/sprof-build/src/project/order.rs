//! What the driver is asked for, and what it hands back.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;

use crate::intercept::{Entry, Session};
use crate::plugin::Choice;
use crate::request::Request;

/// What holds for all the builds of a project.
pub struct Options {
    pub plugins: Choice,
    pub entry: Entry,
    /// A build that names gcc gets clang all the same.
    pub replaces_gcc: bool,
    /// Files and folders whose code may be used as it is.
    pub prebuilt: Vec<PathBuf>,
    /// A shell command to run before a build that is for another purpose than the last one.
    pub clean: Option<String>,
}

pub struct Order<'a> {
    /// The build's command, by which the next build of the same things is recognized.
    pub name: &'a OsStr,
    /// Runs that command within a session. It may be called more than once.
    pub run: &'a mut dyn FnMut(&Session) -> anyhow::Result<()>,
    /// `None` for a plain build.
    pub request: Option<&'a Request>,
    /// Every module must have its report, even at the price of compiling it again.
    pub needs_reports: bool,
    /// What it makes is withdrawn if the project is abandoned, or this process is killed.
    pub is_tentative: bool,
    /// A snapshot shares the files of the last build, so not even an installed copy may be written to.
    pub follows_snapshot: bool,
}

/// What a build that succeeded has left.
pub struct Built {
    /// The programs and shared libraries that have its stamp, and their copies.
    pub programs: BTreeSet<PathBuf>,
    /// The compilers that it ran, as it named them. Without any, it had nothing to do.
    pub compilers: BTreeSet<String>,
    /// One of those is a clang that has taken the place of the system's other compiler.
    pub has_substitute: bool,
    /// Whether any function got samples.
    pub has_samples: bool,
    /// The folders of its reports, unless a compiler cache has kept some from being written.
    pub reports: Option<Vec<PathBuf>>,
}
