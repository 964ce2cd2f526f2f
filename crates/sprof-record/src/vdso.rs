//! Lets a replay read the clock.
//!
//! `clock_gettime` runs in the vDSO, on pages that the kernel lets no other process read. But
//! every process has the same pages, at the same distance from its vDSO, so ours stand in.

use std::path::Path;
use std::sync::LazyLock;

use nix::unistd::Pid;

use crate::procfs::{self, Mapping};
use crate::replay::Source;
use crate::tracer;

static OWN_VDSO: LazyLock<Option<u64>> =
    LazyLock::new(|| find(&procfs::code_mappings(Pid::this())));
static OWN_CLOCK: LazyLock<Vec<Mapping>> = LazyLock::new(procfs::own_clock_mappings);

/// The address of the vDSO among the code of a process.
pub fn find(mappings: &[Mapping]) -> Option<u64> {
    let vdso = mappings.iter().find(|mapping| mapping.path == Path::new("[vdso]"))?;
    Some(vdso.start)
}

/// The memory of a process, with the clock's pages.
pub struct WithClock<S> {
    pub memory: S,
    pub vdso: Option<u64>,
}

impl<S> WithClock<S> {
    fn own_address(&self, address: u64) -> Option<u64> {
        let own = address.wrapping_sub(self.vdso?).wrapping_add((*OWN_VDSO)?);
        OWN_CLOCK.iter().any(|pages| (pages.start..pages.end).contains(&own)).then_some(own)
    }
}

impl<S: Source> Source for WithClock<S> {
    fn read(&self, address: u64, buffer: &mut [u8]) -> usize {
        match self.own_address(address) {
            Some(own) => tracer::read_own_memory(own, buffer).unwrap_or(0),
            None => self.memory.read(address, buffer),
        }
    }
}
