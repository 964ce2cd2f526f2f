//! LLVM's knowledge of mangled names.

use std::marker::PhantomData;

use sprof_policy::remapping::{Equivalence, FragmentKind, Rejection};

use super::ffi::{self, Bytes};

/// Runs one of LLVM's recursive parsers on a name that may have come from a profile.
///
/// Their depth is bounded by the name's length alone, so a long name gets a stack to match.
fn with_stack_for<T>(name_length: usize, parse: impl FnOnce() -> T) -> T {
    const SAFE_LENGTH: usize = 256;
    const STACK_PER_BYTE: usize = 2048;
    if name_length <= SAFE_LENGTH {
        return parse();
    }
    let needed = name_length.saturating_mul(STACK_PER_BYTE);
    stacker::maybe_grow(needed, needed, parse)
}

/// The readable form of a C++ or Rust symbol. Any other stays as it is.
pub fn demangle(symbol: &[u8]) -> String {
    let ((), text) = with_stack_for(symbol.len(), || {
        ffi::collect(|out| ffi::LLVMSprofDemangle(Bytes::new(symbol), out))
    });
    String::from_utf8_lossy(&text).into_owned()
}

/// A C++ function's name, without its parameters.
pub struct FunctionName {
    /// Also without scope or template arguments.
    pub base: Vec<u8>,
    pub qualified: Vec<u8>,
}

pub fn function_name(symbol: &[u8]) -> Option<FunctionName> {
    let (((), qualified), base) = with_stack_for(symbol.len(), || {
        ffi::collect(|base| {
            ffi::collect(|full| ffi::LLVMSprofGetFunctionName(Bytes::new(symbol), base, full))
        })
    });
    (!base.is_empty()).then_some(FunctionName { base, qualified })
}

/// What all names share that are equivalent under a [`Canonicalizer`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CanonicalKey(usize);

/// Groups Itanium names that differ only in fragments declared to be equivalent.
///
/// It keeps pointers into every name that it is given.
pub struct Canonicalizer<'a>(*mut ffi::Canonicalizer, PhantomData<&'a [u8]>);

impl<'a> Canonicalizer<'a> {
    pub fn new() -> Self {
        Self(ffi::LLVMSprofCreateCanonicalizer(), PhantomData)
    }

    pub fn add(&mut self, equivalence: &Equivalence<'a>) -> Result<(), Rejection> {
        let kind = match equivalence.kind {
            FragmentKind::Name => 0,
            FragmentKind::Type => 1,
            FragmentKind::Encoding => 2,
        };
        let (first, second) = (equivalence.first, equivalence.second);
        // SAFETY: the canonicalizer is live, and the fragments outlast it.
        let outcome = with_stack_for(first.len().max(second.len()), || unsafe {
            ffi::LLVMSprofAddEquivalence(self.0, kind, Bytes::new(first), Bytes::new(second))
        });
        match outcome {
            0 => Ok(()),
            1 => Err(Rejection::BothUsed),
            2 => Err(Rejection::BadFirst),
            _ => Err(Rejection::BadSecond),
        }
    }

    /// Makes the name known. None if it cannot be demangled.
    pub fn insert(&mut self, name: &'a [u8]) -> Option<CanonicalKey> {
        // SAFETY: the canonicalizer is live, and the name outlasts it.
        Self::key(name, |name| unsafe { ffi::LLVMSprofCanonicalize(self.0, name) })
    }

    /// None unless an equivalent name is known.
    pub fn find(&self, name: &[u8]) -> Option<CanonicalKey> {
        // SAFETY: the canonicalizer is live, and a lookup stores nothing.
        Self::key(name, |name| unsafe { ffi::LLVMSprofLookUpCanonical(self.0, name) })
    }

    fn key(name: &[u8], parse: impl FnOnce(Bytes) -> usize) -> Option<CanonicalKey> {
        let key = with_stack_for(name.len(), || parse(Bytes::new(name)));
        (key != 0).then_some(CanonicalKey(key))
    }
}

impl Drop for Canonicalizer<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { ffi::LLVMSprofDisposeCanonicalizer(self.0) };
    }
}
