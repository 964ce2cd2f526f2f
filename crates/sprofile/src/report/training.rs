//! The work of the training that its profile lacks. No share of applied samples can show that.

use std::path::Path;

use sprof_hosts::Llvm;
use sprof_writer::{Coverage, Note, Part, Status};

use crate::names;
use crate::terminal::share;

/// Less code than this within a profiled program is not worth anybody's work.
const NOTABLE_PERCENT: f64 = 2.0;
/// Other programs and libraries can seldom be rebuilt, so they are named only from this share on.
const NOTABLE_PERCENT_ELSEWHERE: f64 = 20.0;

pub struct Training(Coverage);

impl Training {
    /// Returns nothing for a profile that does not tell.
    pub fn of_profile(profile: &Path) -> Option<Self> {
        Some(Self(Note::read(profile)?.coverage)).filter(|it| !it.0.parts().is_empty())
    }

    pub fn describe(&self) -> String {
        let profiled = 100.0 * self.0.share(Status::Profiled).unwrap_or_default();
        let (profiled, rest) = (share(profiled), share(100.0 - profiled));
        format!("{profiled} of its CPU time is in the profile, and {rest} was left out")
    }

    fn notable(&self, least_percent: f64) -> impl Iterator<Item = (&Part, String)> {
        let parts = self.0.parts().iter().map(|it| (it, 100.0 * it.seconds / self.0.seconds()));
        parts.filter(move |it| it.1 >= least_percent).map(|(part, percent)| (part, share(percent)))
    }

    /// A sentence for each large piece of a profiled program that another compiler could bring in.
    pub fn omissions(&self) -> Vec<String> {
        let describe = |(part, share): (&Part, String)| {
            let functions = Vec::from_iter(part.functions.iter().map(|it| names::short(it)));
            format!(
                "{share} of the training's time, in code of {} that sprof did not compile, such \
                 as {}. Unless that is assembly code or prebuilt, it needs clang {} as its \
                 compiler, also in a build script.",
                part.binary.as_deref().unwrap_or("the program"),
                functions.join(", "),
                Llvm::range()
            )
        };
        let parts = self.notable(NOTABLE_PERCENT).filter(|it| it.0.status == Status::NoFlags);
        parts.map(describe).collect()
    }

    /// Where else much of the time went.
    pub fn elsewhere(&self) -> Vec<String> {
        let describe = |(part, share): (&Part, String)| {
            let place = match part.status {
                Status::Profiled | Status::NoFlags => return None,
                Status::Kernel => "the kernel",
                Status::Generated => "generated code",
                Status::NotStopped => "threads that could not be stopped",
                Status::StandardLibrary => "Rust's precompiled standard library",
                _ => part.binary.as_deref()?,
            };
            Some(format!("{share} of the training's time, in {place}."))
        };
        self.notable(NOTABLE_PERCENT_ELSEWHERE).filter_map(describe).collect()
    }
}
