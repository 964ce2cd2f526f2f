//! The section that holds checksums and attributes.

use super::keys::{Key, Keys};
use super::sections::{Section, flag};
use crate::name_table::{NameId, NameSet};
use crate::read::binary;
use crate::read::cursor::Cursor;
use crate::table::Builder;
use crate::{Attributes, Error};

pub(super) struct Metadata {
    section: Section,
    keys: Keys,
    /// Where the block of each top-level profile starts.
    blocks: Vec<(Key, u64)>,
}

/// What is said of one profile or instance. The blocks of its instances follow.
struct Block {
    checksum: u64,
    attributes: Option<Attributes>,
    instances: u32,
}

impl Metadata {
    /// Checks the section. Blocks do not state their size, so it has to be walked once.
    pub fn index(section: Section, keys: Keys) -> Result<Self, Error> {
        let mut metadata = Self { section, keys, blocks: Vec::new() };
        let mut blocks = Vec::new();
        let cursor = &mut metadata.section.cursor();
        while !cursor.is_at_end() {
            blocks.push((metadata.keys.read(cursor)?, cursor.position() as u64));
            let mut left = u64::from(metadata.block(cursor)?.instances);
            while left > 0 {
                binary::location(cursor)?;
                binary::lookup(cursor, &metadata.keys.names)?;
                left = (left - 1).saturating_add(metadata.block(cursor)?.instances.into());
            }
        }
        metadata.blocks = blocks;
        Ok(metadata)
    }

    #[inline]
    fn block(&self, cursor: &mut Cursor<'_>) -> Result<Block, Error> {
        let has = |flag| self.section.has(flag);
        Ok(Block {
            checksum: if has(flag::PROBE_BASED) { cursor.number()? } else { 0 },
            attributes: match has(flag::HAS_ATTRIBUTES) {
                true => Some(Attributes(cursor.number32()?)),
                false => None,
            },
            instances: if self.keys.context_sensitive { 0 } else { cursor.number32()? },
        })
    }

    /// Adds the metadata of those profiles in `builder` whose leaves are in `leaves`. Each block
    /// goes in as a repeat of its profile, without counts.
    pub fn apply(&self, leaves: &NameSet, builder: &mut Builder) -> Result<(), Error> {
        let mut context = Vec::new();
        for &(key, offset) in self.blocks.iter().filter(|(key, _)| leaves.contains(key.leaf)) {
            self.keys.expand(key, &mut context)?;
            if builder.table().find_root(&context).is_some() {
                builder.open_root(&context);
                self.apply_tree(&mut self.section.cursor_at(offset)?, builder)?;
            }
        }
        Ok(())
    }

    /// LLVM leaves flow-sensitive discriminators unmasked here. An instance that the profile then
    /// lacks comes into being without a name.
    fn apply_tree(&self, cursor: &mut Cursor<'_>, builder: &mut Builder) -> Result<(), Error> {
        let mut instances_left = vec![self.apply_block(cursor, builder)?];
        while let Some(left) = instances_left.pop() {
            if left == 0 {
                builder.close()?;
                continue;
            }
            let location = binary::location(cursor)?;
            builder.open_instance(location, binary::lookup(cursor, &self.keys.names)?)?;
            builder.current().name = NameId::NAMELESS;
            instances_left.extend([left - 1, self.apply_block(cursor, builder)?]);
        }
        Ok(())
    }

    fn apply_block(&self, cursor: &mut Cursor<'_>, builder: &mut Builder) -> Result<u32, Error> {
        let (block, node) = (self.block(cursor)?, builder.current());
        node.checksum = block.checksum;
        node.assigned_attributes = block.attributes;
        Ok(block.instances)
    }
}
