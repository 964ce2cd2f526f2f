//! The numbers of LLVM's extensible binary format, which its reader and its writer share.

/// `0x5350524F46343204`, as ULEB128.
pub const MAGIC: &[u8] = b"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53";
/// The version that every supported LLVM reads.
pub const VERSION: u64 = 103;
/// The largest line offset, where a format checks it.
pub const MAX_OFFSET: u32 = 0xffff;

/// The types of section.
pub mod section {
    pub const SUMMARY: u64 = 1;
    pub const NAMES: u64 = 2;
    pub const SYMBOLS: u64 = 3;
    pub const OFFSETS: u64 = 4;
    pub const METADATA: u64 = 5;
    pub const CONTEXTS: u64 = 6;
    pub const PROFILES: u64 = 32;
    /// sprof's own data. LLVM skips a type that it does not know, and numbers its own from 1 and
    /// from 32 upwards.
    pub const SPROF: u64 = u32::from_be_bytes(*b"sprf") as u64;
}

pub mod flag {
    // Of any section.
    pub const COMPRESSED: u64 = 1 << 0;
    pub const FLAT: u64 = 1 << 1;
    // Of the summary.
    pub const PARTIAL: u64 = 1 << 32;
    pub const CONTEXT_SENSITIVE: u64 = 1 << 33;
    pub const FLOW_SENSITIVE: u64 = 1 << 34;
    pub const PRE_INLINED: u64 = 1 << 36;
    pub const VTABLES: u64 = 1 << 37;
    // Of a name table.
    pub const MD5: u64 = 1 << 32;
    pub const FIXED_LENGTH_MD5: u64 = 1 << 33;
    pub const UNIQ_SUFFIX: u64 = 1 << 34;
    // Of an offset table.
    pub const ORDERED: u64 = 1 << 32;
    // Of function metadata.
    pub const PROBE_BASED: u64 = 1 << 32;
    pub const HAS_ATTRIBUTES: u64 = 1 << 33;
}
