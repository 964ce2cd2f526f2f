//! What the loader did with a profile.
//!
//! The plugin writes a file in the [`Report`] format for each module. `sums` adds up those of a
//! build into one summary, as data: it knows no terminal and no HTML.

#[cfg(feature = "sums")]
pub mod figures;
mod format;
#[cfg(feature = "sums")]
pub mod names;
#[cfg(feature = "sums")]
pub mod sums;

pub use format::{
    Body, CallSite, Cause, Decision, Defined, FORMAT, Fate, Function, Mode, Phase, Profile, Record,
    Report, Source, SourceFile, VERSION,
};
