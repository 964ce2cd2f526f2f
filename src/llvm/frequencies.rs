//! What later passes will make of the weights, and the notes that they take only from
//! instrumented profiles.

pub use super::ffi::BlockFrequency;
use super::{Block, Body, ffi};

impl Body<'_, '_> {
    /// One entry per block, in layout order, as LLVM derives them from the present weights.
    pub fn block_frequencies(self) -> Vec<BlockFrequency> {
        // SAFETY: the function is live.
        ffi::collect(|out| unsafe { ffi::LLVMSprofGetBlockFrequencies(self.function().raw(), out) })
            .1
    }
}

impl Block<'_, '_> {
    /// LLVM shares the turns of an irreducible loop among its headers by these weights.
    pub fn set_loop_header_weight(self, weight: u64) {
        // SAFETY: the block is live.
        unsafe { ffi::LLVMSprofSetLoopHeaderWeight(self.raw(), weight) };
    }
}
