//! The data that translated code shares with the recorder.

use super::assembler::CodeAddress;
use super::trace::Step;
pub use crate::linux::memory::PAGE_SIZE;

pub const PAGE_TABLE_LENGTH: usize = 4096;
/// Also bounds the time between two looks at the clock.
pub const LOG_LENGTH: usize = 1024;
/// Indexed by the low 16 bits of a target.
const TARGET_TABLE_LENGTH: usize = 1 << 16;

/// Holds the `xsave` image of the components in `VECTOR_COMPONENTS`.
pub const VECTOR_STATE_SIZE: usize = 4096;
/// The offset in that image of the bits which tell the components that are in use.
pub const XSAVE_COMPONENTS: usize = 512;
/// x87, SSE, AVX and the three parts of AVX-512.
pub const VECTOR_COMPONENTS: u32 = 0xe7;

/// The values of `State::exit` that are not the number of an exit.
pub const STUCK: u32 = u32::MAX;
pub const UNKNOWN_TARGET: u32 = u32::MAX - 1;
pub const SYSTEM_CALL: u32 = u32::MAX - 2;

#[derive(Clone)]
pub struct Registers {
    /// In the order of their encoding.
    pub general: [u64; 16],
    pub rip: u64,
    pub flags: u64,
    pub fs_base: u64,
    /// In the standard format of `xsave`.
    pub vector: [u8; VECTOR_STATE_SIZE],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct PageEntry {
    pub page: u64,
    pub copy: u64,
}

/// What translated code reads and writes, besides the copies of pages.
#[repr(C, align(4096))]
pub struct State {
    pub vector: [u8; VECTOR_STATE_SIZE],
    pub host_vector: [u8; VECTOR_STATE_SIZE],
    pub general: [u64; 16],
    pub flags: u64,
    pub host_stack: u64,
    pub entry: u64,
    pub exit: u32,
    pub fs_base: u64,
    pub saved_rax: u64,
    pub saved_rcx: u64,
    pub saved_pointer: u64,
    pub saved_flags: u64,
    /// A branch target, or a value on its way to the stack.
    pub value: u64,
    pub missing_address: u64,
    /// The log fills downwards; this is the index of its newest step.
    pub log_room: u64,
    pub log: [Step; LOG_LENGTH],
    pub pages: [PageEntry; PAGE_TABLE_LENGTH],
    pub targets: [CodeAddress; TARGET_TABLE_LENGTH],
}

/// The address of a field of the state.
macro_rules! field {
    ($landmarks:expr, $name:ident) => {
        $landmarks.state + std::mem::offset_of!($crate::x86_64::replay::state::State, $name) as u32
    };
}
pub(super) use field;

/// A field of the state, as an operand.
macro_rules! slot {
    ($landmarks:expr, $name:ident) => {
        $crate::x86_64::replay::assembler::absolute($crate::x86_64::replay::state::field!(
            $landmarks, $name
        ))
    };
}
pub(super) use slot;
