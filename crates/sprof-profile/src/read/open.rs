//! Gets a file's bytes to the reader of its format.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::detect::{self, Format};
use super::extensible::index::SectionIndex;
use super::mapping::Mapping;
use super::{FileInfo, ReadOptions, check_size, extensible, gcc, raw, text};
use crate::flatten::Decoded;
use crate::table::Table;
use crate::{Error, limits};

/// Enough to tell the formats apart, and to recognize files given by mistake.
const HEAD_SIZE: u64 = 4096;

pub(crate) enum Contents {
    /// Every profile was decoded when the file was opened.
    Decoded(Format, Arc<Decoded>),
    /// Each module decodes what it needs from an extensible binary file.
    Indexed(Box<SectionIndex>),
}

type Opened = Result<(FileInfo, Contents), Error>;

pub(crate) fn path(path: &Path, options: &ReadOptions) -> Opened {
    if path == Path::new("-") {
        return stream(io::stdin().lock(), None, options);
    }
    let file = File::open(path).map_err(Error::system)?;
    let metadata = file.metadata().map_err(Error::system)?;
    check_size(metadata.len())?;
    stream(&file, metadata.is_file().then_some(&file), options)
}

pub(crate) fn in_memory(bytes: Bytes, mapping: Option<&Mapping>, options: &ReadOptions) -> Opened {
    check_size(bytes.len() as u64)?;
    let format = detect::format(&bytes);
    match format {
        Format::Text => decoded(format, text::read(&bytes[..], &bytes, options)?),
        Format::RawBinary => decoded(format, raw::read(&bytes, options)?),
        Format::Gcc => decoded(format, gcc::read(&bytes)?),
        Format::ExtensibleBinary => extensible::read(&bytes, mapping, options)
            .map(|(info, index)| (info, Contents::Indexed(Box::new(index)))),
    }
}

fn decoded(format: Format, (info, table): (FileInfo, Table)) -> Opened {
    Ok((info, Contents::Decoded(format, Decoded::new(table))))
}

/// Text is needed only once, so it streams through a small buffer. Binary files are mapped if
/// they can be, since most of their pages may never be needed.
fn stream(mut input: impl Read, regular_file: Option<&File>, options: &ReadOptions) -> Opened {
    let mut head = Vec::with_capacity(HEAD_SIZE as usize);
    input.by_ref().take(HEAD_SIZE).read_to_end(&mut head).map_err(Error::system)?;
    if detect::format(&head) == Format::Text {
        return decoded(Format::Text, text::read(head.as_slice().chain(input), &head, options)?);
    }
    if let Some(mapping) = regular_file.and_then(Mapping::new) {
        return in_memory(Bytes::from_owner(mapping.clone()), Some(&mapping), options);
    }
    let mut all = head;
    input.take(limits::FILE_SIZE).read_to_end(&mut all).map_err(Error::system)?;
    in_memory(all.into(), None, options)
}
