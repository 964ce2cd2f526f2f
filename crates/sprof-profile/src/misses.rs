//! Where the branch predictor often failed, as lines of sprof's own data in a profile.

use std::collections::BTreeSet;
use std::fmt;

use crate::Guid;

const START: &str = "# sprof.misses.v1 ";

/// A block probe: the function that it belongs to, and its id there.
pub type ProbeName = (Guid, u32);

/// The probes whose machine code ends in a branch that is hard to predict.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Misses(pub BTreeSet<ProbeName>);

impl Misses {
    /// Skips the lines of other kinds and versions.
    pub fn parse<'a>(lines: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let probe = |line: &[u8]| {
            let fields = str::from_utf8(line.strip_prefix(START.as_bytes())?).ok()?;
            let (function, id) = fields.trim().split_once(' ')?;
            Some((Guid(u64::from_str_radix(function, 16).ok()?), id.parse().ok()?))
        };
        Self(lines.into_iter().filter_map(probe).collect())
    }
}

impl fmt::Display for Misses {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|(function, id)| writeln!(out, "{START}{:016x} {id}", function.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = "# sprof.misses.v1 00000000000000ab 4\n";

    #[test]
    fn version_1_reads_as_it_is_written_and_other_lines_are_skipped() {
        let misses = Misses([(Guid(0xab), 4)].into());
        assert_eq!(misses.to_string(), VERSION_1);
        let lines = ["# sprof.misses.v2 ab 5", VERSION_1, "# sprof.misses.v1 ab x"];
        assert_eq!(Misses::parse(lines.map(str::as_bytes)), misses);
    }
}
