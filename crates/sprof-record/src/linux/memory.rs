//! Reads the memory of another process, without ever waiting for that process.
//!
//! A program can supply its own pages, by `userfaultfd` or by FUSE, and the thread which does so
//! may be held. `process_vm_readv` would then wait for ever. A read of `/proc/PID/mem` fails in
//! place of asking `userfaultfd`, and the other such pages are read only if they are present.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::proc::Thread;

pub const PAGE_SIZE: usize = 4096;
/// Of an entry of `/proc/PID/pagemap`.
const PRESENT: u64 = 1 << 63;

pub trait Source {
    /// Fills as much of `buffer` as can be read from `address` on, and returns that length.
    fn read(&self, address: u64, buffer: &mut [u8]) -> usize;

    /// The same for pages that the program may have no use for.
    fn read_ahead(&self, address: u64, buffer: &mut [u8]) -> usize {
        self.read(address, buffer)
    }

    fn word(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        (self.read(address, &mut bytes) == bytes.len()).then(|| u64::from_le_bytes(bytes))
    }
}

pub struct Memory {
    contents: File,
    page_table: Option<File>,
    /// Where to bring a page in is to call on a device or on a process.
    guarded: Vec<Range<u64>>,
}

impl Memory {
    pub fn open(thread: Thread, guarded: &[Range<u64>]) -> io::Result<Self> {
        let page_table = File::open(thread.file("pagemap")).ok();
        Ok(Self { contents: File::open(thread.file("mem"))?, page_table, guarded: guarded.into() })
    }

    /// How many of the `length` bytes from `address` on lie in present pages.
    fn present(&self, address: u64, length: usize) -> usize {
        const ENTRY: usize = size_of::<u64>();
        let within = address as usize % PAGE_SIZE;
        let mut entries = vec![0; (within + length).div_ceil(PAGE_SIZE) * ENTRY];
        if let Some(table) = &self.page_table {
            let _ = table.read_at(&mut entries, address / PAGE_SIZE as u64 * ENTRY as u64);
        }
        let entries = entries.as_chunks::<ENTRY>().0.iter().copied().map(u64::from_ne_bytes);
        let pages = entries.take_while(|entry| entry & PRESENT != 0).count();
        (pages * PAGE_SIZE).saturating_sub(within).min(length)
    }
}

impl Source for Memory {
    fn read(&self, address: u64, buffer: &mut [u8]) -> usize {
        let end = address.saturating_add(buffer.len() as u64);
        if self.guarded.iter().any(|range| range.start < end && address < range.end) {
            return self.read_ahead(address, buffer);
        }
        self.contents.read_at(buffer, address).unwrap_or(0)
    }

    /// A page that is brought in for nothing would be hidden from a later `userfaultfd`.
    fn read_ahead(&self, address: u64, buffer: &mut [u8]) -> usize {
        let length = self.present(address, buffer.len());
        self.contents.read_at(&mut buffer[..length], address).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use memmap2::MmapMut;
    use nix::unistd::Pid;

    use super::*;

    #[test]
    fn a_page_that_is_guarded_or_read_ahead_is_not_brought_in() {
        let mut pages = MmapMut::map_anon(2 * PAGE_SIZE).unwrap();
        pages[..PAGE_SIZE].fill(7);
        let start = std::hint::black_box(&pages).as_ptr().expose_provenance() as u64;
        let open = |guarded: &[_]| Memory::open(Thread::first_of(Pid::this()), guarded).unwrap();
        let (across, mut buffer) = (start + PAGE_SIZE as u64 - 2, [1; 4]);
        let second_page = across + 2..across + 2 + PAGE_SIZE as u64;

        assert_eq!(open(&[second_page]).read(across, &mut buffer), 2);
        assert_eq!(open(&[]).read_ahead(across, &mut buffer), 2);
        assert_eq!((open(&[]).read(across, &mut buffer), buffer), (4, [7, 7, 0, 0]));
    }
}
