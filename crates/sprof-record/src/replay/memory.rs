//! Private copies of the guest's pages, made when a replay first touches them.

use rustc_hash::FxHashMap;

use super::arena::Arena;
use super::state::PAGE_SIZE;

const MAX_PAGES: usize = 2048;
const MAX_PREFETCHED: usize = 128;
/// A page is copied ahead if so many of the last eight long replays have touched it.
const USUAL_USES: u32 = 4;

pub trait Source {
    /// Fills as much of `buffer` as can be read from `address` on, and returns that length.
    fn read(&self, address: u64, buffer: &mut [u8]) -> usize;

    /// Copies pages until one cannot be read, and returns how many it has copied.
    fn read_pages(&self, pages: &[u64], buffer: &mut [u8]) -> usize {
        let copies = pages.iter().zip(buffer.chunks_mut(PAGE_SIZE));
        copies.map(|(&page, copy)| self.read(page, copy)).take_while(|&it| it == PAGE_SIZE).count()
    }

    fn word(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        (self.read(address, &mut bytes) == bytes.len()).then(|| u64::from_le_bytes(bytes))
    }
}

pub struct Pages {
    pool: Box<[u8]>,
    /// Where the next copy goes in `pool`.
    free: usize,
    /// The offset in `pool` of each page's copy.
    copies: FxHashMap<u64, usize>,
    /// The same for copies that were made ahead, until the replay touches them.
    prefetched: FxHashMap<u64, usize>,
    /// For each page that long replays have touched lately, which of them did, as bits.
    history: FxHashMap<u64, u8>,
}

impl Pages {
    pub fn new() -> Self {
        let (copies, prefetched, history) = Default::default();
        Self { pool: vec![0; MAX_PAGES * PAGE_SIZE].into(), free: 0, copies, prefetched, history }
    }

    pub fn unusual(&self) -> usize {
        self.copies.keys().filter(|page| !self.prefetched.contains_key(page)).count()
    }

    pub fn clear(&mut self, arena: &mut Arena) {
        self.copies.drain().for_each(|(page, _)| arena.forget_page(page));
        self.prefetched.clear();
        // Some vector instructions insist that an operand keeps its alignment.
        self.free = self.pool.as_ptr().align_offset(PAGE_SIZE);
    }

    /// Notes the pages that the replay has touched, for `prefetch`.
    pub fn remember_use(&mut self) {
        self.history.retain(|_, uses| {
            *uses <<= 1;
            *uses != 0
        });
        self.copies.keys().for_each(|&page| *self.history.entry(page).or_default() |= 1);
    }

    /// Copies the pages that replays often touch. One call for all costs a third of a call for each.
    pub fn prefetch(&mut self, source: &dyn Source) {
        let usual = self.history.iter().filter(|(_, uses)| uses.count_ones() >= USUAL_USES);
        let mut pages = Vec::from_iter(usual.map(|(&page, _)| page).take(MAX_PREFETCHED));
        pages.sort_unstable();
        let mut pages = &pages[..];
        while !pages.is_empty() {
            let copied =
                source.read_pages(pages, &mut self.pool[self.free..][..pages.len() * PAGE_SIZE]);
            for &page in &pages[..copied] {
                self.prefetched.insert(page, self.free);
                self.free += PAGE_SIZE;
            }
            pages = pages.get(copied + 1..).unwrap_or_default();
        }
    }

    /// Returns the copy of at most a page's worth of bytes, and lets translated code find it.
    pub fn get(
        &mut self,
        source: &dyn Source,
        arena: &mut Arena,
        address: u64,
        size: usize,
    ) -> Option<&mut [u8]> {
        let within = address as usize % PAGE_SIZE;
        let page = address - within as u64;
        let mut copy = self.copy_of(source, arena, page)?;
        if within + size > PAGE_SIZE {
            let next_page = page.checked_add(PAGE_SIZE as u64)?;
            if self.copy_of(source, arena, next_page)? != copy + PAGE_SIZE {
                // An operand across two pages needs their copies side by side.
                copy = self.move_to_end(arena, page)?;
                self.move_to_end(arena, next_page)?;
            }
        }
        Some(&mut self.pool[copy + within..][..size])
    }

    fn copy_of(&mut self, source: &dyn Source, arena: &mut Arena, page: u64) -> Option<usize> {
        let copy = match self.copies.get(&page).or_else(|| self.prefetched.get(&page)) {
            Some(&copy) => copy,
            None => {
                let copy = self.allocate()?;
                let length = source.read(page, &mut self.pool[copy..][..PAGE_SIZE]);
                (length == PAGE_SIZE).then_some(copy)?
            }
        };
        Some(self.place(arena, page, copy))
    }

    fn move_to_end(&mut self, arena: &mut Arena, page: u64) -> Option<usize> {
        let (old, new) = (self.copies[&page], self.allocate()?);
        self.pool.copy_within(old..old + PAGE_SIZE, new);
        Some(self.place(arena, page, new))
    }

    fn place(&mut self, arena: &mut Arena, page: u64, copy: usize) -> usize {
        self.copies.insert(page, copy);
        arena.remember_page(page, self.pool[copy..].as_mut_ptr() as u64);
        copy
    }

    fn allocate(&mut self) -> Option<usize> {
        let copy = self.free;
        (copy + PAGE_SIZE <= self.pool.len()).then(|| {
            self.free += PAGE_SIZE;
            copy
        })
    }
}
