//! Builds, adds up and writes LLVM sample profiles.
//!
//! A [`Draft`] is a profile that can be edited. [`encode`] writes it as text or in the extensible
//! binary format, with a [`Note`] that tells how it was recorded.

mod binary;
mod coverage;
mod draft;
mod import;
mod note;
mod samples;
mod text;

pub use binary::replace_layouts;
pub use coverage::{Coverage, Part, Status};
pub use draft::{Context, Draft, Spelling};
pub use note::{Build, Note};
pub use samples::{Name, Record, Samples};

use sprof_profile::format::MAX_OFFSET;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    ExtensibleBinary,
}

/// Why a profile cannot be written in a format.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    #[error("text cannot hold MD5 hashes in place of names; use `--format extbinary`")]
    HashedNames,

    #[error("the binary format cannot hold a line offset above {MAX_OFFSET}; use `--format text`")]
    LargeOffset,
}

/// The contents of a profile's file.
pub fn encode(draft: &Draft, note: Option<&Note>, format: Format) -> Result<Vec<u8>, EncodeError> {
    let note = note.map(|note| format!("{note}\n")).unwrap_or_default().into_bytes();
    match format {
        Format::Text if draft.spelling != Spelling::Symbols => Err(EncodeError::HashedNames),
        Format::Text => Ok([draft.to_text(), note].concat()),
        Format::ExtensibleBinary if !binary::can_hold(draft) => Err(EncodeError::LargeOffset),
        Format::ExtensibleBinary => Ok(binary::encode(draft, note)),
    }
}
