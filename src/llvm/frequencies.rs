//! What later passes will make of the weights.

use sprof_algorithms::loops::{Loop, LoopForest, LoopId};

use super::{Body, ffi};

impl Body<'_, '_> {
    /// How often each block runs in one call, in layout order, by the present weights.
    pub fn block_frequencies(self) -> Vec<f64> {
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
