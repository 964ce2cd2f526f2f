//! Recognizes the code of a binary that its program has copied to other memory at the same
//! address, as runtimes and databases do to get huge pages.

use std::ops::Range;

use sprof_symbolize::{Entry, Window};

use crate::linux::memory::{PAGE_SIZE, Source};

/// What hints at where a binary lies in a process.
pub enum Hint {
    /// A part of its file that is still mapped.
    Window(Window),
    /// The address that the kernel gave to the first code of the executable.
    StartOfCode(u64),
}

/// The binary's bias, if `addresses` hold a copy of its code.
pub fn bias(
    binary: &Entry,
    hint: &Hint,
    addresses: &Range<u64>,
    memory: &dyn Source,
) -> Option<u64> {
    let segments = binary.segments.as_ref()?;
    let biases = match hint {
        Hint::Window(window) => segments.possible_biases(window).collect(),
        Hint::StartOfCode(start) => vec![start.wrapping_sub(segments.code_ranges().next()?.start)],
    };
    biases.into_iter().find(|&bias| {
        let linked = addresses.start.wrapping_sub(bias)..addresses.end.wrapping_sub(bias);
        let common =
            segments.code_ranges().map(|it| it.start.max(linked.start)..it.end.min(linked.end));
        common.filter(|range| !range.is_empty()).any(|range| {
            let Ok(contents) = binary.contents() else { return false };
            let code = segments.code(contents.bytes(), range.clone());
            is_copy(&code[..code.len().min(PAGE_SIZE)], memory, range.start.wrapping_add(bias))
        })
    })
}

fn is_copy(code: &[u8], memory: &dyn Source, address: u64) -> bool {
    let mut copy = vec![0; code.len()];
    !code.is_empty() && memory.read(address, &mut copy) == code.len() && copy == code
}
