//! LLVM's extensible binary format: sections, of which one says where each profile starts.
//!
//! Opening a file checks and indexes every section but the profiles themselves. Those are decoded,
//! and checked, for each module that wants them.

pub mod index;
mod keys;
mod metadata;
mod sections;
mod symbols;

use std::sync::Arc;

use bytes::Bytes;

use self::index::{OffsetTable, ProfileSection, SectionIndex};
use self::keys::KeyTables;
use self::metadata::Metadata;
use self::sections::{Kind, Section};
pub use self::sections::{RawSection, own_section, raw_sections};
use super::cursor::Cursor;
use super::mapping::Mapping;
use super::{FileInfo, binary};
use crate::error::{Error, Reason};
use crate::format::flag;
use crate::name_table::NameTable;
use crate::{ReadOptions, Summary, Traits};

pub(super) fn read(
    file: &Bytes,
    mapping: Option<&Mapping>,
    options: &ReadOptions,
) -> Result<(FileInfo, SectionIndex), Error> {
    let sections = sections::read(file, mapping, options.skip_flat)?;
    let mut reader = Reader::new(&sections);
    for section in sections {
        reader.section(section, options)?;
    }
    reader.finish(file.slice_ref(own_section(file).unwrap_or_default()))
}

#[derive(Default)]
struct Reader {
    index: SectionIndex,
    summary: Option<Summary>,
    names: NameTable,
    keys: KeyTables,
    offsets: Option<OffsetTable>,
}

impl Reader {
    fn new(sections: &[Section]) -> Self {
        let mut tables = sections.iter().filter(|section| section.kind == Kind::Names);
        let md5 = tables.clone().any(|table| table.has(flag::MD5 | flag::FIXED_LENGTH_MD5));
        let names = match tables.next() {
            _ if md5 => NameTable::of_guids(),
            first => NameTable::of_strings(first.map(|it| it.data.clone()).unwrap_or_default()),
        };
        let traits = Traits { md5, ..Traits::default() };
        Self { index: SectionIndex { traits, ..SectionIndex::default() }, names, ..Self::default() }
    }

    fn section(&mut self, section: Section, options: &ReadOptions) -> Result<(), Error> {
        let cursor = &mut section.cursor();
        match section.kind {
            Kind::Summary => self.summary(&section, cursor)?,
            Kind::Names => self.names(&section, cursor)?,
            Kind::Contexts => self.keys.read_contexts(&section, cursor)?,
            Kind::Offsets => self.offsets(cursor)?,
            Kind::Symbols => return self.index.symbols.add(&section, options.symbol_list_cutoff),
            Kind::Metadata => {
                self.index.traits.probe_based = section.has(flag::PROBE_BASED);
                self.index.metadata.push(Metadata::index(section, self.keys.clone())?);
                return Ok(());
            }
            Kind::Profiles => {
                let (keys, offsets) = (self.keys.clone(), self.offsets.clone());
                self.index.profiles.push(ProfileSection { section, keys, offsets });
                return Ok(());
            }
        }
        // Names are looked up in the file's own pages.
        if section.kind != Kind::Names || self.index.traits.md5 {
            section.release(..);
        }
        cursor.expect_end()
    }

    fn summary(&mut self, section: &Section, cursor: &mut Cursor<'_>) -> Result<(), Error> {
        let partial = section.has(flag::PARTIAL);
        self.summary = Some(Summary { partial, ..binary::summary(cursor)? });
        let traits = &mut self.index.traits;
        traits.context_sensitive |= section.has(flag::CONTEXT_SENSITIVE);
        traits.flow_sensitive |= section.has(flag::FLOW_SENSITIVE);
        traits.pre_inlined |= section.has(flag::PRE_INLINED);
        self.index.has_vtables |= section.has(flag::VTABLES);
        self.keys.context_sensitive = traits.context_sensitive;
        Ok(())
    }

    fn names(&mut self, section: &Section, cursor: &mut Cursor<'_>) -> Result<(), Error> {
        self.index.traits.keeps_uniq_suffix = section.has(flag::UNIQ_SUFFIX);
        let names = &mut self.names;
        self.keys.names = Arc::new(if section.has(flag::FIXED_LENGTH_MD5) {
            binary::guid_list(cursor, names, Cursor::u64_le)?
        } else if section.has(flag::MD5) {
            binary::guid_list(cursor, names, Cursor::number)?
        } else {
            binary::string_list(cursor, names)?
        });
        Ok(())
    }

    fn offsets(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Error> {
        let entries = self.keys.read_list(cursor)?;
        self.index.last_offsets_are_empty = entries.is_empty();
        self.offsets = Some(OffsetTable { keys: self.keys.clone(), entries: Arc::new(entries) });
        Ok(())
    }

    fn finish(self, own_lines: Bytes) -> Result<(FileInfo, SectionIndex), Error> {
        let Self { index, summary, names, offsets, .. } = self;
        let missing = |what: &str| {
            Error::new(Reason::Malformed)
                .note(format!("the file has no {what}"))
                .note("the file is damaged; copy or generate it again")
        };
        let summary = summary.ok_or_else(|| missing("summary section"))?;
        if index.profiles.is_empty() && offsets.is_some_and(|table| !table.entries.is_empty()) {
            return Err(missing("section for the profiles that its offset table lists"));
        }
        let (traits, has_vtables) = (index.traits, index.has_vtables);
        Ok((
            FileInfo { traits, summary, names, has_vtables, warnings: Vec::new(), own_lines },
            index,
        ))
    }
}
