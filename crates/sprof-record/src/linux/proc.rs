//! What Linux tells of other processes. Any answer may be missing, as threads end at any time.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use nix::unistd::Pid;
use procfs::process::{MemoryMap, MemoryMaps, MountInfo, MountInfos, Schedstat, Stat, Status};
use procfs::{Current, FromBufRead, FromRead, LoadAverage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Thread {
    pub process: Pid,
    pub id: Pid,
}

/// What a signal would do to a thread. In each set, bit 0 is for signal 1.
#[derive(Clone, Copy, Default)]
pub struct Signals {
    pub is_runnable: bool,
    pub blocked: u64,
    pub ignored: u64,
    pub caught: u64,
    pub room_in_queue: u64,
    /// Whether it may have a seccomp filter.
    pub is_confined: bool,
}

impl Thread {
    pub fn file(self, name: &str) -> String {
        format!("/proc/{}/task/{}/{name}", self.process, self.id)
    }

    pub fn first_of(process: Pid) -> Self {
        Self { process, id: process }
    }

    pub fn stat(self) -> Option<Stat> {
        Stat::from_file(self.file("stat")).ok()
    }

    /// Is read while the thread runs on, so it parses no more than it needs.
    pub fn signals(self) -> Option<Signals> {
        let text = self.status_text()?;
        let field = |name| status_field(&text, name);
        let set = |name| u64::from_str_radix(field(name)?, 16).ok();
        let (queued, most) = field("\nSigQ:")?.split_once('/')?;
        Some(Signals {
            is_runnable: field("\nState:")? == "R",
            blocked: set("\nSigBlk:")?,
            ignored: set("\nSigIgn:")?,
            caught: set("\nSigCgt:")?,
            room_in_queue: most.parse::<u64>().ok()?.saturating_sub(queued.parse().ok()?),
            is_confined: field("\nSeccomp:") != Some("0"),
        })
    }

    fn status_text(self) -> Option<String> {
        let mut bytes = Vec::with_capacity(4096);
        File::open(self.file("status")).and_then(|mut it| it.read_to_end(&mut bytes)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Exact while the thread is stopped. Kernels without scheduler statistics do not tell it.
    pub fn schedule(self) -> Option<Schedstat> {
        Schedstat::from_file(self.file("schedstat")).ok()
    }
}

fn status_field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.split_once(name)?.1.split_whitespace().next()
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

pub fn mounts(id: Pid) -> Vec<MountInfo> {
    parse::<MountInfos>(id, "mountinfo").map(|mounts| mounts.0).unwrap_or_default()
}

/// The flags of an open file, such as `O_NONBLOCK`.
pub fn file_flags(thread: Thread, descriptor: i32) -> Option<i32> {
    let text = fs::read_to_string(thread.file(&format!("fdinfo/{descriptor}"))).ok()?;
    let flags = text.lines().find_map(|line| line.strip_prefix("flags:"))?;
    i32::from_str_radix(flags.trim(), 8).ok()
}

pub fn descriptors(thread: Thread) -> Vec<i32> {
    ids_in(thread.file("fd").as_ref()).into_iter().map(Pid::as_raw).collect()
}

/// How many seccomp filters the thread has. Kernels before 5.9 tell only whether it has any.
pub fn seccomp_filters(thread: Thread) -> Option<u32> {
    let text = thread.status_text()?;
    let field = |name| status_field(&text, name)?.parse().ok();
    field("\nSeccomp_filters:").or_else(|| field("\nSeccomp:"))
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
