//! LLVM's knowledge of mangled names.

use sprof_matching::CxxName;
use sprof_matching::remapping::{
    CanonicalKey, Canonicalizer, Equivalence, FragmentKind, Rejection,
};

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

pub fn cxx_name(symbol: &[u8]) -> Option<CxxName> {
    let (((), qualified), base) = with_stack_for(symbol.len(), || {
        ffi::collect(|base| {
            ffi::collect(|full| ffi::LLVMSprofGetFunctionName(Bytes::new(symbol), base, full))
        })
    });
    (!base.is_empty()).then_some(CxxName { base, qualified })
}

/// LLVM's `ItaniumManglingCanonicalizer`.
pub struct ItaniumCanonicalizer {
    raw: *mut ffi::Canonicalizer,
    /// LLVM keeps pointers into every name that it is given.
    names: Vec<Vec<u8>>,
}

impl ItaniumCanonicalizer {
    pub fn new() -> Self {
        Self { raw: ffi::LLVMSprofCreateCanonicalizer(), names: Vec::new() }
    }

    fn key(name: &[u8], parse: impl FnOnce(Bytes) -> usize) -> Option<CanonicalKey> {
        let key = with_stack_for(name.len(), || parse(Bytes::new(name)));
        (key != 0).then_some(CanonicalKey(key))
    }
}

impl Canonicalizer for ItaniumCanonicalizer {
    fn add(&mut self, equivalence: &Equivalence) -> Result<(), Rejection> {
        let kind = match equivalence.kind {
            FragmentKind::Name => 0,
            FragmentKind::Type => 1,
            FragmentKind::Encoding => 2,
        };
        self.names.extend([equivalence.first.to_vec(), equivalence.second.to_vec()]);
        let [first, second] = self.names.last_chunk().expect("both were just added");
        // SAFETY: the canonicalizer is live, and the copies of the fragments last as long.
        let outcome = with_stack_for(first.len().max(second.len()), || unsafe {
            ffi::LLVMSprofAddEquivalence(self.raw, kind, Bytes::new(first), Bytes::new(second))
        });
        match outcome {
            0 => Ok(()),
            1 => Err(Rejection::BothUsed),
            2 => Err(Rejection::BadFirst),
            _ => Err(Rejection::BadSecond),
        }
    }

    fn insert(&mut self, name: &[u8]) -> Option<CanonicalKey> {
        self.names.push(name.to_vec());
        // SAFETY: the canonicalizer is live, and the copy of the name lasts as long.
        Self::key(self.names.last()?, |name| unsafe { ffi::LLVMSprofCanonicalize(self.raw, name) })
    }

    fn find(&self, name: &[u8]) -> Option<CanonicalKey> {
        // SAFETY: the canonicalizer is live, and a lookup stores nothing.
        Self::key(name, |name| unsafe { ffi::LLVMSprofLookUpCanonical(self.raw, name) })
    }
}

impl Drop for ItaniumCanonicalizer {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { ffi::LLVMSprofDisposeCanonicalizer(self.raw) };
    }
}
