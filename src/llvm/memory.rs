//! Calls of `memcpy`, `memmove` and `memset`, and the code that can stand in for them.

use sprof_algorithms::lengths::{Case, Pieces};

use super::Call;
use super::ffi::{self, Bytes};

/// Metadata with the three numbers of each [`Case`].
const CASES: &str = "sprof.lengths";

const LENGTH_OPERAND: u32 = 2;
const VOLATILE_OPERAND: u32 = 3;

/// One whose length is not a constant, and which is not volatile.
#[derive(Clone, Copy)]
pub struct MemoryOperation<'b, 'ir> {
    call: Call<'b, 'ir>,
    pub pieces: Pieces,
}

impl<'b, 'ir> MemoryOperation<'b, 'ir> {
    pub fn of(call: Call<'b, 'ir>) -> Option<Self> {
        // The type of the pointer follows the name, which rules out kinds like `memcpy.inline`.
        let pieces = match call.called_name().strip_prefix(b"llvm.mem")? {
            name if name.starts_with(b"cpy.p0.") || name.starts_with(b"set.p0.") => Pieces::Two,
            // The first piece of a move could overwrite the source of the second.
            name if name.starts_with(b"move.p0.") => Pieces::One,
            _ => return None,
        };
        let is_plain = call.integer_argument(VOLATILE_OPERAND) == Some(0);
        let varies = call.integer_argument(LENGTH_OPERAND).is_none();
        (is_plain && varies).then_some(Self { call, pieces })
    }

    /// Inlining and bitcode keep the cases with the call.
    pub fn set_cases(self, cases: &[Case]) {
        let numbers = cases.iter().flat_map(|it| [it.least.into(), it.most.into(), it.share]);
        let (call, kind, numbers) = (self.call.raw(), Bytes::new(CASES), Vec::from_iter(numbers));
        // SAFETY: the call is live, and the list comes with its size.
        unsafe { ffi::LLVMSprofSetNumbers(call, kind, numbers.as_ptr(), numbers.len()) };
    }

    pub fn cases(self) -> Vec<Case> {
        let (call, kind) = (self.call.raw(), Bytes::new(CASES));
        // SAFETY: the call is live.
        let numbers = ffi::collect(|out| unsafe { ffi::LLVMSprofGetNumbers(call, kind, out) }).1;
        let case =
            |&[least, most, share]: &[u16; 3]| Case { least: least as u8, most: most as u8, share };
        // Other passes have had the metadata meanwhile, and a wrong range would give wrong code.
        numbers.as_chunks().0.iter().map(case).filter(|it| it.suits(self.pieces)).collect()
    }

    /// Puts a test for the case before the call, which remains for the other lengths.
    pub fn add_shortcut(self, Case { least, most, share }: Case) {
        let test = self.call.block();
        // SAFETY: the call is live and of one of the three intrinsics, and the shim frees nothing.
        unsafe { ffi::LLVMSprofAddShortcut(self.call.raw(), least, most) };
        test.terminator().set_weights(&[share, Case::WHOLE - share].map(|it| u32::from(it) + 1));
    }
}
