//! The recorder's two children: the program, and a witness of signals.

#![allow(unsafe_code)]

use std::ffi::{CString, c_int};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::ptr;
use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::unistd::{ForkResult, Pid, fork};

use super::inheritance::Inheritance;
use crate::linux::sys;

/// A child process, with a pipe to it and one from it.
struct Child {
    pid: Pid,
    to: PipeWriter,
    from: PipeReader,
}

impl Child {
    /// # Safety
    ///
    /// `run` must make only calls that are safe after a fork. In particular it must not allocate.
    unsafe fn fork(run: impl FnOnce(&PipeReader, &PipeWriter)) -> io::Result<Self> {
        let ((input, to), (from, output)) = (io::pipe()?, io::pipe()?);
        // SAFETY: the child only closes a pipe, calls `run` and exits.
        unsafe {
            if let ForkResult::Parent { child } = fork()? {
                return Ok(Self { pid: child, to, from });
            }
            drop(to);
            run(&input, &output);
            libc::_exit(127)
        }
    }
}

/// A child that waits for a go-ahead before it starts its program, and exits without one.
pub struct HeldChild(Child);

impl HeldChild {
    pub fn fork(
        program: &CString,
        arguments: &[CString],
        inheritance: &Inheritance,
    ) -> io::Result<Self> {
        let mut argv: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        argv.push(ptr::null());
        let start = |mut go_ahead: &PipeReader, mut complaint: &PipeWriter| {
            if go_ahead.read_exact(&mut [0]).is_ok() {
                inheritance.bestow();
                // SAFETY: the strings and their list are terminated.
                unsafe { libc::execvp(program.as_ptr(), argv.as_ptr()) };
                let _ = complaint.write_all(&Errno::last_raw().to_ne_bytes());
            }
        };
        // SAFETY: `start` makes only system calls, on data prepared above.
        unsafe { Child::fork(start) }.map(Self)
    }

    pub fn pid(&self) -> Pid {
        self.0.pid
    }

    /// Returns once the program has started, or tells why it could not.
    pub fn release(mut self) -> io::Result<()> {
        self.0.to.write_all(&[0])?;
        let mut errno = [0; size_of::<c_int>()];
        match self.0.from.read_exact(&mut errno) {
            Ok(()) => Err(io::Error::from_raw_os_error(c_int::from_ne_bytes(errno))),
            Err(_) => Ok(()),
        }
    }
}

/// Tells a signal to the whole process group from one to the recorder alone, which look the same
/// to their receiver. It is a member of the group with all signals blocked, and ends with the
/// recorder.
pub struct Witness(Child);

impl Witness {
    /// The caller has to hold its signals.
    pub fn fork() -> io::Result<Self> {
        let testify = |mut questions: &PipeReader, mut answers: &PipeWriter| {
            // A signal to all processes of the recorder's name is not one to the group.
            let _ = nix::sys::prctl::set_name(c"signal-witness");
            let mut signal = [0];
            while questions.read_exact(&mut signal).is_ok() {
                let got = sys::wait_for_signal(&sys::signal_set(signal[0].into()), Duration::ZERO);
                let _ = answers.write_all(&[got.is_some().into()]);
            }
        };
        // SAFETY: `testify` makes only system calls.
        unsafe { Child::fork(testify) }.map(Self)
    }

    pub fn pid(&self) -> Pid {
        self.0.pid
    }

    /// Linux signals the younger members of a group first, so the answer cannot come too early.
    pub fn also_got(&mut self, signal: c_int) -> bool {
        let mut answer = [0];
        let asked = self.0.to.write_all(&[signal as u8]);
        asked.and_then(|()| self.0.from.read_exact(&mut answer)).is_ok() && answer == [1]
    }
}
