//! Lets a replay read the clock.
//!
//! `clock_gettime` runs in the vDSO, on pages that the kernel lets no other process read. But
//! every process has the same pages, at the same distance from its vDSO, so ours stand in.

use std::ops::Range;

use nix::unistd::Pid;
use once_cell::sync::Lazy;
use procfs::process::{MMapPath, MemoryMap};

use super::memory::Source;
use super::{proc, sys};

static OWN_VDSO: Lazy<Option<u64>> = Lazy::new(|| find(&proc::maps(Pid::this())));
static OWN_CLOCK: Lazy<Vec<Range<u64>>> = Lazy::new(|| {
    let is_clock = |map: &MemoryMap| match &map.pathname {
        MMapPath::Other(name) => name.starts_with("vvar"),
        other => *other == MMapPath::Vvar,
    };
    let maps = proc::maps(Pid::this()).into_iter().filter(is_clock);
    maps.map(|map| map.address.0..map.address.1).collect()
});

/// The address of the vDSO among the mappings of a process.
pub fn find(maps: &[MemoryMap]) -> Option<u64> {
    maps.iter().find(|map| map.pathname == MMapPath::Vdso).map(|map| map.address.0)
}

/// The memory of a process, with the clock's pages.
pub struct WithClock<S> {
    pub memory: S,
    pub vdso: Option<u64>,
}

impl<S> WithClock<S> {
    fn own_address(&self, address: u64) -> Option<u64> {
        let own = address.wrapping_sub(self.vdso?).wrapping_add((*OWN_VDSO)?);
        OWN_CLOCK.iter().any(|pages| pages.contains(&own)).then_some(own)
    }
}

impl<S: Source> Source for WithClock<S> {
    fn read(&self, address: u64, buffer: &mut [u8]) -> usize {
        match self.own_address(address) {
            Some(own) => sys::read_own_memory(own, buffer).unwrap_or(0),
            None => self.memory.read(address, buffer),
        }
    }

    fn read_ahead(&self, address: u64, buffer: &mut [u8]) -> usize {
        self.memory.read_ahead(address, buffer)
    }
}
