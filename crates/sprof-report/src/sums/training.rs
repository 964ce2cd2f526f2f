//! How much of the training's CPU time went to code that the build optimized, and where the rest
//! went. The share of counts that were applied cannot tell, since code that the profile leaves out
//! has no counts.

use std::fs;
use std::path::Path;

use serde::Serialize;
use sprof_hosts::Llvm;
use sprof_profile::{ProfileFile, ReadOptions};
use sprof_writer::{Note, Part, Status};

use crate::format::Profile;
use crate::names;

/// Code with a smaller share of the time is not worth anybody's work.
const NOTABLE_PERCENT: f64 = 1.0;
/// Another program or library with a smaller share, such as a test driver, gets no advice.
const WORTH_REBUILDING_PERCENT: f64 = 10.0;
/// The runtime libraries of C and C++, which nobody builds along with a project.
const RUNTIMES: [&str; 6] = ["ld-", "libc.", "libm.", "libgcc_s.", "libstdc++.", "libc++"];
const NAMED_FUNCTIONS: usize = 2;

/// All shares are of the training's CPU time.
#[derive(Serialize)]
pub struct Training {
    pub cpu_seconds: f64,
    /// How often the recorder stopped a thread.
    pub samples: u64,
    pub optimized_percent: f64,
    /// The largest first. With `optimized_percent`, they add up to 100.
    pub left_out: Vec<Omission>,
}

#[derive(Serialize)]
pub struct Omission {
    pub percent: f64,
    /// `Profiled` stands for code that is in the profile, but whose counts the build lost.
    pub status: Status,
    pub binary: Option<String>,
    /// A phrase that can follow "in".
    pub place: String,
    pub remedy: Option<String>,
}

/// What the build made of the profiled code, in shares from 0 to 1 of the profile's counts.
pub(super) struct Shortfall {
    pub lost: f64,
    pub precompiled: f64,
}

/// Returns nothing if the profile is gone, has been replaced, or does not say how it was recorded.
pub(super) fn read_note(profile: &Profile) -> Option<Note> {
    let path = Some(Path::new(&profile.path)).filter(|it| it.is_absolute() && it.is_file())?;
    let contents = fs::read(path).ok()?;
    let note = Note::of_file(&contents).filter(|note| !note.coverage.parts().is_empty())?;
    let file = ProfileFile::from_bytes(contents, &ReadOptions::default()).ok()?;
    (format!("{:016x}", file.fingerprint()) == profile.fingerprint).then_some(note)
}

impl Training {
    /// The profile has no times of single functions, so a share of its counts is taken for the same
    /// share of the profiled time.
    pub(super) fn new(note: &Note, Shortfall { lost, precompiled }: Shortfall) -> Self {
        let coverage = &note.coverage;
        let profiled = coverage.share(Status::Profiled).unwrap_or_default();
        let of_profiled = |status, share: f64| Part {
            status,
            seconds: share * profiled * coverage.seconds(),
            binary: None,
            functions: Vec::new(),
        };
        let shortfall = [
            of_profiled(Status::Profiled, lost),
            of_profiled(Status::StandardLibrary, precompiled),
        ];
        let unprofiled = coverage.parts().iter().filter(|part| part.status != Status::Profiled);
        let parts = unprofiled.chain(&shortfall).filter(|part| part.seconds > 0.0);
        let mut left_out = Vec::from_iter(parts.map(|it| Omission::new(it, coverage.seconds())));
        left_out.sort_by(|a, b| b.percent.total_cmp(&a.percent));
        Self {
            cpu_seconds: coverage.seconds(),
            samples: note.samples,
            optimized_percent: 100.0 * profiled * (1.0 - lost - precompiled).max(0.0),
            left_out,
        }
    }

    /// The omissions that are worth naming, and the sum of the others if that is.
    pub fn notable(&self) -> (&[Omission], Option<f64>) {
        let count = self.left_out.partition_point(|it| it.percent >= NOTABLE_PERCENT);
        let (named, others) = self.left_out.split_at(count);
        let rest: f64 = others.iter().map(|it| it.percent).sum();
        (named, (rest >= NOTABLE_PERCENT).then_some(rest))
    }

    /// The share of the time in notable parts that the user can bring in.
    pub fn curable_percent(&self) -> f64 {
        let curable = |it: &&Omission| it.remedy.is_some() || it.status == Status::Profiled;
        self.notable().0.iter().filter(curable).map(|it| it.percent).sum()
    }
}

impl Omission {
    fn new(part: &Part, all_seconds: f64) -> Self {
        let percent = 100.0 * part.seconds / all_seconds;
        let (status, binary) = (part.status, part.binary.clone());
        let functions = part.functions.iter().take(NAMED_FUNCTIONS).map(|it| names::short(it));
        let place = match Vec::from_iter(functions).join(", ") {
            _ if status == Status::Profiled => "code whose counts the build could not apply".into(),
            functions if functions.is_empty() => place(part),
            functions => format!("{}, such as {functions}", place(part)),
        };
        Self { percent, status, binary, place, remedy: remedy(part, percent) }
    }
}

/// Names the code that the time of `part` went to, in a phrase that can follow "in".
pub fn place(part: &Part) -> String {
    let binary = part.binary.as_deref().unwrap_or("the program");
    match part.status {
        Status::Profiled => format!("{binary}, which is profiled"),
        Status::Kernel => "the kernel".into(),
        Status::Generated => "code that was generated at run time".into(),
        Status::NotStopped => "threads that the recorder could not stop".into(),
        Status::System => format!("{binary}, which belongs to the system"),
        Status::NotChosen => format!("{binary}, which --binary did not name"),
        Status::Unreadable => format!("{binary}, which could not be read"),
        Status::NoLineTables | Status::NoFirstLines | Status::NoProbes => {
            format!("{binary}, which was not built for profiling")
        }
        Status::NoSymbols | Status::NoDebugFile => format!("{binary}, which is stripped"),
        Status::NoFlags => format!("code of {binary} that sprof did not compile"),
        Status::StandardLibrary => "Rust's precompiled standard library".into(),
        Status::NoDwo => format!("code of {binary} whose .dwo files are missing"),
        Status::Folded => format!("functions of {binary} that the linker folded into one"),
        Status::Other => format!("{binary}, for a reason that only a newer sprofile knows"),
    }
}

fn remedy(part: &Part, percent: f64) -> Option<String> {
    let binary = part.binary.as_deref().unwrap_or_default();
    let is_worth_rebuilding =
        percent >= WORTH_REBUILDING_PERCENT && !RUNTIMES.iter().any(|it| binary.starts_with(it));
    Some(match part.status {
        Status::NoFlags => format!(
            "Unless it is assembly code or prebuilt, compile it with clang {}, also in a build \
             script.",
            Llvm::range()
        ),
        Status::NoLineTables | Status::NoFirstLines | Status::NoProbes if is_worth_rebuilding => {
            "If it is part of the project, have the build command compile it with clang or rustc."
                .into()
        }
        Status::System if is_worth_rebuilding && binary.contains(".so") => {
            "To optimize it too, build it from source along with the project.".into()
        }
        Status::NotChosen => "Name it with --binary too, or leave that option out.".into(),
        Status::Unreadable => "Keep the file readable and unchanged during the training.".into(),
        Status::NoSymbols | Status::NoDebugFile => {
            "Train a copy that is not stripped, or give --debug-dir for its debug file.".into()
        }
        Status::NoDwo => "Give --debug-dir for the folder that holds them.".into(),
        Status::Folded => "Link the build for profiling without --icf.".into(),
        _ => return None,
    })
}
