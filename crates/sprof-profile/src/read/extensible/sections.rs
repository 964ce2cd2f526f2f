//! The section table, and the bytes of each section.

use std::slice::SliceIndex;

use bytes::Bytes;
use flate2::{Decompress, FlushDecompress, Status};

use crate::error::{Error, Reason};
use crate::format::{MAGIC, flag, section};
use crate::limits;
use crate::read::binary;
use crate::read::cursor::{Cursor, Region};
use crate::read::mapping::Mapping;

/// Deflate cannot expand its input by more than this factor.
const MAX_EXPANSION: u64 = 1032;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Summary,
    Names,
    Symbols,
    Offsets,
    Metadata,
    Contexts,
    Profiles,
}

impl Kind {
    fn from_code(code: u64) -> Option<Self> {
        Some(match code {
            section::SUMMARY => Self::Summary,
            section::NAMES => Self::Names,
            section::SYMBOLS => Self::Symbols,
            section::OFFSETS => Self::Offsets,
            section::METADATA => Self::Metadata,
            section::CONTEXTS => Self::Contexts,
            section::PROFILES => Self::Profiles,
            _ => return None,
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Summary => "summary",
            Self::Names => "name table",
            Self::Symbols => "symbol list",
            Self::Offsets => "function offset table",
            Self::Metadata => "function metadata",
            Self::Contexts => "context table",
            Self::Profiles => "profile section",
        }
    }

    fn known_flags(self) -> u64 {
        use flag::*;
        let specific = match self {
            Self::Summary => PARTIAL | CONTEXT_SENSITIVE | FLOW_SENSITIVE | PRE_INLINED | VTABLES,
            Self::Names => MD5 | FIXED_LENGTH_MD5 | UNIQ_SUFFIX,
            Self::Offsets => ORDERED,
            Self::Metadata => PROBE_BASED | HAS_ATTRIBUTES,
            Self::Symbols | Self::Contexts | Self::Profiles => 0,
        };
        COMPRESSED | FLAT | specific
    }
}

#[derive(Clone)]
pub(super) struct Section {
    pub kind: Kind,
    /// Decompressed, if it was compressed.
    pub data: Bytes,
    flags: u64,
    region: Region,
    mapping: Option<Mapping>,
}

impl Section {
    /// Whether any of `flags` is set.
    pub fn has(&self, flags: u64) -> bool {
        self.flags & flags != 0
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(&self.data, self.region)
    }

    pub fn cursor_at(&self, offset: u64) -> Result<Cursor<'_>, Error> {
        let mut cursor = self.cursor();
        cursor.bytes(offset)?;
        Ok(cursor)
    }

    /// Says that a part of the data will not be needed soon.
    pub fn release(&self, part: impl SliceIndex<[u8], Output = [u8]>) {
        if let Some(mapping) = &self.mapping {
            mapping.release(&self.data[part]);
        }
    }

    /// Decompresses the data, and takes its size out of `budget`.
    fn decompress(&mut self, budget: &mut u64) -> Result<(), Error> {
        let mut cursor = self.cursor();
        let (size, compressed_size) = (cursor.number()?, cursor.number()?);
        let stream = cursor.clone().bytes(compressed_size)?;
        let failure = |cause: &str| cursor.error(Reason::Uncompress, cause);
        if size > compressed_size * MAX_EXPANSION {
            return Err(failure(&format!("{compressed_size} bytes cannot expand to {size}")));
        }
        let too_large = || Error::past_limit("decompressed bytes", limits::DECOMPRESSED_SIZE);
        *budget = budget.checked_sub(size).ok_or_else(too_large)?;

        let mut data = Vec::new();
        if usize::try_from(size).map_or(true, |size| data.try_reserve_exact(size).is_err()) {
            return Err(failure(&format!("there is no memory for {size} bytes")));
        }
        let status =
            Decompress::new(true).decompress_vec(stream, &mut data, FlushDecompress::Finish);
        if !matches!(status, Ok(Status::StreamEnd)) || data.len() as u64 != size {
            return Err(failure(&format!("this is not a zlib stream of {size} bytes")));
        }
        self.release(..);
        self.data = data.into();
        self.region.file_offset = None;
        Ok(())
    }
}

/// The sections to read, in the order of the table.
pub(super) fn read(
    file: &Bytes,
    mapping: Option<&Mapping>,
    skip_flat: bool,
) -> Result<Vec<Section>, Error> {
    let mut sections = Vec::new();
    let (mut stored, mut budget) = (0, limits::DECOMPRESSED_SIZE);
    for [code, flags, offset, size] in table(file).map_err(Error::while_opening)? {
        let Some(kind) = Kind::from_code(code).filter(|_| size > 0) else { continue };
        let data = slice(file, kind, offset, size)?;
        // Sections that share bytes would make the work quadratic in the size of the file.
        stored += data.len();
        if stored > file.len() {
            return Err(Cursor::over_file(file).error(Reason::Malformed, "the sections overlap"));
        }
        if skip_flat && flags & flag::FLAT != 0 {
            continue;
        }
        check_flags(kind, flags)?;
        let region = Region { name: kind.name(), file_offset: Some(offset as usize) };
        let mut section = Section { kind, data, flags, region, mapping: mapping.cloned() };
        if section.has(flag::COMPRESSED) {
            section.decompress(&mut budget)?;
        }
        sections.push(section);
    }
    Ok(sections)
}

/// The bytes of sprof's own section, if `file` is an extensible binary profile that has one.
pub fn own_section(file: &[u8]) -> Option<&[u8]> {
    raw_sections(file)?.into_iter().find(|it| it.kind == section::SPROF).map(|it| it.bytes)
}

/// A section as it is stored.
pub struct RawSection<'a> {
    pub kind: u64,
    pub flags: u64,
    pub bytes: &'a [u8],
}

/// Every section, if `file` is a whole extensible binary profile.
pub fn raw_sections(file: &[u8]) -> Option<Vec<RawSection<'_>>> {
    let section = |[kind, flags, offset, size]: [u64; 4]| {
        let bytes =
            file.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)?;
        Some(RawSection { kind, flags, bytes })
    };
    file.starts_with(MAGIC).then(|| table(file).ok())??.into_iter().map(section).collect()
}

/// The type, flags, offset and size of each section.
fn table(file: &[u8]) -> Result<Vec<[u64; 4]>, Error> {
    let mut cursor = Cursor::over_file(file);
    binary::magic_and_version(&mut cursor)?;
    let mut word = || cursor.u64_le().map_err(Error::reported);
    (0..word()?).map(|_| Ok([word()?, word()?, word()?, word()?])).collect()
}

fn slice(file: &Bytes, kind: Kind, offset: u64, size: u64) -> Result<Bytes, Error> {
    let end = offset.saturating_add(size);
    if end > file.len() as u64 {
        let (name, length) = (kind.name(), file.len());
        return Err(Error::new(Reason::Truncated)
            .note(format!("the {name} ends at byte {end}, but the file has only {length} bytes"))
            .note("the file is truncated or damaged; copy or generate it again"));
    }
    Ok(file.slice(offset as usize..end as usize))
}

/// A flag may change how its section is encoded, so an unknown one cannot be ignored.
fn check_flags(kind: Kind, flags: u64) -> Result<(), Error> {
    match flags & !kind.known_flags() {
        0 => Ok(()),
        unknown => Err(Error::new(Reason::UnsupportedVersion)
            .note(format!(
                "the {} has flag bit {}, which is newer than LLVM 23",
                kind.name(),
                unknown.trailing_zeros()
            ))
            .note(binary::CONVERT)),
    }
}
