//! The parts of a trace.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct BlockId(pub(super) u32);

impl BlockId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The entry into a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Step {
    pub block: BlockId,
    /// A digest of the general registers, which tells one turn of a loop from another.
    pub digest: u32,
    /// The low half of `rdx`, which holds the length when the block begins `memcpy`.
    pub third_argument: u32,
}

/// Instructions that run in a row.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub start: u64,
    /// The address of the last instruction.
    pub last: u64,
    pub end: u64,
    pub instructions: u32,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Ending {
    Call,
    IndirectJump,
    Return,
    SystemCall,
    Other,
}
