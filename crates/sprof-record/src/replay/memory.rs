//! Private copies of the guest's pages, made when a replay first touches them.

use rustc_hash::FxHashMap;

use super::arena::Arena;
use super::state::PAGE_SIZE;

const MAX_PAGES: usize = 2048;

pub trait Source {
    /// Fills as much of `buffer` as can be read from `address` on, and returns that length.
    fn read(&self, address: u64, buffer: &mut [u8]) -> usize;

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
}

impl Pages {
    pub fn new() -> Self {
        Self { pool: vec![0; MAX_PAGES * PAGE_SIZE].into(), free: 0, copies: FxHashMap::default() }
    }

    pub fn len(&self) -> usize {
        self.copies.len()
    }

    pub fn clear(&mut self, arena: &mut Arena) {
        self.copies.drain().for_each(|(page, _)| arena.forget_page(page));
        // Some vector instructions insist that an operand keeps its alignment.
        self.free = self.pool.as_ptr().align_offset(PAGE_SIZE);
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
        let copy = match self.copies.get(&page) {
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
