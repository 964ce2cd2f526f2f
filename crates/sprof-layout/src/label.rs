//! What a program that is built for the second recording says about each of its blocks.

/// The hash of the name under which the profile knows a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(pub u64);

/// A hash of a function's control flow, just before its code is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape(pub u32);

/// Static functions, and the copies of an inline function, may share a key and differ in shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub key: Key,
    pub shape: Shape,
}

/// Counts the blocks of a function that have instructions, in the code generator's own order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockNumber(pub u32);

impl BlockNumber {
    pub const ENTRY: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    pub function: Identity,
    pub block: BlockNumber,
}

impl Label {
    /// Each entry of this section is the 32-bit distance from itself to a block, and the label.
    pub const SECTION: &str = ".sprof.blocks.v1";
    const ENTRY_SIZE: usize = size_of::<i32>() + size_of::<u128>();

    pub fn to_bytes(self) -> [u8; size_of::<u128>()] {
        let Self { function: Identity { key, shape }, block } = self;
        (u128::from(key.0) | u128::from(shape.0) << 64 | u128::from(block.0) << 96).to_le_bytes()
    }

    fn from_bytes(bytes: [u8; size_of::<u128>()]) -> Self {
        let bits = u128::from_le_bytes(bytes);
        let function = Identity { key: Key(bits as u64), shape: Shape((bits >> 64) as u32) };
        Self { function, block: BlockNumber((bits >> 96) as u32) }
    }

    /// The address and the label of each block, from a section that is linked at `address`.
    pub fn read_section(address: u64, section: &[u8]) -> impl Iterator<Item = (u64, Self)> {
        let entries = section.chunks_exact(Self::ENTRY_SIZE).enumerate();
        entries.filter_map(move |(index, entry)| {
            let (distance, label) = entry.split_first_chunk()?;
            let own_address = address.wrapping_add((index * Self::ENTRY_SIZE) as u64);
            let block = own_address.wrapping_add_signed(i32::from_le_bytes(*distance).into());
            Some((block, Self::from_bytes(label.try_into().ok()?)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_reads_as_it_is_written() {
        let function = Identity { key: Key(0x0807_0605_0403_0201), shape: Shape(0x0c0b_0a09) };
        let label = Label { function, block: BlockNumber(13) };
        let bytes = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 0, 0, 0];
        assert_eq!(label.to_bytes(), bytes);
        let section = [&(-100i32).to_le_bytes()[..], &bytes].concat().repeat(2);
        let read = Vec::from_iter(Label::read_section(1000, &section));
        assert_eq!(read, [(900, label), (920, label)]);
    }
}
