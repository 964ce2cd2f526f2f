//! What Linux tells of other processes. Any answer may be missing, as threads end at any time.

use std::fs;
use std::io::IoSliceMut;
use std::path::{Path, PathBuf};

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use procfs::process::{MemoryMap, MemoryMaps, Schedstat, Stat, Status};
use procfs::{Current, FromBufRead, FromRead, LoadAverage};

use crate::replay::{PAGE_SIZE, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Thread {
    pub process: Pid,
    pub id: Pid,
}

impl Thread {
    fn file(self, name: &str) -> String {
        format!("/proc/{}/task/{}/{name}", self.process, self.id)
    }

    pub fn first_of(process: Pid) -> Self {
        Self { process, id: process }
    }

    pub fn stat(self) -> Option<Stat> {
        Stat::from_file(self.file("stat")).ok()
    }

    /// Exact while the thread is stopped. Kernels without scheduler statistics do not tell it.
    pub fn schedule(self) -> Option<Schedstat> {
        Schedstat::from_file(self.file("schedstat")).ok()
    }
}

pub struct Memory(pub Pid);

impl Source for Memory {
    fn read(&self, address: u64, buffer: &mut [u8]) -> usize {
        self.try_read(address, buffer).unwrap_or(0)
    }

    fn read_pages(&self, pages: &[u64], buffer: &mut [u8]) -> usize {
        let remote = Vec::from_iter(
            pages.iter().map(|&it| RemoteIoVec { base: it as usize, len: PAGE_SIZE }),
        );
        process_vm_readv(self.0, &mut [IoSliceMut::new(buffer)], &remote).unwrap_or(0) / PAGE_SIZE
    }
}

impl Memory {
    pub fn try_read(&self, address: u64, buffer: &mut [u8]) -> nix::Result<usize> {
        let remote = [RemoteIoVec { base: address as usize, len: buffer.len() }];
        process_vm_readv(self.0, &mut [IoSliceMut::new(buffer)], &remote)
    }
}

/// Names and paths in these files are bytes, where `procfs` wants text.
fn parse<T: FromBufRead>(id: Pid, name: &str) -> Option<T> {
    let bytes = fs::read(format!("/proc/{id}/{name}")).ok()?;
    T::from_buf_read(String::from_utf8_lossy(&bytes).as_bytes()).ok()
}

pub fn status(id: Pid) -> Option<Status> {
    parse(id, "status")
}

pub fn maps(id: Pid) -> Vec<MemoryMap> {
    parse::<MemoryMaps>(id, "maps").map(|maps| maps.0).unwrap_or_default()
}

pub fn executable(id: Pid) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{id}/exe")).ok()
}

/// The id that the system gave to its newest thread or process.
pub fn latest_id() -> Option<i32> {
    LoadAverage::current().ok().map(|load| load.latest_pid as i32)
}

/// How many of the system's threads are running, or waiting for a processor.
pub fn runnable_threads() -> Option<usize> {
    LoadAverage::current().ok().map(|load| load.cur as usize)
}

pub fn processes() -> Vec<Pid> {
    ids_in("/proc".as_ref())
}

pub fn threads_of(process: Pid) -> impl Iterator<Item = Thread> {
    ids_in(format!("/proc/{process}/task").as_ref())
        .into_iter()
        .map(move |id| Thread { process, id })
}

fn ids_in(folder: &Path) -> Vec<Pid> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .map(Pid::from_raw)
        .collect()
}
