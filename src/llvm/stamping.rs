//! What it takes to leave a stamp in the object of a module.

use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

use super::ffi::{self, Bytes};
use super::{Function, Module, PassBuilder};

/// Gets the module, and whether the pipeline optimizes.
pub type AfterLoader = unsafe extern "C" fn(LLVMModuleRef, bool);

// The twins of these are in `cpp-shim/Stamp.cpp`.
unsafe extern "C" {
    fn LLVMSprofRunAfterLoader(builder: *mut ffi::PassBuilder, hook: AfterLoader);
    fn LLVMSprofIsElf(module: LLVMModuleRef) -> bool;
    fn LLVMSprofAppendAssembly(module: LLVMModuleRef, text: Bytes);
    fn LLVMSprofWasEntered(function: LLVMValueRef) -> bool;
}

impl PassBuilder {
    /// The hook also runs in a compile that has no profile, and does not run in an LTO link.
    pub fn run_after_loader(self, hook: AfterLoader) {
        // SAFETY: the builder is live.
        unsafe { LLVMSprofRunAfterLoader(self.0, hook) };
    }
}

impl Module<'_> {
    pub fn is_elf(self) -> bool {
        // SAFETY: the module is live.
        unsafe { LLVMSprofIsElf(self.0) }
    }

    pub fn append_assembly(self, text: &str) {
        // SAFETY: the module is live, and the shim copies the text.
        unsafe { LLVMSprofAppendAssembly(self.0, Bytes::new(text)) };
    }
}

impl Function<'_> {
    /// Whether it has an entry count above 0.
    pub fn was_entered(self) -> bool {
        // SAFETY: the function is live.
        unsafe { LLVMSprofWasEntered(self.raw()) }
    }
}
