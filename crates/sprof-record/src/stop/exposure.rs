//! Whether a stop that fell into one of a thread's system calls could do harm.
//!
//! Most calls are simply made again after a stop. The exceptions are a blocking transfer that has
//! already moved some bytes, which returns a short count, and a sleep under a seccomp filter, which
//! goes on as another call that the filter may forbid.

use std::ffi::c_int;

use nix::libc::{self, S_IFIFO, S_IFSOCK};
use nix::unistd::Pid;

use crate::linux::proc::{self, Thread};
use crate::linux::sys;

/// To look at more files would take longer than the recorder keeps the thread's processor.
const MOST_FILES: usize = 64;

pub fn is_exposed(thread: Thread) -> bool {
    let files = proc::descriptors(thread);
    // The filter of a container is the recorder's too, and has to allow for `Ctrl-Z`.
    proc::seccomp_filters(thread) != proc::seccomp_filters(Thread::first_of(Pid::this()))
        || files.len() > MOST_FILES
        || files.into_iter().any(|file| can_be_cut_short(thread, file))
}

/// The standard streams do not count. Nearly every program has a pipe or a terminal there, and
/// reaches it through a library that finishes a short transfer.
fn can_be_cut_short(thread: Thread, file: c_int) -> bool {
    let flags = || proc::file_flags(thread, file).unwrap_or(libc::O_RDWR);
    let kind = || sys::cached_file_type(&thread.file(&format!("fd/{file}"))).map(|(kind, _)| kind);
    file > libc::STDERR_FILENO
        && matches!(kind(), Some(S_IFSOCK | S_IFIFO))
        // A read from a pipe returns as soon as it has any bytes.
        && flags() & libc::O_ACCMODE != libc::O_RDONLY
        && flags() & libc::O_NONBLOCK == 0
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::os::unix::net::UnixStream;

    use super::*;

    #[test]
    fn a_blocking_socket_or_the_writing_end_of_a_pipe_exposes_its_process() {
        let this = Thread::first_of(Pid::this());
        let ((blocking, other), (reader, writer)) =
            (UnixStream::pair().unwrap(), std::io::pipe().unwrap());
        other.set_nonblocking(true).unwrap();
        let regular = File::open(std::env::current_exe().unwrap()).unwrap();
        for file in [blocking.as_raw_fd(), writer.as_raw_fd()] {
            assert!(can_be_cut_short(this, file));
        }
        for file in [other.as_raw_fd(), reader.as_raw_fd(), regular.as_raw_fd()] {
            assert!(!can_be_cut_short(this, file));
        }
        assert!(is_exposed(this));
    }
}
