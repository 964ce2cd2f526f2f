//! A function as the code generator finally has it.

use llvm_sys::prelude::LLVMValueRef;
use sprof_layout::{Arrangement, Block, Label};

use super::Function;
use super::ffi::{self, Bytes, MachineFunction, Sink};

#[repr(C)]
pub struct MachineHooks {
    /// Asked once for each module.
    pub is_wanted: extern "C" fn() -> bool,
    /// Whether the code generator is to keep all marks of unpredictable selects. Asked as often.
    pub keeps_unpredictable: extern "C" fn() -> bool,
    pub run: unsafe extern "C" fn(*mut MachineFunction, LLVMValueRef),
}

#[repr(C)]
#[derive(Clone, Copy)]
struct MachineBlock {
    calls: u32,
    successors: u32,
    has_instructions: bool,
    is_landing_pad: bool,
    is_address_taken: bool,
    has_assembly: bool,
}

#[repr(C)]
pub struct MachineTraits {
    pub is_x86_elf: bool,
    pub has_small_code_model: bool,
    pub has_own_section: bool,
    /// The user has asked LLVM to put blocks into sections.
    pub has_block_sections: bool,
    /// A table has offsets into it: for a garbage collector, a patcher or a sanitizer.
    pub has_offset_tables: bool,
    /// The linker rewrites its prologue according to the calls that it finds in the same section.
    pub has_split_stack: bool,
}

// The twins of these are in `cpp-shim/Machine.cpp`.
#[expect(improper_ctypes, reason = "C++ only hands a sink's vector back")]
unsafe extern "C" {
    safe fn LLVMSprofRunOnMachineCode(hooks: &'static MachineHooks);
    fn LLVMSprofGetMachineTraits(code: *mut MachineFunction) -> MachineTraits;
    fn LLVMSprofGetMachineBlocks(
        code: *mut MachineFunction,
        blocks: Sink<MachineBlock>,
        successors: Sink<u32>,
    );
    fn LLVMSprofLabelMachineBlock(
        code: *mut MachineFunction,
        position: u32,
        section: Bytes,
        label: Bytes,
    );
    fn LLVMSprofArrangeMachineBlocks(code: *mut MachineFunction, order: *const u32, hot: usize);
    fn LLVMSprofSetSectionPrefix(function: LLVMValueRef, prefix: Bytes);
    fn LLVMSprofSetFunctionBlob(function: LLVMValueRef, kind: Bytes, blob: Bytes);
    fn LLVMSprofGetFunctionBlob<'ir>(function: LLVMValueRef, kind: Bytes) -> Bytes<'ir>;
}

impl MachineHooks {
    /// Before LLVM 21, a plugin cannot reach the code generator, and the hooks are never called.
    pub fn install(&'static self) {
        LLVMSprofRunOnMachineCode(self);
    }
}

pub struct MachineCode<'ir> {
    raw: *mut MachineFunction,
    pub function: Function<'ir>,
}

/// Machine code whose blocks are numbered, and have not changed since they were described.
pub struct MachineBlocks<'ir> {
    code: MachineCode<'ir>,
    described: sprof_layout::Function,
}

impl<'ir> MachineCode<'ir> {
    /// # Safety
    ///
    /// `raw` must be the code of `function`, and be lent for `'ir`.
    pub unsafe fn new(raw: *mut MachineFunction, function: Function<'ir>) -> Self {
        Self { raw, function }
    }

    pub fn traits(&self) -> MachineTraits {
        // SAFETY: the code is live.
        unsafe { LLVMSprofGetMachineTraits(self.raw) }
    }

    pub fn blocks(self) -> MachineBlocks<'ir> {
        let (((), successors), blocks) = ffi::collect(|blocks| {
            // SAFETY: the code is live.
            ffi::collect(|out| unsafe { LLVMSprofGetMachineBlocks(self.raw, blocks, out) })
        });
        let mut successors = successors.into_iter();
        let describe = |block: MachineBlock| Block {
            has_instructions: block.has_instructions,
            calls: block.calls,
            successors: successors.by_ref().take(block.successors as usize).collect(),
            is_landing_pad: block.is_landing_pad,
            // C's computed gotos and assembly may subtract one label from another.
            is_pinned: block.is_address_taken || block.has_assembly,
        };
        let blocks = blocks.into_iter().map(describe).collect();
        MachineBlocks { code: self, described: sprof_layout::Function { blocks } }
    }
}

impl MachineBlocks<'_> {
    pub fn described(&self) -> &sprof_layout::Function {
        &self.described
    }

    pub fn label(&self, position: u32, label: Label) {
        assert!(self.described.blocks[position as usize].has_instructions);
        let (section, label) = (Bytes::new(Label::SECTION), label.to_bytes());
        // SAFETY: the block exists and has an instruction, and the shim copies the bytes.
        unsafe { LLVMSprofLabelMachineBlock(self.code.raw, position, section, Bytes::new(&label)) };
    }

    pub fn arrange(self, Arrangement { hot, cold }: &Arrangement) {
        let order = [&hot[..], cold].concat();
        let mut sorted = order.clone();
        sorted.sort_unstable();
        assert!(hot[0] == 0 && sorted.into_iter().eq(0..self.described.blocks.len() as u32));
        // SAFETY: the order has each block once, and the entry first.
        unsafe { LLVMSprofArrangeMachineBlocks(self.code.raw, order.as_ptr(), hot.len()) };
    }
}

impl<'ir> Function<'ir> {
    /// The function goes into a section whose name starts with `.text.PREFIX.`.
    pub fn set_section_prefix(self, prefix: &str) {
        // SAFETY: the function is live, and the shim copies the text.
        unsafe { LLVMSprofSetSectionPrefix(self.raw(), Bytes::new(prefix)) };
    }

    /// Attaches metadata, which follows the function through LTO and changes no optimization.
    pub fn set_blob(self, kind: &str, blob: &[u8]) {
        // SAFETY: the function is live, and the shim copies the bytes.
        unsafe { LLVMSprofSetFunctionBlob(self.raw(), Bytes::new(kind), Bytes::new(blob)) };
    }

    /// It is empty if the function has none.
    pub fn blob(self, kind: &str) -> &'ir [u8] {
        // SAFETY: the function is live, and metadata strings belong to its context.
        unsafe { LLVMSprofGetFunctionBlob(self.raw(), Bytes::new(kind)) }.get()
    }
}
