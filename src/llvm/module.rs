//! The host's module, borrowed.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr;

use inkwell::context::ContextRef;
use inkwell::values::{AsValueRef, BasicMetadataValueEnum, MetadataValue};
use llvm_sys::core::{
    LLVMConstIntGetZExtValue, LLVMGetGlobalParent, LLVMGetMDNodeNumOperands, LLVMGetMDNodeOperands,
    LLVMGetMDString, LLVMGetModuleContext, LLVMGetModuleIdentifier, LLVMGetNamedMetadata,
    LLVMGetSourceFileName, LLVMIsAConstantInt, LLVMMDStringInContext2, LLVMMetadataAsValue,
};
use llvm_sys::prelude::{LLVMModuleRef, LLVMNamedMDNodeRef, LLVMValueRef};

use super::ffi::{self, Bytes};
use super::{Bodies, Function};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Copy)]
pub struct Module<'ir>(pub(super) LLVMModuleRef, PhantomData<&'ir ()>);

impl<'ir> Module<'ir> {
    /// # Safety
    ///
    /// The module must be ours to edit for `'ir`.
    pub unsafe fn borrow(module: LLVMModuleRef) -> Self {
        Self(module, PhantomData)
    }

    pub fn of(function: Function<'ir>) -> Self {
        // SAFETY: a function that a pass sees is in a module that lasts as long.
        unsafe { Self::borrow(LLVMGetGlobalParent(function.raw())) }
    }

    /// inkwell disposes of a module when it is dropped, but this one belongs to the host.
    fn inkwell(self) -> ManuallyDrop<inkwell::module::Module<'ir>> {
        // SAFETY: the module is live.
        ManuallyDrop::new(unsafe { inkwell::module::Module::new(self.0) })
    }

    fn context(self) -> ContextRef<'ir> {
        self.inkwell().get_context()
    }

    pub fn identifier(self) -> &'ir [u8] {
        let mut size = 0;
        // SAFETY: LLVM returns the module's own string and its size.
        unsafe { ffi::slice_from(LLVMGetModuleIdentifier(self.0, &mut size).cast(), size) }
    }

    pub fn source_file(self) -> &'ir Path {
        let mut size = 0;
        // SAFETY: LLVM returns the module's own string and its size.
        Bytes::new(unsafe {
            ffi::slice_from(LLVMGetSourceFileName(self.0, &mut size).cast::<u8>(), size)
        })
        .path()
    }

    /// All functions in module order, declarations included.
    pub fn functions(self) -> impl Iterator<Item = Function<'ir>> + use<'ir> {
        self.inkwell().get_functions().map(Function::new)
    }

    /// The named functions, in the order of LLVM's hash table, which depends on the names only.
    pub fn functions_in_symbol_table_order(self) -> Vec<Function<'ir>> {
        // SAFETY: the module is live, and the shim lists its functions.
        unsafe {
            let ((), list) = ffi::collect(|out| ffi::LLVMSprofGetSymbolTableFunctions(self.0, out));
            Function::from_raw_list(list)
        }
    }

    fn named_metadata(self, name: &str) -> LLVMNamedMDNodeRef {
        // SAFETY: the module is live, and the name comes with its size.
        unsafe { LLVMGetNamedMetadata(self.0, name.as_ptr().cast(), name.len()) }
    }

    /// False if locations are tracked only within the compiler.
    pub fn emits_debug_info(self) -> bool {
        // SAFETY: the module is live.
        unsafe { ffi::LLVMSprofEmitsDebugInfo(self.0) }
    }

    pub fn emits_remarks(self) -> bool {
        // SAFETY: the module is live.
        unsafe { ffi::LLVMSprofEmitsRemarks(self.0) }
    }

    /// Takes the bodies, since it may erase instructions.
    pub fn strip_debug_info(self, _: &mut Bodies<'ir>) {
        self.inkwell().strip_debug_info();
    }

    pub fn has_named_metadata(self, name: &str) -> bool {
        !self.named_metadata(name).is_null()
    }

    pub fn erase_named_metadata(self, name: &str) {
        let node = self.named_metadata(name);
        if !node.is_null() {
            // SAFETY: the node is live, and nothing of ours refers to it.
            unsafe { ffi::LLVMSprofEraseNamedMetadata(node) };
        }
    }

    /// The operands of each node under `name`. inkwell's accessor crashes on a null one.
    fn operands(self, name: &str) -> impl Iterator<Item = Vec<LLVMValueRef>> {
        self.inkwell().get_global_metadata(name).into_iter().map(|node| {
            // SAFETY: the node is live, and the buffer has room for every operand.
            unsafe {
                let mut operands =
                    vec![ptr::null_mut(); LLVMGetMDNodeNumOperands(node.as_value_ref()) as usize];
                LLVMGetMDNodeOperands(node.as_value_ref(), operands.as_mut_ptr());
                operands
            }
        })
    }

    /// The first two operands of each node under `name` that starts with two integers.
    pub fn integer_pairs(self, name: &str) -> Vec<(u64, u64)> {
        // SAFETY: the cast accepts null, and only an integer is read.
        let integer = |operand: &LLVMValueRef| unsafe {
            let constant = LLVMIsAConstantInt(*operand);
            (!constant.is_null()).then(|| LLVMConstIntGetZExtValue(constant))
        };
        self.operands(name)
            .filter_map(|node| Some((integer(node.first()?)?, integer(node.get(1)?)?)))
            .collect()
    }

    /// The strings in the nodes under `name`, as bytes.
    pub fn blobs(self, name: &str) -> Vec<&'ir [u8]> {
        let strings =
            self.operands(name).flatten().filter(|operand| !operand.is_null()).map(|operand| {
                let mut size = 0;
                // SAFETY: LLVM returns a string of the context with its size, or null and 0.
                unsafe {
                    ffi::slice_from(LLVMGetMDString(operand, &mut size).cast(), size as usize)
                }
            });
        strings.collect()
    }

    /// Appends one node that holds the blobs, even if there are none.
    pub fn append_blobs(self, name: &str, blobs: impl Iterator<Item = Vec<u8>>) {
        let context = self.context().raw();
        // SAFETY: the context is live, and the bytes come with their size. inkwell takes only UTF-8.
        let string = |blob: Vec<u8>| unsafe {
            let string = LLVMMDStringInContext2(context, blob.as_ptr().cast(), blob.len());
            MetadataValue::new(LLVMMetadataAsValue(context, string)).into()
        };
        self.append_node(name, &Vec::from_iter(blobs.map(string)));
    }

    fn append_node(self, name: &str, operands: &[BasicMetadataValueEnum<'ir>]) {
        let node = self.context().metadata_node(operands);
        self.inkwell().add_global_metadata(name, &node).expect("a tuple is a node");
    }

    /// Appends one node of alternating keys and values to the named metadata.
    pub fn append_key_values(self, name: &str, pairs: &[(&str, u64)]) {
        let context = self.context();
        let operands: Vec<BasicMetadataValueEnum> = pairs
            .iter()
            .flat_map(|&(key, value)| {
                [
                    context.metadata_string(key).into(),
                    context.i64_type().const_int(value, false).into(),
                ]
            })
            .collect();
        self.append_node(name, &operands);
    }

    /// Reports `FILE:LINE: MESSAGE`, leaving out an empty file or line 0.
    ///
    /// Some hosts exit at an error; others return, and fail the compilation later.
    pub fn diagnose(self, severity: Severity, file: &[u8], line: u32, message: impl AsRef<[u8]>) {
        // SAFETY: the module and its context are live.
        unsafe {
            ffi::LLVMSprofDiagnose(
                LLVMGetModuleContext(self.0),
                severity == Severity::Error,
                Bytes::new(file),
                line,
                Bytes::new(&message),
            );
        }
    }
}
