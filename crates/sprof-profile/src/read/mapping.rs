//! A file mapped into memory.
#![allow(unsafe_code)]

use std::fs::File;
use std::sync::Arc;

use memmap2::Mmap;

#[derive(Clone)]
pub(crate) struct Mapping(Arc<Mmap>);

impl Mapping {
    /// Less than this is not worth a system call to release.
    pub const RELEASE_SIZE: usize = 1 << 20;

    pub fn new(file: &File) -> Option<Self> {
        // SAFETY: the mapping is only read. Like the compiler's other inputs, which LLVM maps too,
        // the file must not be rewritten in place while the compiler runs.
        unsafe { Mmap::map(file) }.ok().map(|map| Self(Arc::new(map)))
    }

    /// Stops the pages of `part` from counting as this process's memory, until they are next read.
    /// The system maps up to megabytes around each byte touched, so scattered reads add up.
    pub fn release(&self, part: &[u8]) {
        if part.len() < Self::RELEASE_SIZE || !self.0.as_ptr_range().contains(&part.as_ptr()) {
            return;
        }
        #[cfg(unix)]
        {
            let start = part.as_ptr().addr() - self.0.as_ptr().addr();
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: the range lies in a read-only mapping of a file, so its pages come back with
            // the same contents. If the call fails they just stay.
            _ = unsafe { self.0.unchecked_advise_range(advice, start, part.len()) };
        }
    }
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
