//! Where the code of an ELF file lies: in the file, as linked, and in a process.

use std::ops::Range;

use object::read::elf::ElfFile64;
use object::{Object, ObjectSegment, SegmentFlags};

/// A part of a file that a process can execute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub addresses: Range<u64>,
    pub offset: u64,
}

impl Window {
    /// The address at which the start of the file would be, if this went on that far.
    fn origin(&self) -> u64 {
        self.addresses.start.wrapping_sub(self.offset)
    }

    fn offsets(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.addresses.end - self.addresses.start)
    }
}

/// The executable segments, at the addresses that the linker gave them.
pub struct Segments(Vec<Window>);

impl Segments {
    pub fn of(file: &ElfFile64) -> Self {
        let is_code = |flags| matches!(flags, SegmentFlags::Elf { p_flags } if p_flags & object::elf::PF_X != 0);
        let segments = file.segments().filter(|segment| is_code(segment.flags())).map(|segment| {
            let ((offset, size), start) = (segment.file_range(), segment.address());
            Window { addresses: start..start.saturating_add(size), offset }
        });
        Self(segments.collect())
    }

    /// The bytes of the file at these addresses, or none.
    pub fn code<'a>(&self, file: &'a [u8], addresses: Range<u64>) -> &'a [u8] {
        let segment = self.0.iter().find(|segment| segment.addresses.contains(&addresses.start));
        let bytes = segment.and_then(|segment| {
            let offset = |address: u64| address.wrapping_sub(segment.origin()) as usize;
            file.get(offset(addresses.start)..offset(addresses.end.min(segment.addresses.end)))
        });
        bytes.unwrap_or_default()
    }

    /// Tells builds apart, but not a binary from its stripped copy.
    pub fn digest(&self, file: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        self.0.iter().for_each(|it| hasher.update(self.code(file, it.addresses.clone())));
        hasher.finalize()
    }

    /// What to subtract from an address in `window` to get the one that the linker gave it.
    ///
    /// Two segments may share a page of the file, so one window does not always tell. The right
    /// answer is the one that also finds the other segments among `all` windows on the file.
    pub fn bias(&self, window: &Window, all: &[&Window]) -> Option<u64> {
        let shown = window.offsets();
        let overlaps = |offsets: Range<u64>| offsets.start < shown.end && shown.start < offsets.end;
        let candidates = self.0.iter().filter(|segment| overlaps(segment.offsets()));
        let is_at = |segment: &Window, bias: u64| {
            let start = segment.addresses.start.wrapping_add(bias);
            let origin = segment.origin().wrapping_add(bias);
            all.iter().any(|it| it.addresses.contains(&start) && it.origin() == origin)
        };
        let biases = candidates.map(|segment| window.origin().wrapping_sub(segment.origin()));
        biases.max_by_key(|&bias| self.0.iter().filter(|segment| is_at(segment, bias)).count())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(start: u64, size: u64, offset: u64) -> Window {
        Window { addresses: start..start + size, offset }
    }

    #[test]
    fn the_bias_holds_for_a_segment_that_starts_within_a_page() {
        let segments = Segments(vec![window(0x2640, 0x3000, 0x1640)]);
        let at = |start, offset| segments.bias(&window(start, 0x1000, offset), &[]);
        assert_eq!(at(0x7000_2000, 0x1000), Some(0x7000_0000));
        assert_eq!(at(0x7000_4000, 0x3000), Some(0x7000_0000));
        assert_eq!(at(0x2000, 0x1000), Some(0));
        assert_eq!(at(0x7000_0000, 0), None);
    }

    #[test]
    fn segments_in_one_page_of_the_file_get_one_bias() {
        let segments = Segments(vec![window(0x8000, 0x40, 0x1000), window(0x9040, 0x200, 0x1040)]);
        let windows = [&window(0x7000_8000, 0x1000, 0x1000), &window(0x7000_9000, 0x1000, 0x1000)];
        assert_eq!(windows.map(|window| segments.bias(window, &windows)), [Some(0x7000_0000); 2]);
    }
}
