//! How sections refer to a top-level profile: by its name, or by its calling context.

use std::sync::Arc;

use super::sections::Section;
use crate::error::{Error, Reason};
use crate::fingerprint::Fingerprint;
use crate::name_table::NameId;
use crate::read::binary;
use crate::read::cursor::Cursor;
use crate::table::ContextFrame;

/// The name table and context table that the indices of a section refer to.
#[derive(Clone, Default)]
pub(super) struct KeyTables {
    pub context_sensitive: bool,
    /// The id for each position of the name table.
    pub names: Arc<Vec<NameId>>,
    contexts: Option<Arc<Contexts>>,
}

/// A context table, whose frames are left encoded.
struct Contexts {
    section: Section,
    names: Arc<Vec<NameId>>,
    leaves: Vec<NameId>,
    fingerprints: Vec<Fingerprint>,
    starts: Vec<u64>,
}

#[derive(Clone, Copy)]
pub(super) struct Key {
    pub leaf: NameId,
    /// The position in the context table, if the file is context-sensitive.
    context: u32,
}

impl KeyTables {
    /// Checks and indexes a context table, which replaces any earlier one.
    pub fn read_contexts(
        &mut self,
        section: &Section,
        cursor: &mut Cursor<'_>,
    ) -> Result<(), Error> {
        let length = cursor.list_length()?;
        let (mut leaves, mut starts) = (Vec::with_capacity(length), Vec::with_capacity(length));
        let (mut fingerprints, mut frames) = (Vec::with_capacity(length), Vec::new());
        for _ in 0..length {
            starts.push(cursor.position() as u64);
            read_frames(cursor, &self.names, &mut frames)?;
            let empty = || cursor.error(Reason::Malformed, "a context is empty");
            leaves.push(frames.last().ok_or_else(empty)?.name);
            fingerprints.push(ContextFrame::fingerprint(&frames));
        }
        let (section, names) = (section.clone(), Arc::clone(&self.names));
        self.contexts = Some(Arc::new(Contexts { section, names, leaves, fingerprints, starts }));
        Ok(())
    }

    #[inline]
    pub fn read(&self, cursor: &mut Cursor<'_>) -> Result<Key, Error> {
        let index = cursor.number()?;
        Ok(Key { leaf: binary::entry(cursor, self.leaves(), index)?, context: index as u32 })
    }

    /// Reads a list of keys, each followed by a number.
    pub fn read_list(&self, cursor: &mut Cursor<'_>) -> Result<Vec<(Key, u64)>, Error> {
        let (leaves, length) = (self.leaves(), cursor.list_length()?);
        let mut entries = Vec::with_capacity(length);
        for _ in 0..length {
            let index = cursor.number()?;
            binary::entry(cursor, leaves, index)?;
            entries.push((Key { leaf: NameId::NAMELESS, context: index as u32 }, cursor.number()?));
        }
        // The indices are scattered. In a loop of their own, their cache misses overlap.
        entries.iter_mut().for_each(|(key, _)| key.leaf = leaves[key.context as usize]);
        Ok(entries)
    }

    fn leaves(&self) -> &[NameId] {
        match &self.contexts {
            _ if !self.context_sensitive => &self.names,
            Some(contexts) => &contexts.leaves,
            None => &[],
        }
    }

    fn contexts(&self) -> Option<&Contexts> {
        self.contexts.as_deref().filter(|_| self.context_sensitive)
    }

    pub fn fingerprint(&self, key: Key) -> Fingerprint {
        match self.contexts() {
            Some(contexts) => contexts.fingerprints[key.context as usize],
            None => ContextFrame::fingerprint(&[ContextFrame::leaf(key.leaf)]),
        }
    }

    /// Replaces `frames` by those of `key`.
    pub fn expand(&self, key: Key, frames: &mut Vec<ContextFrame>) -> Result<(), Error> {
        let Some(contexts) = self.contexts() else {
            frames.splice(.., [ContextFrame::leaf(key.leaf)]);
            return Ok(());
        };
        let cursor = &mut contexts.section.cursor_at(contexts.starts[key.context as usize])?;
        read_frames(cursor, &contexts.names, frames)
    }

    /// Whether `key` is the context `prefix`, or is reached from it by further calls.
    pub fn is_under(&self, key: Key, prefix: &[ContextFrame]) -> Result<bool, Error> {
        let (Some(contexts), Some((leaf, callers))) = (self.contexts(), prefix.split_last()) else {
            return Ok(false);
        };
        let cursor = &mut contexts.section.cursor_at(contexts.starts[key.context as usize])?;
        if (cursor.number32()? as usize) < prefix.len() {
            return Ok(false);
        }
        for &caller in callers {
            if frame(cursor, &contexts.names)? != caller {
                return Ok(false);
            }
        }
        Ok(binary::lookup(cursor, &contexts.names)? == leaf.name)
    }
}

fn read_frames(
    cursor: &mut Cursor<'_>,
    names: &[NameId],
    frames: &mut Vec<ContextFrame>,
) -> Result<(), Error> {
    frames.clear();
    (0..cursor.number32()?).try_for_each(|_| frame(cursor, names).map(|it| frames.push(it)))
}

#[inline(always)]
fn frame(cursor: &mut Cursor<'_>, names: &[NameId]) -> Result<ContextFrame, Error> {
    Ok(ContextFrame {
        name: binary::lookup(cursor, names)?,
        location: binary::checked_location(cursor)?,
    })
}
