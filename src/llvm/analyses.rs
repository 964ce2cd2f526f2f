//! Results of LLVM's general analyses.

use std::marker::PhantomData;

use llvm_sys::prelude::LLVMModuleRef;
use sprof_profile::Summary;

pub use super::ffi::Thresholds;
use super::{Block, Body, Function, ffi};

/// The analysis managers of the running pipeline, for one module.
#[derive(Clone, Copy)]
pub struct Analyses<'ir> {
    pub(super) raw: *mut ffi::Analyses,
    module: LLVMModuleRef,
    borrow: PhantomData<&'ir ffi::Analyses>,
}

impl<'ir> Analyses<'ir> {
    /// # Safety
    ///
    /// The managers must be those of the module, and both must last for `'ir`.
    pub unsafe fn new(raw: *mut ffi::Analyses, module: LLVMModuleRef) -> Self {
        Self { raw, module, borrow: PhantomData }
    }

    pub fn has_summary(self) -> bool {
        // SAFETY: the module is live.
        unsafe { ffi::LLVMSprofHasSummary(self.module) }
    }

    /// Stores the summary in the module, where every later pass finds it.
    pub fn set_summary(self, summary: &Summary) {
        let entries: Vec<_> = (summary.entries.iter())
            .map(|e| ffi::SummaryEntry {
                cutoff: e.cutoff,
                min_count: e.min_count,
                num_counts: e.num_counts,
            })
            .collect();
        let raw = ffi::Summary {
            entries: entries.as_ptr(),
            entry_count: entries.len(),
            total_count: summary.total_count,
            max_count: summary.max_count,
            max_function_count: summary.max_function_count,
            num_counts: summary.num_counts as u32,
            num_functions: summary.num_functions as u32,
            partial: summary.partial,
        };
        // SAFETY: managers and module are live, and the entries come with their number.
        unsafe { ffi::LLVMSprofSetSummary(self.raw, self.module, &raw) };
    }

    /// Has the optimizer's later passes treat the counts as those of an instrumented profile.
    pub fn present_summary_as_instrumented(self) {
        if self.has_summary() {
            // SAFETY: managers and module are live, and the module has a summary.
            unsafe { ffi::LLVMSprofPresentSummaryAsInstrumented(self.raw, self.module) };
        }
    }

    pub fn thresholds(self) -> Thresholds {
        // SAFETY: managers and module are live.
        unsafe { ffi::LLVMSprofGetThresholds(self.raw, self.module) }
    }

    /// Whether `count` is among those that make up `cutoff` millionths of all samples.
    pub fn is_hot_at_cutoff(self, cutoff: u32, count: u64) -> bool {
        // SAFETY: managers and module are live.
        unsafe { ffi::LLVMSprofIsHotAtCutoff(self.raw, self.module, cutoff.cast_signed(), count) }
    }

    /// The functions that the IR's call graph reaches, callers before their callees.
    pub fn callers_first(self) -> Vec<Function<'ir>> {
        // SAFETY: managers and module are live, and the shim lists the module's functions.
        let mut functions = unsafe {
            let ((), list) =
                ffi::collect(|out| ffi::LLVMSprofGetCallGraphPostOrder(self.raw, self.module, out));
            Function::from_raw_list(list)
        };
        functions.reverse();
        functions
    }

    /// LLVM's estimate of how often each block runs, in layout order; 0 if unknown.
    pub fn block_counts(self, function: Function<'ir>) -> Vec<u64> {
        // SAFETY: managers and function are live.
        ffi::collect(|out| unsafe { ffi::LLVMSprofGetBlockCounts(self.raw, function.raw(), out) }).1
    }
}

/// The neighbours of one block in the trees of its function.
pub struct BlockRelatives<'b, 'ir> {
    pub dominator: Option<Block<'b, 'ir>>,
    pub post_dominator: Option<Block<'b, 'ir>>,
    pub loop_header: Option<Block<'b, 'ir>>,
}

impl<'b, 'ir> Body<'b, 'ir> {
    /// LLVM's estimate of each branch, for the function as it is now: one weight for each
    /// successor of each block, in layout order.
    pub fn branch_probabilities(self) -> Vec<u32> {
        // SAFETY: the function is live.
        ffi::collect(|out| unsafe {
            ffi::LLVMSprofGetBranchProbabilities(self.function().raw(), out)
        })
        .1
    }

    /// One entry per block, in layout order, for the function as it is now.
    pub fn block_relatives(self) -> impl Iterator<Item = BlockRelatives<'b, 'ir>> {
        // SAFETY: the function is live.
        let ((), list) = ffi::collect(|out| unsafe {
            ffi::LLVMSprofGetBlockRelatives(self.function().raw(), out)
        });
        // SAFETY: each field is null or a block of the function.
        list.into_iter().map(|raw| unsafe {
            BlockRelatives {
                dominator: Block::from_raw(raw.dominator),
                post_dominator: Block::from_raw(raw.post_dominator),
                loop_header: Block::from_raw(raw.loop_header),
            }
        })
    }
}

impl Thresholds {
    pub fn is_hot(self, count: u64) -> bool {
        count >= self.hot
    }

    pub fn is_cold(self, count: u64) -> bool {
        count <= self.cold
    }
}
