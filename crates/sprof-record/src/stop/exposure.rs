//! Whether a stop that fell into one of a thread's system calls could do harm.
//!
//! Most calls are simply made again after a stop. The exceptions are a blocking transfer that has
//! already moved some bytes, which returns a short count, and a sleep under a seccomp filter, which
//! goes on as another call that the filter may forbid.

use std::ffi::c_int;
use std::fs;

use nix::libc::{self, S_IFCHR, S_IFIFO, S_IFSOCK};
use nix::unistd::Pid;

use crate::linux::proc::{self, Thread};
use crate::linux::sys;

pub fn is_exposed(thread: Thread) -> bool {
    // The filter of a container is the recorder's too, and has to allow for Ctrl-Z.
    proc::seccomp_filters(thread) != proc::seccomp_filters(recorder())
        || proc::descriptors(thread)
            .into_iter()
            .any(|file| can_be_cut_short(thread, file) && !is_inherited_pipe(thread, file))
}

/// The standard streams do not count. Nearly every program has a pipe or a terminal there, and
/// reaches it through a library that finishes a short transfer.
fn can_be_cut_short(thread: Thread, file: c_int) -> bool {
    let Some((kind, _)) = sys::cached_file_type(&path(thread, file)) else { return false };
    let is_terminal = || kind == S_IFCHR && name(thread, file).is_some_and(|it| is_terminal(&it));
    // A read from a pipe or a terminal returns as soon as it has any bytes.
    let blocks = |flags| flags & libc::O_ACCMODE != libc::O_RDONLY && flags & libc::O_NONBLOCK == 0;
    file > libc::STDERR_FILENO
        && (matches!(kind, S_IFSOCK | S_IFIFO) || is_terminal())
        && proc::file_flags(thread, file).is_some_and(blocks)
}

fn is_terminal(name: &str) -> bool {
    ["/dev/pt", "/dev/tty"].iter().any(|start| name.starts_with(start))
}

/// A CI runner or Make leaves pipes open in all that it starts, which do not know of them.
fn is_inherited_pipe(thread: Thread, file: c_int) -> bool {
    let own = name(thread, file).filter(|name| name.starts_with("pipe:"));
    own.is_some() && own == name(recorder(), file)
}

fn recorder() -> Thread {
    Thread::first_of(Pid::this())
}

fn name(thread: Thread, file: c_int) -> Option<String> {
    Some(fs::read_link(path(thread, file)).ok()?.to_string_lossy().into_owned())
}

fn path(thread: Thread, file: c_int) -> String {
    thread.file(&format!("fd/{file}"))
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::os::unix::net::UnixStream;

    use super::*;

    #[test]
    fn a_blocking_socket_or_the_writing_end_of_a_pipe_can_be_cut_short() {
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
    }
}
