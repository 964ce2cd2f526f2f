//! The line table of a unit.

use std::ops::Range;

use super::entries::Unit;
use super::subprogram::Position;

struct Sequence {
    addresses: Range<u64>,
    rows: Vec<(u64, Position)>,
}

pub struct LineTable(Vec<Sequence>);

impl LineTable {
    pub fn read(unit: &Unit) -> gimli::Result<Self> {
        let (mut sequences, mut rows) = (Vec::new(), Vec::new());
        let Some(program) = unit.line_program.clone() else { return Ok(Self(sequences)) };
        let mut program = program.rows();
        while let Some((_, row)) = program.next_row()? {
            if !row.end_sequence() {
                let line = row.line().map_or(0, u64::from);
                rows.push((
                    row.address(),
                    Position { line, discriminator: row.discriminator() as u32 },
                ));
                continue;
            }
            let rows = std::mem::take(&mut rows);
            // Linkers move the sequences of code that they have dropped to address 0.
            if let Some(&(start, _)) = rows.first().filter(|row| row.0 != 0) {
                sequences.push(Sequence { addresses: start..row.address(), rows });
            }
        }
        Ok(Self(sequences))
    }

    /// The rows for a range of the function that is declared at `first_line`.
    ///
    /// Each of the functions that a linker folds keeps its own sequence, at the shared address.
    /// A function's own is the one that starts the soonest after its declaration.
    pub fn rows(&self, range: &Range<u64>, first_line: u64) -> &[(u64, Position)] {
        let sequences = self.0.iter().filter(|it| it.addresses.contains(&range.start));
        let parts = sequences.map(|Sequence { rows, .. }| {
            let first = rows.partition_point(|row| row.0 <= range.start).saturating_sub(1);
            &rows[first..rows.partition_point(|row| row.0 < range.end).max(first + 1)]
        });
        parts.min_by_key(|rows| rows[0].1.line.wrapping_sub(first_line)).unwrap_or_default()
    }
}
