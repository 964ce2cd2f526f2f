//! The layout of one function, as a line in sprof's own section of a profile.

use std::fmt;

use bstr::ByteSlice;

use crate::{BlockNumber, Identity, Key, Shape};

const START: &str = "# sprof.layout.v1 ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub function: Identity,
    /// The function's place among all those that have a layout.
    pub rank: u32,
    /// The blocks that ran, in their best order.
    pub hot_blocks: Vec<BlockNumber>,
}

impl Layout {
    /// Whether the line is a layout, of this version or another.
    pub fn is_line(line: &[u8]) -> bool {
        line.starts_with(b"# sprof.layout.")
    }

    /// Finds each layout and its key without parsing it, since a module needs only a few.
    pub fn lines(section: &[u8]) -> impl Iterator<Item = (Key, &[u8])> {
        section.lines().filter_map(|line| {
            let digits = line.strip_prefix(START.as_bytes())?.split_once_str(" ")?.0;
            Some((Key(u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?), line))
        })
    }

    pub fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = str::from_utf8(line).ok()?.strip_prefix(START)?.split_whitespace();
        let key = Key(u64::from_str_radix(fields.next()?, 16).ok()?);
        let shape = Shape(u32::from_str_radix(fields.next()?, 16).ok()?);
        let rank = fields.next()?.parse().ok()?;
        let hot_blocks =
            fields.map(|it| it.parse().ok().map(BlockNumber)).collect::<Option<_>>()?;
        Some(Self { function: Identity { key, shape }, rank, hot_blocks })
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { function: Identity { key, shape }, rank, hot_blocks } = self;
        write!(out, "{START}{:016x} {:08x} {rank}", key.0, shape.0)?;
        hot_blocks.iter().try_for_each(|block| write!(out, " {}", block.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = "# sprof.layout.v1 00000000000000ab 00c0ffee 7 0 3 1";

    #[test]
    fn version_1_reads_as_it_is_written() {
        let function = Identity { key: Key(0xab), shape: Shape(0xc0ffee) };
        let layout = Layout { function, rank: 7, hot_blocks: [0, 3, 1].map(BlockNumber).into() };
        assert_eq!(layout.to_string(), VERSION_1);
        assert_eq!(Layout::parse(VERSION_1.as_bytes()), Some(layout));
    }

    #[test]
    fn other_kinds_and_versions_of_line_are_skipped() {
        let section = format!("# sprof.layout.v2 ab x\n{VERSION_1}\n# sprof.recording.v1 ab x\n");
        let lines = Vec::from_iter(Layout::lines(section.as_bytes()));
        assert_eq!(lines, [(Key(0xab), VERSION_1.as_bytes())]);
        assert_eq!(Layout::parse(format!("{VERSION_1} x").as_bytes()), None);
    }
}
