//! What later passes will make of the weights, and the notes that they take only from
//! instrumented profiles.

use sprof_algorithms::loops::{Loop, LoopForest, LoopId};

pub use super::ffi::BlockFrequency;
use super::{Block, Body, ffi};

impl Body<'_, '_> {
    /// One entry per block, in layout order, as LLVM derives them from the present weights.
    pub fn block_frequencies(self) -> Vec<BlockFrequency> {
        // SAFETY: the function is live.
        ffi::collect(|out| unsafe { ffi::LLVMSprofGetBlockFrequencies(self.function().raw(), out) })
            .1
    }

    /// The natural loops, with the frequencies that LLVM derives from the present weights.
    pub fn loop_forest(self) -> LoopForest {
        let function = self.function().raw();
        let (((), of_blocks), loops) = ffi::collect(|loops| {
            // SAFETY: the function is live.
            ffi::collect(|of_blocks| unsafe { ffi::LLVMSprofGetLoops(function, loops, of_blocks) })
        });
        let id = |position: i32| u32::try_from(position).ok().map(LoopId);
        let describe =
            |ffi::Loop { parent, entries, turns }| Loop { parent: id(parent), entries, turns };
        LoopForest {
            loops: loops.into_iter().map(describe).collect(),
            of_block: of_blocks.into_iter().map(id).collect(),
        }
    }
}

impl Block<'_, '_> {
    /// LLVM shares the turns of an irreducible loop among its headers by these weights.
    pub fn set_loop_header_weight(self, weight: u64) {
        // SAFETY: the block is live.
        unsafe { ffi::LLVMSprofSetLoopHeaderWeight(self.raw(), weight) };
    }
}
