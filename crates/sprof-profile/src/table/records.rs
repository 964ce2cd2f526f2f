//! The records of a table. They are most of a large profile, so the usual ones take half the space.

use std::ops::Range;

use crate::{Location, Record};

/// The count of a packed record whose location field is an index into [`Records::wide`].
const WIDE: u32 = u32::MAX;

#[derive(Clone, Default)]
pub(super) struct Records {
    /// A location, as two 16-bit numbers, and a count.
    packed: Vec<(u32, u32)>,
    wide: Vec<Record>,
}

impl Records {
    pub fn len(&self) -> usize {
        self.packed.len()
    }

    /// Appends `records`, and says where they went.
    pub fn append(&mut self, records: &[Record]) -> Range<usize> {
        let start = self.len();
        self.packed.extend(records.iter().map(|&record| {
            let Location { offset, discriminator } = record.location;
            if (offset | discriminator) >> 16 == 0 && record.count < WIDE.into() {
                return (offset << 16 | discriminator, record.count as u32);
            }
            self.wide.push(record);
            (self.wide.len() as u32 - 1, WIDE)
        }));
        start..self.len()
    }

    pub fn get(&self, range: Range<usize>) -> impl ExactSizeIterator<Item = Record> {
        self.packed[range].iter().map(|&(place, count)| match count {
            WIDE => self.wide[place as usize],
            _ => {
                Record { location: Location::new(place >> 16, place & 0xffff), count: count.into() }
            }
        })
    }
}
