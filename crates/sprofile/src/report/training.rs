//! The work of the training that its profile lacks. No share of applied samples can show that.

use std::path::Path;

use sprof_hosts::Llvm;
use sprof_writer::{Coverage, Note, Part, Status};

use crate::names;
use crate::terminal::share;

/// Code with a smaller share of the time is not worth anybody's work.
const NOTABLE_PERCENT: f64 = 2.0;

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

    /// A sentence for each large piece of a profiled program that another compiler could bring in.
    pub fn omissions(&self) -> Vec<String> {
        let describe = |part: &Part| {
            let percent = 100.0 * part.seconds / self.0.seconds();
            let functions = Vec::from_iter(part.functions.iter().map(|it| names::short(it)));
            (part.status == Status::NoFlags && percent >= NOTABLE_PERCENT).then(|| {
                format!(
                    "{} of the training's time, in code of {} that sprof did not compile, such as \
                     {}. C code, also that of a build script, needs clang {} and its plugin.",
                    share(percent),
                    part.binary.as_deref().unwrap_or("the program"),
                    functions.join(", "),
                    Llvm::range()
                )
            })
        };
        self.0.parts().iter().filter_map(describe).collect()
    }
}
