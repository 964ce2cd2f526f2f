//! Private copies of the guest's pages, made when a replay first touches them.

use rustc_hash::FxHashMap;

use super::arena::Arena;
use crate::linux::memory::{PAGE_SIZE, Source};

const MAX_PAGES: usize = 2048;
const MAX_PREFETCHED: usize = 128;
/// A page is copied ahead if so many of the last eight long replays have touched it.
const USUAL_USES: u32 = 4;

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

    pub fn is_full(&self) -> bool {
        self.free + PAGE_SIZE > self.pool.len()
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

    /// Copies the pages that replays often touch. Neighbours take one call together.
    pub fn prefetch(&mut self, source: &dyn Source) {
        let usual = self.history.iter().filter(|(_, uses)| uses.count_ones() >= USUAL_USES);
        let mut pages = Vec::from_iter(usual.map(|(&page, _)| page).take(MAX_PREFETCHED));
        pages.sort_unstable();
        for run in pages.chunk_by(|a, b| a + PAGE_SIZE as u64 == *b) {
            let length =
                source.read_ahead(run[0], &mut self.pool[self.free..][..run.len() * PAGE_SIZE]);
            for &page in &run[..length / PAGE_SIZE] {
                self.prefetched.insert(page, self.free);
                self.free += PAGE_SIZE;
            }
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
        (!self.is_full()).then(|| {
            self.free += PAGE_SIZE;
            copy
        })
    }
}

/// Memory in which what cannot be read is zeros. A masked operand may reach into such a page with
/// the elements that it leaves alone, as at the end of an array.
pub struct Padded<'a>(pub &'a dyn Source);

impl Source for Padded<'_> {
    fn read(&self, address: u64, buffer: &mut [u8]) -> usize {
        let length = self.0.read(address, buffer);
        buffer[length..].fill(0);
        buffer.len()
    }
}
