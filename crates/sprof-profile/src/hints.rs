//! What a recording tells besides its counts, as lines of sprof's own data in a profile.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::Guid;

const MISSES: &str = "sprof.misses.v1";
const LENGTHS: &str = "sprof.lengths.v1";

/// A probe: the function that it belongs to, and its id there.
pub type ProbeName = (Guid, u32);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hints {
    /// The block probes whose machine code ends in a branch that is hard to predict.
    pub misses: BTreeSet<ProbeName>,
    /// Of the calls of `memcpy`, `memmove` and `memset` that follow each probe.
    pub lengths: BTreeMap<ProbeName, Lengths>,
}

/// How many bytes the calls at one place were given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lengths {
    pub calls: u64,
    /// How many of the calls had each length up to [`Self::LONGEST`].
    pub short: BTreeMap<u8, u64>,
}

impl Lengths {
    /// Beyond this, the cost of a call is small beside that of the bytes.
    pub const LONGEST: u8 = 64;

    pub fn count(&mut self, length: u32) {
        self.calls += 1;
        if length <= Self::LONGEST.into() {
            *self.short.entry(length as u8).or_default() += 1;
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        for (&length, &calls) in &other.short {
            let sum = self.short.entry(length).or_default();
            *sum = sum.saturating_add(calls);
        }
    }

    fn parse<'a>(mut fields: impl Iterator<Item = &'a str>) -> Option<Self> {
        let pair = |field: &str| {
            let (length, calls) = field.split_once(':')?;
            Some((length.parse().ok()?, calls.parse().ok()?))
        };
        let calls: u64 = fields.next()?.parse().ok()?;
        let short: BTreeMap<u8, u64> = fields.map(pair).collect::<Option<_>>()?;
        short.values().try_fold(calls, |rest, &calls| rest.checked_sub(calls))?;
        Some(Self { calls, short })
    }
}

impl Hints {
    /// Skips the lines of other kinds and versions.
    pub fn parse<'a>(lines: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut hints = Self::default();
        for line in lines {
            hints.parse_line(line);
        }
        hints
    }

    fn parse_line(&mut self, line: &[u8]) -> Option<()> {
        let is_wanted =
            |line: &&[u8]| [MISSES, LENGTHS].iter().any(|it| line.starts_with(it.as_bytes()));
        let line = line.strip_prefix(b"# ").filter(is_wanted)?;
        let mut fields = str::from_utf8(line).ok()?.split_ascii_whitespace();
        let (kind, function, id) = (fields.next()?, fields.next()?, fields.next()?);
        let probe = (Guid(u64::from_str_radix(function, 16).ok()?), id.parse().ok()?);
        match kind {
            MISSES => self.misses.extend([probe]),
            LENGTHS => self.lengths.extend([(probe, Lengths::parse(fields)?)]),
            _ => {}
        }
        Some(())
    }

    pub fn add(&mut self, other: &Self) {
        self.misses.extend(&other.misses);
        for (&probe, lengths) in &other.lengths {
            self.lengths.entry(probe).or_default().add(lengths);
        }
    }
}

impl fmt::Display for Hints {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (Guid(function), id) in &self.misses {
            writeln!(out, "# {MISSES} {function:016x} {id}")?;
        }
        for ((Guid(function), id), Lengths { calls, short }) in &self.lengths {
            write!(out, "# {LENGTHS} {function:016x} {id} {calls}")?;
            short.iter().try_for_each(|(length, calls)| write!(out, " {length}:{calls}"))?;
            writeln!(out)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = "# sprof.misses.v1 00000000000000ab 4\n\
                             # sprof.lengths.v1 00000000000000ab 7 4 0:1 64:2\n";

    fn parse(text: &str) -> Hints {
        Hints::parse(text.lines().map(str::as_bytes))
    }

    #[test]
    fn version_1_reads_as_it_is_written() {
        let mut lengths = Lengths::default();
        [64, 0, 65, 64].into_iter().for_each(|length| lengths.count(length));
        let hints = Hints {
            misses: [(Guid(0xab), 4)].into(),
            lengths: [((Guid(0xab), 7), lengths)].into(),
        };
        assert_eq!(hints.to_string(), VERSION_1);
        assert_eq!(parse(VERSION_1), hints);
    }

    #[test]
    fn later_versions_and_damaged_lines_are_skipped() {
        let text = "# sprof.misses.v12 ab 5\n# sprof.misses.v1 ab x\n# sprof.lengths.v1 ab 7 4 1:5";
        assert_eq!(parse(text), Hints::default());
    }

    #[test]
    fn a_sum_has_the_misses_of_either_part_and_the_calls_of_both() {
        let mut sum = parse("# sprof.lengths.v1 ab 7 9 1:3 64:5");
        sum.add(&parse(VERSION_1));
        assert_eq!(sum, parse("# sprof.misses.v1 ab 4\n# sprof.lengths.v1 ab 7 13 0:1 1:3 64:7"));
    }
}
