//! The system calls that `nix` lacks, or has only without real-time signals.

#![allow(unsafe_code)]

use std::ffi::{CString, c_int, c_uint};
use std::io::{self, PipeReader, PipeWriter, Read};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::ptr;
use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::sys::time::TimeSpec;
use nix::unistd::{ForkResult, Pid, fork};

use crate::replay::VECTOR_STATE_SIZE;

/// Returns a thread of the calling thread's that has stopped or ended, and its wait status.
pub fn poll_threads() -> Option<(Pid, c_int)> {
    let mut status = 0;
    let flags = libc::WNOHANG | libc::__WALL | libc::__WNOTHREAD;
    // SAFETY: the call writes only to `status`.
    let tid = unsafe { libc::waitpid(-1, &mut status, flags) };
    (tid > 0).then(|| (Pid::from_raw(tid), status))
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Resume {
    Freely = libc::PTRACE_CONT as c_uint,
    ToSystemCall = libc::PTRACE_SYSCALL as c_uint,
    /// Leaves the thread in its job-control stop, as if it were not traced.
    Stopped = libc::PTRACE_LISTEN as c_uint,
}

/// This fails only if the thread was killed, which its next wait status tells as well.
pub fn resume(tid: Pid, how: Resume, signal: c_int) {
    // SAFETY: these requests take no pointers.
    unsafe { libc::ptrace(how as _, tid.as_raw(), 0usize, signal as usize) };
}

pub fn vector_state(tid: Pid) -> nix::Result<[u8; VECTOR_STATE_SIZE]> {
    const NT_X86_XSTATE: usize = 0x202;
    let mut state = [0; VECTOR_STATE_SIZE];
    let mut buffer = libc::iovec { iov_base: state.as_mut_ptr().cast(), iov_len: state.len() };
    // SAFETY: the kernel writes no more than `buffer` describes.
    let result =
        unsafe { libc::ptrace(libc::PTRACE_GETREGSET, tid.as_raw(), NT_X86_XSTATE, &mut buffer) };
    Errno::result(result).map(|_| state)
}

/// Reads at most a page through a pipe. That fails where a plain read would fault, and works for
/// the kernel's shared pages, which `process_vm_readv` refuses.
pub fn read_own_memory(address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let (mut reader, writer) = io::pipe()?;
    let length = buffer.len().min(libc::PIPE_BUF);
    // SAFETY: the kernel only reads at the address, and checks it.
    Errno::result(unsafe { libc::write(writer.as_raw_fd(), address as *const _, length) })?;
    reader.read(buffer)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Received {
    pub signal: Signal,
    /// The process that sent it, unless the kernel did.
    pub sender: Option<Pid>,
}

impl Received {
    pub fn of(info: &libc::siginfo_t) -> Option<Self> {
        // SAFETY: the field is a plain number, and these codes give it that meaning.
        let sender = (info.si_code <= 0).then(|| Pid::from_raw(unsafe { info.si_pid() }));
        Some(Self { signal: Signal::try_from(info.si_signo).ok()?, sender })
    }
}

/// Waits for one of `signals`, which have to be blocked.
pub fn wait_for_signal(signals: &SigSet, timeout: Duration) -> Option<Received> {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    let timeout = TimeSpec::from(timeout);
    // SAFETY: the pointers are valid, and `info` is as valid zeroed as filled.
    let (number, info) = unsafe {
        let number = libc::sigtimedwait(signals.as_ref(), info.as_mut_ptr(), timeout.as_ref());
        (number, info.assume_init())
    };
    Received::of(&info).filter(|_| number > 0)
}

/// The name of a socket's protocol, such as `TCP`, given a path under `/proc`.
pub fn socket_protocol(path: String) -> Option<Vec<u8>> {
    let (path, mut name) = (CString::new(path).ok()?, [0u8; 32]);
    let key = c"system.sockprotoname";
    // SAFETY: the strings are terminated, and the kernel writes no more than `name` holds.
    let length = unsafe {
        libc::getxattr(path.as_ptr(), key.as_ptr(), name.as_mut_ptr().cast(), name.len())
    };
    Some(name.get(..usize::try_from(length).ok()?.checked_sub(1)?)?.to_vec())
}

/// Gives the signal its default action, and returns whether it was ignored.
pub fn reset_signal(which: Signal) -> bool {
    // SAFETY: this installs no handler.
    unsafe { signal(which, SigHandler::SigDfl) }.is_ok_and(|old| matches!(old, SigHandler::SigIgn))
}

/// A child that waits for a go-ahead before it starts its program, and exits without one.
pub struct HeldChild {
    pub pid: Pid,
    go_ahead: PipeWriter,
    failure: PipeReader,
}

impl HeldChild {
    pub fn fork(program: &CString, arguments: &[CString], mask: &SigSet) -> io::Result<Self> {
        let mut argv: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        argv.push(ptr::null());
        let (awaited, go_ahead) = io::pipe()?;
        let (failure, complaint) = io::pipe()?;
        // A tracer that ignores SIGCHLD would not hear of stops.
        let ignored_sigchld = reset_signal(Signal::SIGCHLD);

        // SAFETY: the child makes only calls that are safe after a fork, on data prepared above.
        unsafe {
            if let ForkResult::Parent { child } = fork()? {
                return Ok(Self { pid: child, go_ahead, failure });
            }
            drop(go_ahead);
            if (&awaited).read(&mut [0]).is_ok_and(|length| length == 1) {
                // Rust's runtime ignores SIGPIPE, which the program must not inherit.
                reset_signal(Signal::SIGPIPE);
                if ignored_sigchld {
                    let _ = signal(Signal::SIGCHLD, SigHandler::SigIgn);
                }
                let _ = mask.thread_set_mask();
                libc::execvp(program.as_ptr(), argv.as_ptr());
                let errno = Errno::last_raw().to_ne_bytes();
                libc::write(complaint.as_raw_fd(), errno.as_ptr().cast(), errno.len());
            }
            libc::_exit(127)
        }
    }

    pub fn release(&mut self) -> io::Result<()> {
        io::Write::write_all(&mut self.go_ahead, &[0])
    }

    /// Tells why the program could not start. Blocks until it has started or the child has ended.
    pub fn failure(&mut self) -> Option<io::Error> {
        let mut errno = [0; size_of::<c_int>()];
        self.failure.read_exact(&mut errno).ok()?;
        Some(io::Error::from_raw_os_error(c_int::from_ne_bytes(errno)))
    }
}
