//! The bodies of functions, and the rule that keeps handles into them from dangling.

use std::hash::{Hash, Hasher};
use std::iter;
use std::marker::PhantomData;

use inkwell::basic_block::BasicBlock;
use llvm_sys::core::{LLVMGetNumSuccessors, LLVMGetSuccessor};
use llvm_sys::prelude::LLVMBasicBlockRef;

use super::{Call, Function, Instruction, ffi};

/// Access to the bodies of a module's functions.
///
/// Each handle of a block or an instruction borrows this for `'b`, and whatever can free one
/// needs it exclusively. So the compiler rejects a handle that outlives its instruction.
pub struct Bodies<'ir>(PhantomData<&'ir ()>);

impl<'ir> Bodies<'ir> {
    /// # Safety
    ///
    /// There must be no other for the same module, and nothing else may edit it for `'ir`.
    pub unsafe fn new() -> Self {
        Self(PhantomData)
    }

    pub fn of(&self, function: Function<'ir>) -> Body<'_, 'ir> {
        Body(function, PhantomData)
    }

    /// Leaves a declaration of the function.
    pub fn delete(&mut self, function: Function<'ir>) {
        // SAFETY: the function is live, and no handle into its body is.
        unsafe { ffi::LLVMSprofDeleteBody(function.raw()) };
    }

    /// Erases the calls that pass the test. Their results must be unused.
    pub fn erase_calls(&mut self, function: Function<'ir>, test: impl Fn(Call<'_, 'ir>) -> bool) {
        // The walk has found the next instruction by the time that it yields one.
        for call in self.of(function).calls().filter(|&call| test(call)) {
            assert!(call.inkwell().get_first_use().is_none(), "the call's result is in use");
            call.inkwell().erase_from_basic_block();
        }
    }
}

#[derive(Clone, Copy)]
pub struct Body<'b, 'ir>(Function<'ir>, PhantomData<&'b ()>);

impl<'b, 'ir> Body<'b, 'ir> {
    pub fn function(self) -> Function<'ir> {
        self.0
    }

    /// The blocks in layout order.
    pub fn blocks(self) -> impl Iterator<Item = Block<'b, 'ir>> {
        self.0.0.get_basic_block_iter().map(Block::new)
    }

    pub fn instructions(self) -> impl Iterator<Item = Instruction<'b, 'ir>> {
        self.blocks().flat_map(Block::instructions)
    }

    pub fn calls(self) -> impl Iterator<Item = Call<'b, 'ir>> {
        self.instructions().filter_map(Instruction::as_call)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Block<'b, 'ir>(BasicBlock<'ir>, PhantomData<&'b ()>);

impl Hash for Block<'_, '_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.raw().hash(state);
    }
}

impl<'b, 'ir> Block<'b, 'ir> {
    fn new(block: BasicBlock<'ir>) -> Self {
        Self(block, PhantomData)
    }

    /// # Safety
    ///
    /// `block` must be null or last for `'b`.
    pub(super) unsafe fn from_raw(block: LLVMBasicBlockRef) -> Option<Self> {
        // SAFETY: passed on to the caller.
        unsafe { BasicBlock::new(block) }.map(Self::new)
    }

    pub(super) fn raw(self) -> LLVMBasicBlockRef {
        self.0.as_mut_ptr()
    }

    pub fn instructions(self) -> impl Iterator<Item = Instruction<'b, 'ir>> {
        iter::successors(self.0.get_first_instruction(), |i| i.get_next_instruction())
            .map(Instruction::new)
    }

    pub fn calls(self) -> impl Iterator<Item = Call<'b, 'ir>> {
        self.instructions().filter_map(Instruction::as_call)
    }

    pub fn terminator(self) -> Instruction<'b, 'ir> {
        Instruction::new(self.0.get_terminator().expect("passes see only whole blocks"))
    }

    /// One entry per slot of the terminator, so a block may occur several times.
    pub fn successors(self) -> impl Iterator<Item = Self> {
        let terminator = self.terminator().raw();
        // SAFETY: the terminator is live.
        let count = unsafe { LLVMGetNumSuccessors(terminator) };
        // SAFETY: the slot is in range, and holds a block of the same function.
        (0..count)
            .filter_map(move |slot| unsafe { Self::from_raw(LLVMGetSuccessor(terminator, slot)) })
    }

    /// The first instruction that is no phi, lifetime marker, debug intrinsic or probe.
    pub fn first_real_instruction(self) -> Instruction<'b, 'ir> {
        // SAFETY: the terminator is such an instruction if no other is.
        unsafe { Instruction::from_raw(ffi::LLVMSprofGetFirstRealInstruction(self.raw())) }
    }
}

impl<'b, 'ir> Instruction<'b, 'ir> {
    pub fn block(self) -> Block<'b, 'ir> {
        Block::new(self.inkwell().get_parent().expect("passes see only placed instructions"))
    }

    pub fn function(self) -> Function<'ir> {
        Function::new(self.block().0.get_parent().expect("passes see only placed blocks"))
    }
}
