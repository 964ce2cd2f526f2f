//! What a user should know about a profile that was written all the same.

use std::fmt::Debug;
use std::path::PathBuf;

/// How many names a message lists.
const MAX_NAMES: usize = 5;

/// Each message ends with the remedy, where there is one.
#[derive(Debug, thiserror::Error)]
pub enum Warning {
    #[error(
        "the profile lacks code of {binary:?}, whose split debug information is missing or of \
         another build: {}; put it back, pack it with llvm-dwp, or name its folder with --debug-dir",
        listed(.files)
    )]
    MissingDwo { binary: PathBuf, files: Vec<PathBuf> },

    #[error(
        "{:.0}% of the counts are left out, as they fell in functions of {binary:?} that were not \
         built with the flags of `sprofile flags`",
        100.0 * .share
    )]
    Undescribed { binary: PathBuf, share: f64 },

    #[error(
        "{:.0}% of the counts are left out, as the linker folded functions of {binary:?} into one, \
         such as {}, and their callers do not tell which ran; link it with -Wl,--icf=none",
        100.0 * .share,
        listed(.symbols)
    )]
    Folded { binary: PathBuf, share: f64, symbols: Vec<String> },

    #[error(
        "several binaries have different functions of one name, and only the hottest is kept: {}; \
         record each program with --binary for a profile of its own",
        listed(.0)
    )]
    Namesakes(Vec<String>),

    #[error("llvm-profgen says: {0}")]
    Profgen(String),

    #[error("the profile is context-sensitive, not pre-inlined: {0}")]
    NotPreinlined(String),
}

/// Quotes the first few items.
pub fn listed(items: &[impl Debug]) -> String {
    let mut shown = Vec::from_iter(items.iter().take(MAX_NAMES).map(|item| format!("{item:?}")));
    if items.len() > MAX_NAMES {
        shown.push(format!("and {} more", items.len() - MAX_NAMES));
    }
    shown.join(", ")
}
