//! What Linux tells of a traced thread. Any answer may be missing, as threads end at any time.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{IoSliceMut, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use crate::replay::Source;

pub struct Memory(pub Pid);

impl Source for Memory {
    fn read(&self, address: u64, buffer: &mut [u8]) -> usize {
        let remote = [RemoteIoVec { base: address as usize, len: buffer.len() }];
        process_vm_readv(self.0, &mut [IoSliceMut::new(buffer)], &remote).unwrap_or(0)
    }
}

/// Fails if the memory of a forked child cannot be read, which sandboxes forbid separately.
pub fn check_access(child: Pid) -> nix::Result<()> {
    static SHARED_ADDRESS: u8 = 0;
    let remote = [RemoteIoVec { base: (&raw const SHARED_ADDRESS).addr(), len: 1 }];
    process_vm_readv(child, &mut [IoSliceMut::new(&mut [0])], &remote).map(drop)
}

/// Reads the start of a file in one go, which is all that the hot paths need.
fn head(tid: Pid, name: &str) -> Option<Vec<u8>> {
    let mut head = vec![0; 128];
    let length = File::open(format!("/proc/{tid}/task/{tid}/{name}")).ok()?.read(&mut head).ok()?;
    head.truncate(length);
    Some(head)
}

/// Whether the thread runs or waits for a processor.
pub fn is_runnable(tid: Pid) -> bool {
    // The state follows the thread's name, which is in parentheses and may contain some.
    let after_name = |stat: Vec<u8>| Some(stat.rsplit(|&byte| byte == b')').next()?.to_vec());
    head(tid, "stat").and_then(after_name).is_some_and(|rest| rest.starts_with(b" R"))
}

/// Exact while the thread is stopped. Kernels without scheduler statistics do not tell it.
pub fn processor_time(tid: Pid) -> Option<Duration> {
    let statistics = head(tid, "schedstat")?;
    let nanoseconds = str::from_utf8(&statistics).ok()?.split(' ').next()?.parse().ok()?;
    (nanoseconds > 0).then(|| Duration::from_nanos(nanoseconds))
}

fn status_field(tid: Pid, name: &str, radix: u32) -> Option<u64> {
    let status = fs::read(format!("/proc/{tid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let value = status.lines().find_map(|line| line.strip_prefix(name))?;
    u64::from_str_radix(value.trim(), radix).ok()
}

pub fn process_of(tid: Pid) -> Option<Pid> {
    status_field(tid, "Tgid:", 10).map(|pid| Pid::from_raw(pid as i32))
}

pub fn has_handler(tid: Pid, signal: i32) -> bool {
    status_field(tid, "SigCgt:", 16).is_none_or(|caught| caught >> (signal - 1) & 1 == 1)
}

pub fn is_pending(pid: Pid, signal: i32) -> bool {
    status_field(pid, "ShdPnd:", 16).is_some_and(|pending| pending >> (signal - 1) & 1 == 1)
}

/// A part of a file that is mapped into a process.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mapping {
    pub start: u64,
    pub end: u64,
    pub offset: u64,
    pub inode: u64,
    pub path: PathBuf,
}

/// Leaves out code that the program generates, as that may change at any time.
pub fn code_mappings(tid: Pid) -> Vec<Mapping> {
    let maps = fs::read(format!("/proc/{tid}/maps")).unwrap_or_default();
    maps.split(|&byte| byte == b'\n').filter_map(parse_code_mapping).collect()
}

/// This process's mappings of the pages in which the kernel publishes the time.
pub fn own_clock_mappings() -> Vec<Mapping> {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    let mappings = maps.split(|&byte| byte == b'\n').filter_map(parse_mapping);
    let is_clock = |mapping: &Mapping| mapping.path.as_os_str().as_bytes().starts_with(b"[vvar");
    mappings.map(|(_, mapping)| mapping).filter(is_clock).collect()
}

fn parse_code_mapping(line: &[u8]) -> Option<Mapping> {
    let (access, mapping) = parse_mapping(line)?;
    (access == "r-xp" && !mapping.path.as_os_str().is_empty()).then_some(mapping)
}

fn parse_mapping(line: &[u8]) -> Option<(&str, Mapping)> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut next = || str::from_utf8(fields.next()?).ok();
    let (range, access, offset, _device, inode) = (next()?, next()?, next()?, next()?, next()?);
    let (start, end) = range.split_once('-')?;
    let hexadecimal = |text| u64::from_str_radix(text, 16).ok();
    let mapping = Mapping {
        start: hexadecimal(start)?,
        end: hexadecimal(end)?,
        offset: hexadecimal(offset)?,
        inode: inode.parse().ok()?,
        path: OsStr::from_bytes(fields.next()?.trim_ascii_start()).into(),
    };
    Some((access, mapping))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_from_files_counts_and_paths_are_bytes() {
        let mapping = parse_code_mapping(b"1000-3000 r-xp 00002000 fe:01 77     /my apps/\xff");
        let path = OsStr::from_bytes(b"/my apps/\xff").into();
        assert_eq!(
            mapping,
            Some(Mapping { start: 0x1000, end: 0x3000, offset: 0x2000, inode: 77, path })
        );
        assert_eq!(parse_code_mapping(b"1000-3000 r-xp 00000000 00:00 0 "), None);
        assert_eq!(parse_code_mapping(b"1000-3000 rwxp 00000000 fe:01 77     /app"), None);
    }
}
