//! Decides how a trace gets past a system call.
//!
//! Without this, the code that follows a call would hardly ever be in a trace. But a call that a
//! traced thread makes is disturbed even by a signal that the program ignores. So
//! the thread makes only those calls for us which are the same with a signal pending.

use std::fs;

use nix::libc::{self, *};

use crate::linux::mounts::Mounts;
use crate::linux::proc::{self, Thread};
use crate::linux::sys;
use crate::x86_64::registers::SystemCall;

/// These never wait for anything that a signal could interrupt.
#[rustfmt::skip]
const UNINTERRUPTIBLE: &[c_long] = &[
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    SYS_clock_gettime, SYS_gettimeofday, SYS_getrusage, SYS_times, SYS_getcpu, SYS_sched_yield,
    SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_epoll_ctl, SYS_getsockopt,
];
const READS: &[c_long] = &[SYS_read, SYS_readv, SYS_pread64, SYS_recvfrom, SYS_recvmsg];
const WRITES: &[c_long] = &[SYS_write, SYS_writev, SYS_pwrite64, SYS_sendto, SYS_sendmsg];

/// Whether the real thread may make the call while it is traced.
pub fn is_undisturbable(call: SystemCall, thread: Thread, mounts: &mut Mounts) -> bool {
    let SystemCall { number, arguments } = call;
    let mut file = || open_file(thread, arguments[0] as c_int, mounts);
    match number {
        libc::SYS_futex => arguments[1] as c_int & FUTEX_CMD_MASK == FUTEX_WAKE,
        libc::SYS_mmap => arguments[3] as c_int & (MAP_ANONYMOUS | MAP_POPULATE) == MAP_ANONYMOUS,
        libc::SYS_madvise => matches!(arguments[2] as c_int, MADV_DONTNEED | MADV_FREE),
        libc::SYS_lseek | libc::SYS_fstat => file() == Some(OpenFile::Regular),
        _ if READS.contains(&number) || WRITES.contains(&number) => file().is_some(),
        _ => UNINTERRUPTIBLE.contains(&number),
    }
}

/// The usual result of a call that changes none of the caller's memory. A replay can go on with
/// that, while the real thread stays where it is.
pub fn usual_result(SystemCall { number, arguments }: SystemCall) -> Option<u64> {
    match number {
        libc::SYS_write | libc::SYS_pwrite64 | libc::SYS_sendto => Some(arguments[2]),
        libc::SYS_close
        | libc::SYS_fsync
        | libc::SYS_fdatasync
        | libc::SYS_nanosleep
        | libc::SYS_clock_nanosleep => Some(0),
        _ => None,
    }
}

/// The files whose transfers only a fatal signal cuts short.
#[derive(PartialEq, Eq)]
enum OpenFile {
    Regular,
    NonBlocking,
}

fn open_file(thread: Thread, descriptor: c_int, mounts: &mut Mounts) -> Option<OpenFile> {
    let path = thread.file(&format!("fd/{descriptor}"));
    let (kind, device) = sys::cached_file_type(&path)?;
    match kind {
        S_IFSOCK | S_IFIFO => {
            let flags = proc::file_flags(thread, descriptor)?;
            (flags & libc::O_NONBLOCK != 0).then_some(OpenFile::NonBlocking)
        }
        // The kernel's own files look regular, but some of them wait.
        S_IFREG if !mounts.is_fuse(thread.id, device) => {
            let name = fs::read_link(&path).ok()?;
            let is_kernels = ["/proc", "/sys"].iter().any(|folder| name.starts_with(folder));
            (name.is_absolute() && !is_kernels).then_some(OpenFile::Regular)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::fd::{AsRawFd, RawFd};
    use std::os::unix::net::UnixStream;

    use nix::unistd::Pid;

    use super::*;

    fn may_write(file: RawFd) -> bool {
        let call = SystemCall { number: SYS_write, arguments: [file as u64, 0, 1 << 20, 0, 0, 0] };
        is_undisturbable(call, Thread::first_of(Pid::this()), &mut Mounts::default())
    }

    #[test]
    fn a_transfer_is_followed_only_if_it_cannot_wait_for_a_peer_or_a_device() {
        let (blocking, other) = UnixStream::pair().unwrap();
        other.set_nonblocking(true).unwrap();
        assert!(may_write(other.as_raw_fd()) && !may_write(blocking.as_raw_fd()));
        assert!(!may_write(std::io::pipe().unwrap().1.as_raw_fd()) && !may_write(-1));
        for path in ["/dev/zero", "/proc/self/status"] {
            assert!(!may_write(File::open(path).unwrap().as_raw_fd()), "{path}");
        }
    }
}
