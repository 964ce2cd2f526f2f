//! What LLVM's raw and extensible binary formats have in common.

use rustc_hash::FxHashSet;

use super::cursor::Cursor;
use super::{MAX_OFFSET, base_location};
use crate::error::{Error, Reason};
use crate::format::VERSION;
use crate::name_table::{NameId, NameTable};
use crate::table::builder::Builder;
use crate::table::{CallTarget, ContextFrame, RootIndex};
use crate::{Attributes, Guid, Location, Name, Summary, SummaryEntry};

/// LLVM 23 can write version 104, which is encoded as 103 is.
const VERSIONS: [u64; 2] = [VERSION, 104];

pub(super) const CONVERT: &str =
    "convert the profile with `llvm-profdata merge --sample --text` of the LLVM that wrote it";

pub(super) fn magic_and_version(cursor: &mut Cursor<'_>) -> Result<(), Error> {
    let [oldest, newest] = VERSIONS;
    cursor.number()?;
    match cursor.number()? {
        version if VERSIONS.contains(&version) => Ok(()),
        version => Err(Error::new(Reason::UnsupportedVersion)
            .note(format!(
                "the file has format version {version}, and sprof reads {oldest} and {newest}"
            ))
            .note(CONVERT)),
    }
}

/// The narrowing casts are LLVM's.
pub(super) fn summary(cursor: &mut Cursor<'_>) -> Result<Summary, Error> {
    let mut summary = Summary {
        total_count: cursor.number()?,
        max_count: cursor.number()?,
        max_function_count: cursor.number()?,
        num_counts: u64::from(cursor.number()? as u32),
        num_functions: u64::from(cursor.number()? as u32),
        ..Summary::default()
    };
    for _ in 0..cursor.list_length()? {
        summary.entries.push(SummaryEntry {
            cutoff: cursor.number()? as u32,
            min_count: cursor.number()?,
            num_counts: cursor.number()?,
        });
    }
    Ok(summary)
}

/// Reads a table of hashed names, and returns the id for each of its positions.
pub(super) fn guid_list<'a>(
    cursor: &mut Cursor<'a>,
    names: &mut NameTable,
    read: impl Fn(&mut Cursor<'a>) -> Result<u64, Error>,
) -> Result<Vec<NameId>, Error> {
    let length = cursor.list_length()?;
    names.reserve(length);
    let mut ids = Vec::with_capacity(length);
    for _ in 0..length {
        ids.push(names.intern(Name::Hashed(Guid(read(cursor)?))));
    }
    Ok(ids)
}

/// The same for a table of strings.
pub(super) fn string_list(
    cursor: &mut Cursor<'_>,
    names: &mut NameTable,
) -> Result<Vec<NameId>, Error> {
    let length = cursor.list_length()?;
    names.reserve(length);
    let (mut ids, size) = names.intern_ascending(cursor.rest(), length);
    cursor.bytes(size as u64)?;
    for _ in ids.len()..length {
        ids.push(names.intern(Name::Text(cursor.string()?)));
    }
    Ok(ids)
}

/// Reads an index into `list`, and returns that entry.
#[inline]
pub(super) fn lookup<T: Copy>(cursor: &mut Cursor<'_>, list: &[T]) -> Result<T, Error> {
    let index = cursor.number()?;
    entry(cursor, list, index)
}

#[inline]
pub(super) fn entry<T: Copy>(cursor: &Cursor<'_>, list: &[T], index: u64) -> Result<T, Error> {
    usize::try_from(index).ok().and_then(|index| list.get(index).copied()).ok_or_else(|| {
        let cause = format!("name {index} is used, but the table has only {}", list.len());
        cursor.error(Reason::TruncatedNameTable, cause)
    })
}

/// Both numbers are cut to 32 bits.
#[inline]
pub(super) fn location(cursor: &mut Cursor<'_>) -> Result<Location, Error> {
    Ok(Location::new(cursor.number()? as u32, cursor.number()? as u32))
}

#[inline]
pub(super) fn checked_location(cursor: &mut Cursor<'_>) -> Result<Location, Error> {
    let location = location(cursor)?;
    if location.offset > MAX_OFFSET {
        let cause = format!("line offset {} is above {MAX_OFFSET}", location.offset);
        return Err(cursor.error(Reason::IllegalLineOffset, cause));
    }
    Ok(location)
}

/// Decodes function bodies.
pub(super) struct BodyReader<'a> {
    pub names: &'a NameTable,
    /// The id for each position of the file's name table.
    pub ids: &'a [NameId],
    pub flow_sensitive: bool,
    pub has_vtables: bool,
    pub warnings: &'a mut Vec<String>,
}

impl BodyReader<'_> {
    /// Reads the body of a top-level profile, with all its instances.
    pub fn read(
        &mut self,
        cursor: &mut Cursor<'_>,
        builder: &mut Builder,
        context: &[ContextFrame],
        head: u64,
    ) -> Result<RootIndex, Error> {
        let root = builder.open_root(context);
        builder.current().head = head;
        builder.current().assigned_attributes = Some(Attributes::default());
        let mut instances_left = vec![self.own_counts(cursor, builder)?];
        while let Some(left) = instances_left.pop() {
            if left == 0 {
                if self.has_vtables {
                    self.vtables(cursor)?;
                }
                builder.close()?;
                continue;
            }
            let location = base_location(location(cursor)?, self.flow_sensitive);
            builder.open_instance(location, lookup(cursor, self.ids)?)?;
            instances_left.extend([left - 1, self.own_counts(cursor, builder)?]);
        }
        Ok(root)
    }

    /// Reads a body up to its instances, and returns their number.
    fn own_counts(&self, cursor: &mut Cursor<'_>, builder: &mut Builder) -> Result<u32, Error> {
        builder.current().total = cursor.number()?;
        for _ in 0..cursor.number32()? {
            let location = base_location(checked_location(cursor)?, self.flow_sensitive);
            builder.add_record(location, cursor.number()?);
            for _ in 0..cursor.number32()? {
                let name = lookup(cursor, self.ids)?;
                builder.add_call(CallTarget { location, name, count: cursor.number()? });
            }
        }
        cursor.number32()
    }

    /// Vtable counts never reach the IR, so they are only checked.
    fn vtables(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Error> {
        let mut seen = FxHashSet::default();
        for _ in 0..cursor.number32()? {
            let location = base_location(checked_location(cursor)?, self.flow_sensitive);
            for _ in 0..cursor.number32()? {
                let name = lookup(cursor, self.ids)?;
                cursor.number()?;
                if !seen.insert((location, name)) {
                    self.warnings.push(format!(
                        "Duplicate vtable type {} at the same location. \
                         Additional counters will be ignored.",
                        self.names.get(name)
                    ));
                }
            }
        }
        Ok(())
    }
}
