//! Calls of `memcpy`, `memmove` and `memset`, and the code that can stand in for them.

use inkwell::IntPredicate;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::ContextRef;
use inkwell::values::{AsValueRef, BasicMetadataValueEnum, BasicValueEnum, IntValue, PointerValue};
use llvm_sys::core::{LLVMGetOperand, LLVMSetMetadata};
use sprof_algorithms::lengths::{Case, Pieces};

use super::{Call, Instruction, Module, ffi};

/// Metadata with the three numbers of each [`Case`].
const CASES: &str = "sprof.lengths";

const TARGET_OPERAND: u32 = 0;
/// For `memset`, this is the byte to store.
const SOURCE_OPERAND: u32 = 1;
const LENGTH_OPERAND: u32 = 2;
const VOLATILE_OPERAND: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Copy,
    Move,
    Set,
}

/// One whose length is not a constant, and which is not volatile.
#[derive(Clone, Copy)]
pub struct MemoryOperation<'b, 'ir> {
    call: Call<'b, 'ir>,
    kind: Kind,
}

impl<'b, 'ir> MemoryOperation<'b, 'ir> {
    pub fn of(call: Call<'b, 'ir>) -> Option<Self> {
        // The type of the pointer follows the name, which rules out kinds like `memcpy.inline`.
        let kind = match call.called_name().strip_prefix(b"llvm.mem")? {
            name if name.starts_with(b"cpy.p0.p0.") => Kind::Copy,
            name if name.starts_with(b"move.p0.p0.") => Kind::Move,
            name if name.starts_with(b"set.p0.") => Kind::Set,
            _ => return None,
        };
        let is_plain = call.integer_argument(VOLATILE_OPERAND) == Some(0);
        (is_plain && call.integer_argument(LENGTH_OPERAND).is_none()).then_some(Self { call, kind })
    }

    /// The first piece of a `memmove` could overwrite the source of the second.
    pub fn pieces(self) -> Pieces {
        if self.kind == Kind::Move { Pieces::One } else { Pieces::Two }
    }

    fn context(self) -> ContextRef<'ir> {
        Module::of(self.call.function()).context()
    }

    /// Inlining and bitcode keep the cases with the call.
    pub fn set_cases(self, cases: &[Case]) {
        let context = self.context();
        let numbers = cases.iter().flat_map(|it| [it.least.into(), it.most.into(), it.share]);
        let constant = |number: u16| context.i16_type().const_int(number.into(), false).into();
        let node = match cases {
            [] => std::ptr::null_mut(),
            _ => context.metadata_node(&Vec::from_iter(numbers.map(constant))).as_value_ref(),
        };
        // SAFETY: the call is live, and gets a node of its context, or null to remove one.
        unsafe { LLVMSetMetadata(self.call.raw(), context.get_kind_id(CASES), node) };
    }

    pub fn cases(self) -> Vec<Case> {
        let node = self.call.inkwell().get_metadata(self.context().get_kind_id(CASES));
        let number = |value: BasicMetadataValueEnum| {
            IntValue::try_from(value).ok()?.get_zero_extended_constant()
        };
        let values = node.and_then(|it| it.get_node_values()).unwrap_or_default();
        let numbers = Vec::from_iter(values.into_iter().filter_map(number));
        let case = |&[least, most, share]: &[u64; 3]| Case {
            least: least as u8,
            most: most as u8,
            share: share as u16,
        };
        // Other passes have had the metadata meanwhile, and a wrong range would give wrong code.
        numbers.as_chunks().0.iter().map(case).filter(|it| it.suits(self.pieces())).collect()
    }

    /// Puts a test for the case before the call, which remains for the other lengths.
    pub fn add_shortcut(self, case: Case) {
        self.build_shortcut(case).expect("the builder has a position, and operands of one type");
    }

    fn build_shortcut(self, Case { least, most, share }: Case) -> Result<(), BuilderError> {
        let length = self.operand(LENGTH_OPERAND).into_int_value();
        let constant = |value: u8| length.get_type().const_int(value.into(), false);
        let (builder, width) = (self.context().create_builder(), constant(least));
        builder.position_before(&self.call.inkwell());
        // A length that is too short wraps around to a large one.
        let excess = builder.build_int_sub(length, width, "")?;
        let fits =
            builder.build_int_compare(IntPredicate::ULE, excess, constant(most - least), "")?;

        let before = self.call.block();
        // SAFETY: both are live, and the shim frees nothing and returns a new instruction.
        let end: Instruction = unsafe {
            Instruction::from_raw(ffi::LLVMSprofAddBypass(self.call.raw(), fits.as_value_ref()))
        };
        before.terminator().set_weights(&[share, Case::WHOLE - share].map(|it| u32::from(it) + 1));
        builder.position_before(&end.inkwell());
        self.build_piece(&builder, constant(0), width)?;
        if most > least {
            self.build_piece(&builder, excess, width)?;
        }
        Ok(())
    }

    fn build_piece(
        self,
        builder: &Builder<'ir>,
        offset: IntValue<'ir>,
        width: IntValue<'ir>,
    ) -> Result<PointerValue<'ir>, BuilderError> {
        let pointer = |operand| {
            let (byte, start) = (self.context().i8_type(), self.operand(operand));
            // SAFETY: any one index suits a pointer to bytes.
            unsafe { builder.build_gep(byte, start.into_pointer_value(), &[offset], "") }
        };
        let target = pointer(TARGET_OPERAND)?;
        match self.kind {
            Kind::Copy => builder.build_memcpy(target, 1, pointer(SOURCE_OPERAND)?, 1, width),
            Kind::Move => builder.build_memmove(target, 1, pointer(SOURCE_OPERAND)?, 1, width),
            Kind::Set => {
                let byte = self.operand(SOURCE_OPERAND).into_int_value();
                builder.build_memset(target, 1, byte, width)
            }
        }
    }

    fn operand(self, index: u32) -> BasicValueEnum<'ir> {
        // SAFETY: the call is live, and each of its four arguments is a pointer or an integer.
        unsafe { BasicValueEnum::new(LLVMGetOperand(self.call.raw(), index)) }
    }
}
