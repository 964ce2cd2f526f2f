//! Instructions, calls, and the profile metadata on them.

use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr;

use inkwell::values::{AsValueRef, InstructionOpcode, InstructionValue};
use llvm_sys::core::{
    LLVMConstInt, LLVMConstIntGetZExtValue, LLVMGetCalledValue, LLVMGetNumArgOperands,
    LLVMGetOperand, LLVMGetValueName2, LLVMIsAConstantInt, LLVMIsAIntrinsicInst,
    LLVMLookupIntrinsicID, LLVMSetMetadata, LLVMSetOperand, LLVMTypeOf,
};
use llvm_sys::debuginfo::{LLVMInstructionGetDebugLoc, LLVMInstructionSetDebugLoc};
use llvm_sys::prelude::LLVMValueRef;
use once_cell::sync::Lazy;
use sprof_inlining::value_profile::ValueProfile;

use super::{DebugLocation, Function, ffi};

/// LLVM fixes the number of `!prof`, since bitcode refers to it.
const PROFILE_METADATA: u32 = 2;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instruction<'b, 'ir>(InstructionValue<'ir>, PhantomData<&'b ()>);

impl<'b, 'ir> Instruction<'b, 'ir> {
    pub(super) fn new(instruction: InstructionValue<'ir>) -> Self {
        Self(instruction, PhantomData)
    }

    pub(super) fn inkwell(self) -> InstructionValue<'ir> {
        self.0
    }

    /// # Safety
    ///
    /// `value` must be an instruction that lasts for `'b`.
    pub(super) unsafe fn from_raw(value: LLVMValueRef) -> Self {
        // SAFETY: passed on to the caller.
        Self::new(unsafe { InstructionValue::new(value) })
    }

    pub(super) fn raw(self) -> LLVMValueRef {
        self.0.as_value_ref()
    }

    pub fn opcode(self) -> InstructionOpcode {
        self.0.get_opcode()
    }

    /// Whether this is a `br`, with or without a condition.
    pub fn is_branch(self) -> bool {
        // SAFETY: the instruction is live.
        unsafe { ffi::LLVMSprofIsBranch(self.raw()) }
    }

    /// Whether it only declares, reads or writes a local variable or a field of one. A front end
    /// leaves many of these, and LLVM's first passes remove nearly all.
    pub fn handles_variable(self) -> bool {
        // SAFETY: the instruction is live.
        unsafe { ffi::LLVMSprofHandlesVariable(self.raw()) }
    }

    pub fn as_call(self) -> Option<Call<'b, 'ir>> {
        use InstructionOpcode::{Call as PlainCall, CallBr, Invoke};
        matches!(self.opcode(), PlainCall | Invoke | CallBr).then_some(Call(self))
    }

    pub fn location(self) -> Option<DebugLocation<'ir>> {
        // SAFETY: LLVM returns null or a location, which belongs to the context.
        unsafe { DebugLocation::from_raw(LLVMInstructionGetDebugLoc(self.raw())) }
    }

    pub fn set_location(self, location: DebugLocation<'ir>) {
        // SAFETY: both are live.
        unsafe { LLVMInstructionSetDebugLoc(self.raw(), location.raw()) };
    }

    pub fn has_weights(self) -> bool {
        self.total_weight().is_some()
    }

    /// The sum of a branch's weights, or the count of a call.
    pub fn total_weight(self) -> Option<u64> {
        let mut total = 0;
        // SAFETY: the instruction is live.
        unsafe { ffi::LLVMSprofGetTotalWeight(self.raw(), &mut total) }.then_some(total)
    }

    /// Whether it is a branch of some kind, and not a call that ends its block.
    pub fn chooses_successor(self) -> bool {
        use InstructionOpcode::{IndirectBr, Switch};
        self.is_branch() || matches!(self.opcode(), Switch | IndirectBr)
    }

    /// Those of a branch. The list is empty if it has none.
    pub fn weights(self) -> Vec<u32> {
        // SAFETY: the instruction is live.
        ffi::collect(|out| unsafe { ffi::LLVMSprofGetBranchWeights(self.raw(), out) }).1
    }

    /// Whether the weights stem from a hint in the source, such as `__builtin_expect`.
    pub fn is_hinted(self) -> bool {
        // SAFETY: the instruction is live.
        unsafe { ffi::LLVMSprofIsHinted(self.raw()) }
    }

    pub fn set_weights(self, weights: &[u32]) {
        // SAFETY: the instruction is live, and the list comes with its size.
        unsafe { ffi::LLVMSprofSetBranchWeights(self.raw(), weights.as_ptr(), weights.len()) };
    }

    /// Lets LLVM complain if these weights contradict a `__builtin_expect`.
    pub fn check_expectations(self, weights: &[u32]) {
        // SAFETY: the instruction is live, and the list comes with its size.
        unsafe { ffi::LLVMSprofCheckExpectations(self.raw(), weights.as_ptr(), weights.len()) };
    }

    /// For a branch or a select.
    pub fn set_unpredictable(self) {
        // SAFETY: the instruction is live.
        unsafe { ffi::LLVMSprofSetUnpredictable(self.raw()) };
    }

    /// Has the code generator take the selects for unpredictable, in whichever block this
    /// instruction ends up. That needs [`MachineHooks`](super::MachineHooks).
    pub fn keep_selects_beside(self) {
        // SAFETY: the instruction is live.
        unsafe { ffi::LLVMSprofKeepSelectsBeside(self.raw()) };
    }

    /// Removes weights and value profiles alike.
    pub fn clear_profile(self) {
        // SAFETY: the instruction is live, and null removes the attachment.
        unsafe { LLVMSetMetadata(self.raw(), PROFILE_METADATA, ptr::null_mut()) };
    }
}

/// A `call`, `invoke` or `callbr`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call<'b, 'ir>(pub(super) Instruction<'b, 'ir>);

impl<'b, 'ir> Deref for Call<'b, 'ir> {
    type Target = Instruction<'b, 'ir>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'ir> Call<'_, 'ir> {
    /// None for an indirect call, but also for inline assembly, an alias or a mismatched type.
    pub fn callee(self) -> Option<Function<'ir>> {
        // SAFETY: the call is live, and LLVM returns null or a function of the module.
        unsafe { Function::from_raw(ffi::LLVMSprofGetCalledFunction(self.raw())) }
    }

    /// The name of whatever is called, function or not. It may be empty.
    pub fn called_name(&self) -> &[u8] {
        self.name_of_called_value()
    }

    /// The same, unless the call is indirect. Only a global's name lasts.
    pub fn called_symbol(self) -> Option<&'ir [u8]> {
        (!self.is_indirect()).then(|| self.name_of_called_value())
    }

    fn name_of_called_value(self) -> &'ir [u8] {
        let mut size = 0;
        // SAFETY: the call is live, and LLVM returns the value's own name and its size.
        unsafe {
            let called = LLVMGetCalledValue(self.raw());
            let name = LLVMGetValueName2(called, &mut size);
            ffi::slice_from(name.cast(), size)
        }
    }

    pub fn is_indirect(self) -> bool {
        // SAFETY: the call is live.
        unsafe { ffi::LLVMSprofIsIndirectCall(self.raw()) }
    }

    /// No pass then makes one call of this and another that does the same.
    pub fn forbid_merging(self) {
        // SAFETY: the call is live.
        unsafe { ffi::LLVMSprofForbidMerging(self.raw()) };
    }

    pub fn is_intrinsic(self) -> bool {
        // SAFETY: the call is live.
        !unsafe { LLVMIsAIntrinsicInst(self.raw()) }.is_null()
    }

    /// Whether this is `llvm.pseudoprobe`.
    pub fn is_block_probe(self) -> bool {
        static PSEUDO_PROBE: Lazy<u32> = Lazy::new(|| {
            let name = "llvm.pseudoprobe";
            // SAFETY: the name comes with its size.
            unsafe { LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()) }
        });
        self.callee().is_some_and(|callee| callee.intrinsic_id() == *PSEUDO_PROBE)
    }

    pub fn argument_count(self) -> u32 {
        // SAFETY: the call is live.
        unsafe { LLVMGetNumArgOperands(self.raw()) }
    }

    fn constant_argument(self, index: u32) -> Option<LLVMValueRef> {
        // SAFETY: the index is in range.
        let argument = (index < self.argument_count())
            .then(|| unsafe { LLVMIsAConstantInt(LLVMGetOperand(self.raw(), index)) });
        argument.filter(|constant| !constant.is_null())
    }

    pub fn integer_argument(self, index: u32) -> Option<u64> {
        // SAFETY: the value is an integer constant.
        self.constant_argument(index).map(|constant| unsafe { LLVMConstIntGetZExtValue(constant) })
    }

    /// Gives a constant integer argument another value. Any other argument is left alone.
    pub fn set_integer_argument(self, index: u32, value: u64) {
        // Up to LLVM 20, to store the same constant again would reorder the list of its uses.
        let changes = |_: &LLVMValueRef| self.integer_argument(index) != Some(value);
        if let Some(old) = self.constant_argument(index).filter(changes) {
            // SAFETY: the index is in range, and the new constant has the old one's type.
            unsafe { LLVMSetOperand(self.raw(), index, LLVMConstInt(LLVMTypeOf(old), value, 0)) };
        }
    }

    /// The total and the first `limit` pairs; empty if the call has no value profile.
    pub fn value_profile(self, limit: u32) -> ValueProfile {
        // SAFETY: the call is live.
        let (total, pairs) =
            ffi::collect(|out| unsafe { ffi::LLVMSprofGetValueProfile(self.raw(), limit, out) });
        ValueProfile { total, pairs }
    }

    pub fn set_value_profile(self, profile: &ValueProfile) {
        let ValueProfile { total, pairs } = profile;
        // SAFETY: the call is live, and the list comes with its size.
        unsafe { ffi::LLVMSprofSetValueProfile(self.raw(), *total, pairs.as_ptr(), pairs.len()) };
    }
}
