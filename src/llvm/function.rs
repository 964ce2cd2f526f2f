//! Functions, apart from their bodies.

use std::ptr;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::ContextRef;
use inkwell::values::{AsValueRef, FunctionValue, UnnamedAddress};
use llvm_sys::LLVMLinkage;
use llvm_sys::core::{
    LLVMGetLinkage, LLVMGetStringAttributeAtIndex, LLVMGetStringAttributeValue, LLVMGetTypeContext,
    LLVMGetValueName2, LLVMGlobalGetValueType, LLVMIsFunctionVarArg, LLVMTypeOf,
};
use llvm_sys::debuginfo::LLVMGetSubprogram;
use llvm_sys::prelude::LLVMValueRef;
use sprof_matching::Linkage;
use sprof_profile::Guid;

use super::{Subprogram, ffi};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Function<'ir>(pub(super) FunctionValue<'ir>);

impl<'ir> Function<'ir> {
    pub(super) fn new(function: FunctionValue<'ir>) -> Self {
        Self(function)
    }

    /// # Safety
    ///
    /// `value` must be null or last for `'ir`.
    pub unsafe fn from_raw(value: LLVMValueRef) -> Option<Self> {
        // SAFETY: passed on to the caller.
        unsafe { FunctionValue::new(value) }.map(Self)
    }

    /// # Safety
    ///
    /// As for [`Self::from_raw`].
    pub(super) unsafe fn from_raw_list(values: Vec<LLVMValueRef>) -> Vec<Self> {
        // SAFETY: passed on to the caller.
        values.into_iter().filter_map(|value| unsafe { Self::from_raw(value) }).collect()
    }

    pub(super) fn raw(self) -> LLVMValueRef {
        self.0.as_value_ref()
    }

    pub fn name(self) -> &'ir [u8] {
        let mut size = 0;
        // SAFETY: LLVM returns the function's own name and its size.
        unsafe { ffi::slice_from(LLVMGetValueName2(self.raw(), &mut size).cast(), size) }
    }

    pub(super) fn intrinsic_id(self) -> u32 {
        self.0.get_intrinsic_id()
    }

    pub fn is_defined(self) -> bool {
        !self.0.as_global_value().is_declaration()
    }

    pub fn linkage(self) -> Linkage {
        // SAFETY: the function is live.
        match unsafe { LLVMGetLinkage(self.raw()) } {
            _ if !self.is_defined() => Linkage::Declared,
            LLVMLinkage::LLVMAvailableExternallyLinkage => Linkage::AvailableExternally,
            LLVMLinkage::LLVMExternalLinkage => Linkage::External,
            LLVMLinkage::LLVMInternalLinkage | LLVMLinkage::LLVMPrivateLinkage => Linkage::Local,
            _ => Linkage::Shared,
        }
    }

    /// Whether its linkage is `weak`, `weak_odr` or `extern_weak`.
    pub fn is_weak(self) -> bool {
        use LLVMLinkage::{LLVMExternalWeakLinkage, LLVMWeakAnyLinkage, LLVMWeakODRLinkage};
        // SAFETY: the function is live.
        let linkage = unsafe { LLVMGetLinkage(self.raw()) };
        matches!(linkage, LLVMWeakAnyLinkage | LLVMWeakODRLinkage | LLVMExternalWeakLinkage)
    }

    /// Tells the linker that code compares this function's address, so that `--icf=safe` does not
    /// give another function the same one.
    pub fn make_address_significant(self) {
        self.0.as_global_value().set_unnamed_address(UnnamedAddress::None);
    }

    pub fn subprogram(self) -> Option<Subprogram<'ir>> {
        // SAFETY: LLVM returns null or the function's subprogram.
        unsafe { Subprogram::from_raw(LLVMGetSubprogram(self.raw())) }
    }

    /// The value of a string attribute, which is empty if it has none.
    pub fn attribute(self, key: &str) -> Option<&'ir [u8]> {
        let index = llvm_sys::LLVMAttributeFunctionIndex;
        let mut size = 0;
        // SAFETY: the key comes with its size, and attributes belong to the context.
        // inkwell's getter would read a missing value as a null C string.
        unsafe {
            let attribute = LLVMGetStringAttributeAtIndex(
                self.raw(),
                index,
                key.as_ptr().cast(),
                key.len() as u32,
            );
            (!attribute.is_null()).then(|| {
                let value = LLVMGetStringAttributeValue(attribute, &mut size);
                ffi::slice_from(value.cast(), size as usize)
            })
        }
    }

    pub fn has_attribute(self, key: &str) -> bool {
        self.attribute(key).is_some()
    }

    pub fn add_attribute(self, key: &str, value: &str) {
        // SAFETY: the function is live, and its context lasts longer.
        let context = unsafe { ContextRef::new(LLVMGetTypeContext(LLVMTypeOf(self.raw()))) };
        let attribute = context.create_string_attribute(key, value);
        self.0.add_attribute(AttributeLoc::Function, attribute);
    }

    pub fn remove_attribute(self, key: &str) {
        // SAFETY: the function is live.
        unsafe { ffi::LLVMSprofRemoveAttribute(self.raw(), ffi::Bytes::new(key)) };
    }

    pub fn is_always_inline(self) -> bool {
        self.has_enum_attribute("alwaysinline")
    }

    /// As with `-Os` and `-Oz`.
    pub fn is_optimized_for_size(self) -> bool {
        self.has_enum_attribute("optsize") || self.has_enum_attribute("minsize")
    }

    /// Whether it is known to call no function of the module, as an intrinsic is.
    pub fn never_calls_back(self) -> bool {
        self.intrinsic_id() != 0 || self.has_enum_attribute("nocallback")
    }

    pub fn has_variable_arguments(self) -> bool {
        // SAFETY: the function is live, and its value has a function type.
        unsafe { LLVMIsFunctionVarArg(LLVMGlobalGetValueType(self.raw())) != 0 }
    }

    /// Whether it is declared not to return, or runs straight into `unreachable`.
    pub fn never_returns(self) -> bool {
        // SAFETY: the function is live.
        self.has_enum_attribute("noreturn")
            || unsafe { ffi::LLVMSprofRunsIntoUnreachable(self.raw()) }
    }

    /// Whether it has `optnone`, as clang's functions do at `-O0`.
    pub fn is_never_optimized(self) -> bool {
        self.has_enum_attribute("optnone")
    }

    fn has_enum_attribute(self, name: &str) -> bool {
        let kind = Attribute::get_named_enum_kind_id(name);
        self.0.get_enum_attribute(AttributeLoc::Function, kind).is_some()
    }

    /// Counts all but debug intrinsics and probes, which takes a walk over the function.
    pub fn instruction_count(self) -> u32 {
        // SAFETY: the function is live.
        unsafe { ffi::LLVMSprofGetInstructionCount(self.raw()) }
    }

    pub fn entry_count(self) -> Option<u64> {
        let mut count = 0;
        // SAFETY: the function is live.
        unsafe { ffi::LLVMSprofGetEntryCount(self.raw(), &mut count) }.then_some(count)
    }

    pub fn has_entry_count(self) -> bool {
        self.entry_count().is_some()
    }

    /// Sets the entry count, and keeps the list of functions for ThinLTO to import.
    pub fn set_entry_count(self, count: u64) {
        // SAFETY: the function is live, and a null list is allowed.
        unsafe { ffi::LLVMSprofSetEntryCount(self.raw(), count, ptr::null(), 0) };
    }

    pub fn set_entry_count_and_imports(self, count: u64, imports: impl IntoIterator<Item = Guid>) {
        let imports: Vec<u64> = imports.into_iter().map(|guid| guid.0).collect();
        // SAFETY: the function is live, and the list comes with its size.
        unsafe { ffi::LLVMSprofSetEntryCount(self.raw(), count, imports.as_ptr(), imports.len()) };
    }

    /// Raises a known entry count, and the weights of the function's calls in proportion.
    pub fn add_to_entry_count(self, count: u64) {
        // SAFETY: the function is live.
        unsafe { ffi::LLVMSprofAddToEntryCount(self.raw(), count.cast_signed()) };
    }
}
