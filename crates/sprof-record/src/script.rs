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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::context::ContextId;

    const SITE: Site = Site { context: ContextId::ROOT, start: 0x10, last: 0x18, source: None };

    fn script(executions: &[(Site, f64)], contexts: Option<&Contexts>) -> String {
        let mut out = Vec::new();
        write(&mut out, executions, contexts).unwrap();
        String::from_utf8(out).unwrap().replace(&format!("{OUTSIDE:x}"), "OUT")
    }

    #[test]
    fn large_counts_shrink_together_and_none_becomes_zero() {
        let counts = |counts: [f64; 3]| -> Vec<u64> {
            let script = script(&counts.map(|count| (SITE, count)), None);
            script.lines().step_by(2).map(|line| line.parse().unwrap()).collect()
        };
        assert_eq!(counts([1000.0, 7.4, 0.01]), [1000, 7, 1]);
        assert_eq!(counts([4e12, 1e12, 5.0]), [1 << 28, 1 << 26, 1]);
    }

    #[test]
    fn a_stack_lists_the_innermost_caller_first() {
        let mut contexts = Contexts::default();
        let outer = contexts.call(ContextId::ROOT, 0xa5);
        let site = Site { context: contexts.call(outer, 0xb5), source: Some(0xb0), ..SITE };
        assert_eq!(
            script(&[(site, 3.0)], Some(&contexts)),
            "3\n\tOUT\n\tb5\n\ta5\n 0x18/0xOUT/P/-/-/0  0xb0/0x10/P/-/-/0\n"
        );
    }
}
