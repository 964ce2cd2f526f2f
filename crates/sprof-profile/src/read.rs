//! Gets a file's bytes to the reader of its format.

mod binary;
mod cursor;
mod detect;
mod extensible;
mod gcc;
mod mapping;
mod raw;
mod text;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use bytes::Bytes;

pub(crate) use self::extensible::{SectionIndex, SymbolList};
use self::mapping::Mapping;
use crate::{Error, Format, Location, ProfileFile, ReadOptions, limits};

/// Enough to tell the formats apart, and to recognize files given by mistake.
const HEAD_SIZE: u64 = 64;

/// The largest line offset, where a format checks it.
const MAX_OFFSET: u32 = 0xffff;

pub(crate) fn path(path: &Path, options: &ReadOptions) -> Result<ProfileFile, Error> {
    if path == Path::new("-") {
        return stream(io::stdin().lock(), None, options);
    }
    let file = File::open(path).map_err(Error::system)?;
    let metadata = file.metadata().map_err(Error::system)?;
    check_size(metadata.len())?;
    stream(&file, metadata.is_file().then_some(&file), options)
}

pub(crate) fn bytes(bytes: Vec<u8>, options: &ReadOptions) -> Result<ProfileFile, Error> {
    whole(bytes.into(), None, options)
}

fn whole(
    bytes: Bytes,
    mapping: Option<&Mapping>,
    options: &ReadOptions,
) -> Result<ProfileFile, Error> {
    check_size(bytes.len() as u64)?;
    match detect::format(&bytes) {
        Format::Text => text::read(&bytes[..], &bytes, options),
        Format::RawBinary => raw::read(&bytes, options),
        Format::ExtensibleBinary => extensible::read(&bytes, mapping, options),
        Format::Gcc => gcc::read(&bytes),
    }
}

/// Text is needed only once, so it streams through a small buffer. Binary files are mapped if
/// they can be, since most of their pages may never be needed.
fn stream(
    mut input: impl Read,
    regular_file: Option<&File>,
    options: &ReadOptions,
) -> Result<ProfileFile, Error> {
    let mut head = Vec::with_capacity(HEAD_SIZE as usize);
    input.by_ref().take(HEAD_SIZE).read_to_end(&mut head).map_err(Error::system)?;
    if detect::format(&head) == Format::Text {
        return text::read(head.as_slice().chain(input), &head, options);
    }
    if let Some(mapping) = regular_file.and_then(Mapping::new) {
        return whole(Bytes::from_owner(mapping.clone()), Some(&mapping), options);
    }
    let mut all = head;
    input.take(limits::FILE_SIZE).read_to_end(&mut all).map_err(Error::system)?;
    bytes(all, options)
}

fn check_size(size: u64) -> Result<(), Error> {
    if size > limits::FILE_SIZE {
        return Err(Error::past_limit("bytes", limits::FILE_SIZE).while_opening());
    }
    Ok(())
}

/// Flow-sensitive discriminators gain bits in each back-end pass. Only the base bits exist yet
/// when the IR is annotated.
fn base_location(location: Location, flow_sensitive: bool) -> Location {
    if flow_sensitive { location.without_pass_bits() } else { location }
}
