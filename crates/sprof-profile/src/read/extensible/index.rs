//! Selects and decodes the profiles that a module needs.

use std::sync::Arc;

use super::keys::{Key, KeyTables};
use super::metadata::Metadata;
use super::sections::Section;
use super::symbols::SymbolList;
use crate::error::{Error, Reason};
use crate::name_table::{NameId, NameSet, NameTable};
use crate::read::binary::BodyReader;
use crate::read::cursor::Cursor;
use crate::read::mapping::Mapping;
use crate::table::builder::Builder;
use crate::table::{ContextFrame, RootIndex, Table};
use crate::{Equivalence, Traits};

const NO_OFFSETS: &str = "the profile has no function offset table, so its counts are not used; \
                          rewrite it with `llvm-profdata merge --sample --extbinary`";

/// The sections from which profiles are decoded.
#[derive(Default)]
pub(crate) struct SectionIndex {
    pub symbols: SymbolList,
    pub(super) traits: Traits,
    pub(super) has_vtables: bool,
    pub(super) profiles: Vec<ProfileSection>,
    pub(super) metadata: Vec<Metadata>,
    /// Whether the file's last offset table is empty. LLVM uses only that one for a second read.
    pub(super) last_offsets_are_empty: bool,
}

/// Which bits of flow-sensitive discriminators are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Discriminators {
    /// Those that exist when the IR is annotated.
    OfTheIr,
    /// Also those that the code generator's passes add.
    Whole,
}

/// A section of profiles, with the latest tables that came before it in the file.
pub(super) struct ProfileSection {
    pub(super) section: Section,
    pub(super) keys: KeyTables,
    pub(super) offsets: Option<OffsetTable>,
}

/// An offset table, with the latest name and context tables that came before it.
#[derive(Clone)]
pub(super) struct OffsetTable {
    pub(super) keys: KeyTables,
    pub(super) entries: Arc<Vec<(Key, u64)>>,
}

impl SectionIndex {
    pub fn load(
        &self,
        names: &NameTable,
        wanted: &NameSet,
        equivalent: Option<Equivalence<'_>>,
        warnings: &mut Vec<String>,
    ) -> Result<Table, Error> {
        let mut loader = Loader::new(self, names, Table::default(), warnings);
        for profiles in &self.profiles {
            loader.selected(profiles, wanted, equivalent)?;
        }
        loader.metadata()?;
        Ok(loader.builder.finish().0)
    }

    /// Adds to `table`, and says which profiles were read. As in LLVM, a second read sees only
    /// the last offset table, and finds no metadata for contexts unless `all_metadata` is set.
    pub fn load_more(
        &self,
        table: Table,
        names: &NameTable,
        wanted: &NameSet,
        equivalent: Option<Equivalence<'_>>,
        all_metadata: bool,
        warnings: &mut Vec<String>,
    ) -> Result<(Table, Vec<RootIndex>), Error> {
        let mut loader = Loader::new(self, names, table, warnings);
        if let Some(profiles) = self.profiles.last().filter(|_| !self.last_offsets_are_empty) {
            loader.selected(profiles, wanted, equivalent)?;
        }
        if all_metadata {
            loader.metadata()?;
        } else if !self.traits.context_sensitive {
            loader.leaves.retain_common(wanted);
            loader.metadata()?;
        }
        Ok((loader.builder.finish().0, loader.roots))
    }

    pub fn load_all(
        &self,
        names: &NameTable,
        discriminators: Discriminators,
        warnings: &mut Vec<String>,
    ) -> Result<Table, Error> {
        let mut loader = Loader::new(self, names, Table::default(), warnings);
        loader.drops_pass_bits &= discriminators == Discriminators::OfTheIr;
        for profiles in &self.profiles {
            let cursor = &mut profiles.section.cursor();
            while !cursor.is_at_end() {
                loader.profile(profiles, cursor, None)?;
            }
        }
        loader.metadata()?;
        Ok(loader.builder.finish().0)
    }
}

struct Loader<'a> {
    index: &'a SectionIndex,
    names: &'a NameTable,
    warnings: &'a mut Vec<String>,
    builder: Builder,
    /// The profiles read so far, and their leaves.
    roots: Vec<RootIndex>,
    leaves: NameSet,
    context: Vec<ContextFrame>,
    drops_pass_bits: bool,
}

impl<'a> Loader<'a> {
    fn new(
        index: &'a SectionIndex,
        names: &'a NameTable,
        table: Table,
        warnings: &'a mut Vec<String>,
    ) -> Self {
        let (builder, leaves) = (Builder::extending(table), NameSet::new(names));
        let (roots, context) = Default::default();
        let drops_pass_bits = index.traits.flow_sensitive;
        Self { index, names, warnings, builder, roots, leaves, context, drops_pass_bits }
    }

    fn selected(
        &mut self,
        profiles: &ProfileSection,
        wanted: &NameSet,
        equivalent: Option<Equivalence<'_>>,
    ) -> Result<(), Error> {
        let Some(offsets) = &profiles.offsets else {
            self.warnings.push(NO_OFFSETS.to_owned());
            return Ok(());
        };
        let names = self.names;
        let is_wanted = |id: NameId| {
            wanted.contains(id)
                || equivalent.is_some_and(|test| names.get(id).text().is_some_and(test))
        };
        if self.index.traits.context_sensitive {
            // The table's order is kept, since neighbours share callers and so stay in the cache.
            return self.profiles_at(profiles, contexts_under_wanted(offsets, is_wanted)?);
        }
        let entries = offsets.entries.iter().copied().filter(|(key, _)| is_wanted(key.leaf));
        let mut entries =
            if equivalent.is_some() { entries.collect() } else { last_of_each(entries, names) };
        entries.sort_by_key(|&(_, offset)| offset);
        self.profiles_at(profiles, entries)
    }

    /// Reads the given profiles, and releases the pages of the file as it moves past them.
    fn profiles_at(
        &mut self,
        profiles: &ProfileSection,
        entries: Vec<(Key, u64)>,
    ) -> Result<(), Error> {
        let (mut bytes_read, mut released) = (0, 0);
        for (key, offset) in entries {
            let cursor = &mut profiles.section.cursor_at(offset)?;
            let start = cursor.position();
            if start >= released + Mapping::RELEASE_SIZE {
                profiles.section.release(released..start);
                released = start;
            }
            self.profile(profiles, cursor, Some(key.leaf))?;
            // Profiles that share bytes would make the work quadratic in the size of the file.
            bytes_read += cursor.position() - start;
            if bytes_read > profiles.section.data.len() {
                return Err(cursor.error(Reason::Malformed, "the profiles overlap"));
            }
        }
        Ok(())
    }

    /// Reads one top-level profile, which the offset table may have promised to be `expected`.
    fn profile(
        &mut self,
        profiles: &ProfileSection,
        cursor: &mut Cursor<'_>,
        expected: Option<NameId>,
    ) -> Result<(), Error> {
        let (head, key) = (cursor.number()?, profiles.keys.read(cursor)?);
        if let Some(expected) = expected.filter(|&expected| expected != key.leaf) {
            let (expected, found) = (self.names.get(expected), self.names.get(key.leaf));
            let cause = format!("the offset table puts {expected} here, but this is {found}");
            return Err(cursor.error(Reason::Malformed, cause));
        }
        profiles.keys.expand(key, &mut self.context)?;
        let mut reader = BodyReader {
            names: self.names,
            ids: &profiles.keys.names,
            flow_sensitive: self.drops_pass_bits,
            has_vtables: self.index.has_vtables,
            warnings: self.warnings,
        };
        self.roots.push(reader.read(cursor, &mut self.builder, &self.context, head)?);
        self.leaves.insert(key.leaf);
        Ok(())
    }

    fn metadata(&mut self) -> Result<(), Error> {
        self.index.metadata.iter().try_for_each(|it| it.apply(&self.leaves, &mut self.builder))
    }
}

fn last_of_each(
    entries: impl DoubleEndedIterator<Item = (Key, u64)>,
    names: &NameTable,
) -> Vec<(Key, u64)> {
    let mut seen = NameSet::new(names);
    entries.rev().filter(|(key, _)| seen.insert(key.leaf)).collect()
}

/// The contexts of wanted functions, and those that they call. The table lists each context just
/// before those that extend it, so only the latest wanted one has to be tested as a prefix.
fn contexts_under_wanted(
    offsets: &OffsetTable,
    is_wanted: impl Fn(NameId) -> bool,
) -> Result<Vec<(Key, u64)>, Error> {
    let (mut prefix, mut selected) = (Vec::new(), Vec::new());
    for &(key, offset) in offsets.entries.iter() {
        if offsets.keys.is_under(key, &prefix)? {
            selected.push((key, offset));
        } else if is_wanted(key.leaf) {
            offsets.keys.expand(key, &mut prefix)?;
            selected.push((key, offset));
        }
    }
    Ok(selected)
}
