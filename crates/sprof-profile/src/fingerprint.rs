//! Hashes that stand for names and contexts in an index.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// An index keyed by these need not fetch the real key from wherever it lies in memory. LLVM also
/// tells functions and contexts apart by a 64-bit hash alone. Two halves need no padding.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint(u32, u32);

impl Fingerprint {
    pub fn from_bits(bits: u64) -> Self {
        Self(bits as u32, (bits >> 32) as u32)
    }

    #[inline]
    pub fn followed_by(self, bytes: &[u8]) -> Self {
        Self::from_bits(xxh3_64_with_seed(bytes, u64::from(self.1) << 32 | u64::from(self.0)))
    }
}
