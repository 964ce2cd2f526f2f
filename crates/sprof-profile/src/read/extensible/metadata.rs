//! The section that holds checksums and attributes.

use super::keys::{Key, KeyTables};
use super::sections::Section;
use crate::format::flag;
use crate::name_table::{NameId, NameSet};
use crate::read::binary;
use crate::read::cursor::Cursor;
use crate::table::Node;
use crate::table::builder::Builder;
use crate::{Attributes, Error};

pub(super) struct Metadata {
    section: Section,
    keys: KeyTables,
    /// Where the block of each top-level profile starts.
    blocks: Vec<(Key, u64)>,
}

/// The metadata of one profile or instance. The blocks of its instances follow.
struct Block {
    checksum: u64,
    attributes: Option<Attributes>,
    instances: u32,
}

impl Metadata {
    /// Checks the section. Blocks do not state their size, so it has to be walked once.
    pub fn index(section: Section, keys: KeyTables) -> Result<Self, Error> {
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
        metadata.section.release(..);
        Ok(metadata)
    }

    #[inline(always)]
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

    /// Adds the metadata of those profiles in `builder` whose leaves are in `leaves`.
    pub fn apply(&self, leaves: &NameSet, builder: &mut Builder) -> Result<(), Error> {
        let mut context = Vec::new();
        let blocks = self.blocks.iter().filter(|(key, _)| leaves.contains(key.leaf));
        let root = |key| builder.table().find_root(self.keys.fingerprint(key));
        let found = blocks.filter_map(|&(key, offset)| Some((root(key)?, key, offset)));
        for (root, key, offset) in Vec::from_iter(found) {
            let cursor = &mut self.section.cursor_at(offset)?;
            let block = self.block(cursor)?;
            match builder.unique_node(root) {
                Some(node) if block.instances == 0 => block.assign_to(node),
                _ => {
                    self.keys.expand(key, &mut context)?;
                    builder.open_root(&context);
                    self.add_as_duplicate(block, cursor, builder)?;
                }
            }
        }
        self.section.release(..);
        Ok(())
    }

    /// Fills the open profile with a tree without counts, which the builder merges into the real
    /// one.
    ///
    /// LLVM leaves flow-sensitive discriminators unmasked here. If the profile has no instance at
    /// such a location, one is created without a name.
    fn add_as_duplicate(
        &self,
        root: Block,
        cursor: &mut Cursor<'_>,
        builder: &mut Builder,
    ) -> Result<(), Error> {
        root.assign_to(builder.current());
        let mut instances_left = vec![root.instances];
        while let Some(left) = instances_left.pop() {
            if left == 0 {
                builder.close()?;
                continue;
            }
            let location = binary::location(cursor)?;
            builder.open_instance(location, binary::lookup(cursor, &self.keys.names)?)?;
            let block = self.block(cursor)?;
            block.assign_to(builder.current());
            builder.current().name = NameId::NAMELESS;
            instances_left.extend([left - 1, block.instances]);
        }
        Ok(())
    }
}

impl Block {
    fn assign_to(&self, node: &mut Node) {
        if self.checksum != 0 {
            node.checksum = self.checksum;
        }
        node.assigned_attributes = self.attributes.or(node.assigned_attributes);
    }
}
