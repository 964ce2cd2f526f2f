//! What the debug information says of functions, as plain data.

use std::ops::Range;

use rustc_hash::FxHashMap;
use sprof_writer::Name;

/// A function's name, and the line from which a profile counts its lines.
#[derive(Clone)]
pub struct Declaration {
    pub name: Name,
    pub line: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Position {
    pub line: u64,
    pub discriminator: u32,
}

pub struct Inlinee {
    /// The index of the inlinee that makes the call, unless the function itself does.
    pub caller: Option<usize>,
    pub call: Position,
    pub callee: Declaration,
    pub ranges: Vec<Range<u64>>,
}

pub struct Subprogram {
    pub declaration: Declaration,
    /// Each comes after its caller.
    pub inlinees: Vec<Inlinee>,
    /// The rows of the line table, in the order of their addresses.
    pub rows: Vec<(u64, Position)>,
    /// Whether the linker has dropped this function's own code in favour of a twin's.
    pub was_folded: bool,
}

/// The functions that direct calls name in the source, by an address of the call.
pub type Callees = FxHashMap<CallAddress, Name>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum CallAddress {
    Start(u64),
    End(u64),
}
