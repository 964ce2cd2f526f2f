//! Debug locations, which tie instructions to the profile.

use std::iter;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use llvm_sys::debuginfo::LLVMDISubprogramGetLine;
use llvm_sys::prelude::LLVMMetadataRef;

use super::ffi;

/// A `DILocation`. Handles are equal when they name the same node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DebugLocation<'ir>(LLVMMetadataRef, PhantomData<&'ir ()>);

/// What a [`DebugLocation`] holds.
#[derive(Clone, Copy)]
pub struct Position<'ir> {
    /// The source function that the line is in.
    pub subprogram: Subprogram<'ir>,
    /// The call at which that function was inlined.
    pub inlined_at: Option<DebugLocation<'ir>>,
    pub line: u32,
    pub column: u32,
    /// Lines since the start of the subprogram. A line before it wraps round.
    pub line_offset: u32,
    pub discriminator: u32,
    pub base_discriminator: u32,
}

impl<'ir> DebugLocation<'ir> {
    /// # Safety
    ///
    /// `node` must be null or a `DILocation` that lasts for `'ir`.
    pub(super) unsafe fn from_raw(node: LLVMMetadataRef) -> Option<Self> {
        (!node.is_null()).then_some(Self(node, PhantomData))
    }

    pub(super) fn raw(self) -> LLVMMetadataRef {
        self.0
    }

    pub fn position(self) -> Position<'ir> {
        // SAFETY: the location is live.
        let raw = unsafe { ffi::LLVMSprofGetPosition(self.0) };
        Position {
            subprogram: Subprogram(raw.subprogram, PhantomData),
            // SAFETY: the field is null or a location of the same context.
            inlined_at: unsafe { Self::from_raw(raw.inlined_at) },
            line: raw.line,
            column: raw.column,
            line_offset: raw.line.wrapping_sub(raw.subprogram_line),
            discriminator: raw.discriminator,
            base_discriminator: raw.base_discriminator,
        }
    }

    /// This position, then each call that it was inlined at, innermost first.
    pub fn frames(self) -> impl Iterator<Item = Position<'ir>> {
        iter::successors(Some(self.position()), |frame| frame.inlined_at.map(Self::position))
    }

    /// The call in the function's own source through which this place was inlined, or itself.
    pub fn outermost(self) -> Self {
        self.frames().filter_map(|frame| frame.inlined_at).last().unwrap_or(self)
    }

    pub fn with_discriminator(self, discriminator: u32) -> Self {
        // SAFETY: the location is live, and so is its copy.
        Self(unsafe { ffi::LLVMSprofWithDiscriminator(self.0, discriminator) }, PhantomData)
    }
}

/// A `DISubprogram`: a function as the source has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Subprogram<'ir>(LLVMMetadataRef, PhantomData<&'ir ()>);

impl<'ir> Subprogram<'ir> {
    /// # Safety
    ///
    /// `node` must be null or a `DISubprogram` that lasts for `'ir`.
    pub(super) unsafe fn from_raw(node: LLVMMetadataRef) -> Option<Self> {
        (!node.is_null()).then_some(Self(node, PhantomData))
    }

    /// The name that profiles use: the linkage name, or else the plain one.
    pub fn symbol(self) -> &'ir [u8] {
        // SAFETY: the subprogram is live, and its strings belong to the context.
        unsafe {
            match ffi::LLVMSprofGetSubprogramLinkageName(self.0).get() {
                [] => self.name(),
                name => name,
            }
        }
    }

    /// The name in the source, with any template arguments.
    pub fn name(self) -> &'ir [u8] {
        // SAFETY: the subprogram is live, and its strings belong to the context.
        unsafe { ffi::LLVMSprofGetSubprogramName(self.0) }.get()
    }

    pub fn file(self) -> &'ir [u8] {
        // SAFETY: the subprogram is live, and its strings belong to the context.
        unsafe { ffi::LLVMSprofGetSubprogramFile(self.0) }.get()
    }

    pub fn path(self) -> PathBuf {
        // SAFETY: the subprogram is live, and its strings belong to the context.
        unsafe { ffi::LLVMSprofGetSubprogramDirectory(self.0) }
            .path()
            .join(ffi::Bytes::new(self.file()).path())
    }

    pub fn compilation_directory(self) -> &'ir Path {
        // SAFETY: the subprogram is live, and its strings belong to the context.
        unsafe { ffi::LLVMSprofGetCompilationDirectory(self.0) }.path()
    }

    /// The line on which the body opens.
    pub fn scope_line(self) -> u32 {
        // SAFETY: the subprogram is live.
        unsafe { ffi::LLVMSprofGetSubprogramScopeLine(self.0) }
    }

    pub fn line(self) -> u32 {
        // SAFETY: the subprogram is live.
        unsafe { LLVMDISubprogramGetLine(self.0) }
    }
}
