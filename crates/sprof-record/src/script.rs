//! Writes counts as the `perf script` text that `llvm-profgen` reads.
//!
//! A sample there may have a repeat count, so each site becomes one sample of two branches: into
//! the block and out of it. Both lead outside the binary, except that a function's first block is
//! entered from its real caller. So `llvm-profgen` counts every block and every call just once,
//! and no sample ends in a prologue, where it would distrust the stack. The addresses are those of
//! the linker, which `llvm-profgen` assumes when it sees no mapping.

use std::io::{self, Write};

use crate::context::Contexts;
use crate::tally::Site;

/// An address that no binary has code at.
const OUTSIDE: u64 = 0xffff_ffff_ffff_0000;
/// LLVM cuts branch weights off at 32 bits, after adding up the copies of a line.
const MAX_COUNT: f64 = (1u64 << 28) as f64;

/// With `contexts`, each sample also has a call stack.
pub fn write(
    out: &mut impl Write,
    executions: &[(Site, f64)],
    contexts: Option<&Contexts>,
) -> io::Result<()> {
    let largest = executions.iter().map(|&(_, count)| count).fold(MAX_COUNT, f64::max);
    for &(Site { context, start, last, source }, count) in executions {
        writeln!(out, "{}", ((count * MAX_COUNT / largest).round() as u64).max(1))?;
        if let Some(contexts) = contexts {
            for address in [OUTSIDE].into_iter().chain(contexts.return_addresses(context)) {
                writeln!(out, "\t{address:x}")?;
            }
        } else {
            write!(out, " {OUTSIDE:x}")?;
        }
        let source = source.unwrap_or(OUTSIDE);
        writeln!(out, " {last:#x}/{OUTSIDE:#x}/P/-/-/0  {source:#x}/{start:#x}/P/-/-/0")?;
    }
    Ok(())
}
