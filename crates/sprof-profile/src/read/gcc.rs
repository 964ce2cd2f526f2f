//! GCC's AutoFDO format: little-endian words, and no totals.

use bytes::Bytes;
use memchr::memchr;

use super::FileInfo;
use super::cursor::Cursor;
use crate::error::{Error, Reason};
use crate::name_table::{NameId, NameSet, NameTable};
use crate::summary::Overflow;
use crate::table::builder::Builder;
use crate::table::{CallTarget, ContextFrame, Table};
use crate::{Location, Name, Summary, Traits};

const HEADER_SIZE: u64 = 12;
const NAMES_TAG: u32 = 0xaa00_0000;
const FUNCTIONS_TAG: u32 = 0xac00_0000;
/// The one kind of value histogram that the format holds.
const INDIRECT_CALL_TAG: u32 = 7;

pub(super) fn read(file: &Bytes) -> Result<(FileInfo, Table), Error> {
    let mut reader =
        Reader { cursor: Cursor::over_file(file), ids: Vec::new(), builder: Builder::default() };
    reader.cursor.bytes(HEADER_SIZE).map_err(Error::while_opening)?;

    let mut names = NameTable::of_strings(file.clone());
    for _ in 0..reader.section(NAMES_TAG)? {
        let name = reader.string()?;
        reader.ids.push(names.intern(Name::Text(name)));
    }
    let mut counted = NameSet::new(&names);
    for _ in 0..reader.section(FUNCTIONS_TAG)? {
        reader.function(&mut counted)?;
    }
    let (table, _) = reader.builder.finish();
    let summary = Summary::of(&table, Overflow::Wrap);
    Ok((
        FileInfo {
            traits: Traits::default(),
            summary,
            names,
            has_vtables: false,
            warnings: Vec::new(),
            own_lines: Default::default(),
        },
        table,
    ))
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    ids: Vec<NameId>,
    builder: Builder,
}

impl<'a> Reader<'a> {
    fn tag(&mut self, expected: u32) -> Result<(), Error> {
        let found = self.cursor.u32_le()?;
        if found != expected {
            let cause = format!("expected the tag {expected:#x}, found {found:#x}");
            return Err(self.cursor.error(Reason::Malformed, cause));
        }
        Ok(())
    }

    /// Reads the start of a section, and returns its number of entries.
    fn section(&mut self, tag: u32) -> Result<u32, Error> {
        self.tag(tag)?;
        let _length = self.cursor.u32_le()?;
        self.cursor.u32_le()
    }

    fn string(&mut self) -> Result<&'a [u8], Error> {
        let words = self.cursor.u32_le()?;
        if words == 0 {
            return Err(self.cursor.error(Reason::Truncated, "a name has length 0"));
        }
        let padded = self.cursor.bytes(4 * u64::from(words))?;
        Ok(&padded[..memchr(0, padded).unwrap_or(padded.len())])
    }

    fn name(&mut self) -> Result<NameId, Error> {
        let index = self.cursor.u32_le()?;
        super::binary::entry(&self.cursor, &self.ids, index.into())
    }

    fn location(&mut self) -> Result<Location, Error> {
        self.cursor.u32_le().map(|word| Location::new(word >> 16, word & 0xffff))
    }

    /// GCC writes a function once for each of its aliases, so only the first copy with samples
    /// counts. LLVM still takes the head counts and the empty instances of the others.
    fn function(&mut self, counted: &mut NameSet) -> Result<(), Error> {
        let head = self.cursor.u64_le()?;
        let name = self.name()?;
        let is_first = !counted.contains(name);
        self.builder.open_root(&[ContextFrame::leaf(name)]);
        self.builder.current().head = head;

        let mut instances_left = vec![self.own_counts(is_first)?];
        while let Some(left) = instances_left.pop() {
            if left > 0 {
                let (location, name) = (self.location()?, self.name()?);
                self.builder.open_instance(location, name)?;
                instances_left.extend([left - 1, self.own_counts(is_first)?]);
                continue;
            }
            let total = self.builder.current().total;
            self.builder.close()?;
            if self.builder.depth() > 0 {
                self.add_to_total(total);
            } else if total > 0 {
                counted.insert(name);
            }
        }
        Ok(())
    }

    /// Reads a body's records, and returns its number of instances.
    fn own_counts(&mut self, keep: bool) -> Result<u32, Error> {
        let (records, instances) = (self.cursor.u32_le()?, self.cursor.u32_le()?);
        for _ in 0..records {
            let location = self.location()?;
            let (targets, count) = (self.cursor.u32_le()?, self.cursor.u64_le()?);
            if keep {
                self.builder.add_record(location, count);
                self.add_to_total(count);
            }
            for _ in 0..targets {
                self.tag(INDIRECT_CALL_TAG)?;
                let (index, count) = (self.cursor.u64_le()?, self.cursor.u64_le()?);
                let name = super::binary::entry(&self.cursor, &self.ids, index)?;
                if keep {
                    self.builder.add_call(CallTarget { location, name, count });
                }
            }
        }
        Ok(instances)
    }

    fn add_to_total(&mut self, count: u64) {
        let total = &mut self.builder.current().total;
        *total = total.saturating_add(count);
    }
}
