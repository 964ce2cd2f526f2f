//! Where the code of an ELF file lies: in the file, as linked, and in a process.

use std::ops::Range;

use object::read::elf::ElfFile64;
use object::{Object, ObjectSegment, SegmentFlags};

/// A part of a file that is mapped into memory.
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

    /// How far this lies from `segment`, if it shows a part of that.
    fn bias_from(&self, segment: &Self) -> Option<u64> {
        let (shown, loaded) = (self.offsets(), segment.offsets());
        let overlaps = loaded.start < shown.end && shown.start < loaded.end;
        overlaps.then(|| self.origin().wrapping_sub(segment.origin()))
    }

    fn offsets(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.addresses.end - self.addresses.start)
    }
}

/// The loaded segments, at the addresses that the linker gave them.
#[derive(Default)]
pub struct Segments {
    code: Vec<Window>,
    data: Vec<Window>,
}

impl Segments {
    pub fn of(file: &ElfFile64) -> Self {
        let is_code = |flags| matches!(flags, SegmentFlags::Elf { p_flags } if p_flags & object::elf::PF_X != 0);
        let mut segments = Self::default();
        for segment in file.segments() {
            let ((offset, size), start) = (segment.file_range(), segment.address());
            let list =
                if is_code(segment.flags()) { &mut segments.code } else { &mut segments.data };
            list.push(Window { addresses: start..start.saturating_add(size), offset });
        }
        segments
    }

    /// The addresses of the executable segments, in ascending order.
    pub fn code_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.code.iter().map(|segment| segment.addresses.clone())
    }

    /// Each bias with which `window` would show a part of any segment.
    pub fn possible_biases(&self, window: &Window) -> impl Iterator<Item = u64> {
        self.code.iter().chain(&self.data).filter_map(|segment| window.bias_from(segment))
    }

    /// The bytes of the file at these addresses, or none.
    pub fn code<'a>(&self, file: &'a [u8], addresses: Range<u64>) -> &'a [u8] {
        let segment = self.code.iter().find(|segment| segment.addresses.contains(&addresses.start));
        let bytes = segment.and_then(|segment| {
            let offset = |address: u64| address.wrapping_sub(segment.origin()) as usize;
            file.get(offset(addresses.start)..offset(addresses.end.min(segment.addresses.end)))
        });
        bytes.unwrap_or_default()
    }

    /// Tells builds apart, but not a binary from its stripped copy.
    pub fn digest(&self, file: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        self.code.iter().for_each(|it| hasher.update(self.code(file, it.addresses.clone())));
        hasher.finalize()
    }

    /// What to subtract from an address in `window` to get the one that the linker gave it.
    ///
    /// Two segments may share a page of the file, so one window does not always tell. The right
    /// answer is the one that also finds the other segments among `all` windows on the file.
    pub fn bias(&self, window: &Window, all: &[&Window]) -> Option<u64> {
        let is_at = |segment: &Window, bias: u64| {
            let start = segment.addresses.start.wrapping_add(bias);
            let origin = segment.origin().wrapping_add(bias);
            all.iter().any(|it| it.addresses.contains(&start) && it.origin() == origin)
        };
        let biases = self.code.iter().filter_map(|segment| window.bias_from(segment));
        biases.max_by_key(|&bias| self.code.iter().filter(|segment| is_at(segment, bias)).count())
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
        let segments = Segments { code: vec![window(0x2640, 0x3000, 0x1640)], data: vec![] };
        let at = |start, offset| segments.bias(&window(start, 0x1000, offset), &[]);
        assert_eq!(at(0x7000_2000, 0x1000), Some(0x7000_0000));
        assert_eq!(at(0x7000_4000, 0x3000), Some(0x7000_0000));
        assert_eq!(at(0x2000, 0x1000), Some(0));
        assert_eq!(at(0x7000_0000, 0), None);
    }

    #[test]
    fn segments_in_one_page_of_the_file_get_one_bias() {
        let segments = Segments {
            code: vec![window(0x8000, 0x40, 0x1000), window(0x9040, 0x200, 0x1040)],
            data: vec![],
        };
        let windows = [&window(0x7000_8000, 0x1000, 0x1000), &window(0x7000_9000, 0x1000, 0x1000)];
        assert_eq!(windows.map(|window| segments.bias(window, &windows)), [Some(0x7000_0000); 2]);
    }
}
