//! The sizes past which a profile is refused. All lie far above real use.

/// Bytes in a file.
pub const FILE_SIZE: u64 = 8 << 30;

/// Bytes that the compressed sections of a file expand to, together.
pub const DECOMPRESSED_SIZE: u64 = 8 << 30;

/// Bytes in a line of text.
pub const LINE_LENGTH: usize = 64 << 20;

/// Levels of inlined instances under one function.
pub const NESTING_DEPTH: usize = 100_000;

/// Entries of each kind: names, profiles, records, call targets and context frames.
pub const ENTRIES: usize = 1 << 30;
