//! Hides the tracing from system calls.
//!
//! A stop wakes a thread from its system call, and so does a signal that the program ignores,
//! since Linux shows those to the tracer. Most calls then restart by themselves. Some fail with
//! `EINTR` instead, and a long transfer returns a short count. A program without signal handlers
//! need not expect either.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::time::{Duration, Instant};

use nix::libc::{self, user_regs_struct as Regs};
use nix::sys::ptrace;
use nix::sys::stat::major;
use nix::unistd::Pid;

use super::registers::{is_64_bit, system_call, will_restart};
use super::sys::{self, Resume};
use crate::procfs::Memory;
use crate::replay::Source;

const EINTR: i64 = -libc::EINTR as i64;
/// The result while a call is being entered.
const ENOSYS: i64 = -libc::ENOSYS as i64;
/// Makes the kernel restart the call, or fail it with `EINTR` if a handler is about to run.
const ERESTARTNOHAND: i64 = -514;
const SYSCALL_LENGTH: u64 = 2;
/// Linux moves no more than this in one call.
const MAX_TRANSFER: u64 = 0x7fff_f000;
/// That of `/dev/zero` and `/dev/urandom`, which always fill the buffer.
const MEMORY_DEVICE_MAJOR: u64 = 1;

/// The repair that is under way in a thread.
#[derive(Default)]
pub enum Repair {
    #[default]
    None,
    /// A restarted wait, which must time out although each restart begins it anew.
    Wait { call: i64, deadline: Instant },
    /// A further call moves the rest. `result` is what the program is to see so far.
    Transfer { result: Box<Regs>, entered: bool },
}

impl Repair {
    pub fn resumption(&self) -> Resume {
        if matches!(self, Self::None) { Resume::Freely } else { Resume::ToSystemCall }
    }

    /// Gives the thread back its own registers. Every stop but that at a system call starts so.
    pub fn suspend(&mut self, tid: Pid) {
        if let Self::Transfer { result, .. } = self {
            let _ = ptrace::setregs(tid, **result);
            *self = Self::None;
        }
    }

    /// `is_ours` tells whether the call would have gone on without a tracer.
    pub fn begin(&mut self, tid: Pid, is_ours: impl FnOnce() -> bool) {
        let Ok(regs) = ptrace::getregs(tid) else { return };
        let Some(call) = system_call(&regs).filter(|_| is_64_bit(&regs)) else { return };
        if regs.rax as i64 == EINTR && can_restart(call) {
            self.restart(tid, call, regs);
        } else if let Some(rest) = rest_of_transfer(tid, call, &regs)
            && is_ours()
            && ptrace::setregs(tid, rest).is_ok()
        {
            *self = Self::Transfer { result: Box::new(regs), entered: false };
        }
    }

    fn restart(&mut self, tid: Pid, call: i64, regs: Regs) {
        let mut result = ERESTARTNOHAND;
        if let Some((timeout, timed_out)) = timeout(tid, call, &regs) {
            match *self {
                Self::Wait { deadline, .. } if deadline <= Instant::now() => {
                    (*self, result) = (Self::None, timed_out);
                }
                Self::Wait { .. } => {}
                _ => {
                    let deadline = Instant::now().checked_add(timeout);
                    *self = deadline.map_or(Self::None, |deadline| Self::Wait { call, deadline });
                }
            }
        }
        let _ = ptrace::setregs(tid, Regs { rax: result as u64, ..regs });
    }

    /// Follows the thread into or out of a system call.
    pub fn on_system_call(&mut self, tid: Pid, may_go_on: bool) {
        let Ok(regs) = ptrace::getregs(tid) else { return };
        let outcome = regs.rax as i64;
        match self {
            Self::Wait { call, .. }
                if system_call(&regs) == Some(*call) && matches!(outcome, ENOSYS | EINTR) => {}
            Self::None | Self::Wait { .. } => *self = Self::None,
            Self::Transfer { entered: entered @ false, .. } => *entered = true,
            Self::Transfer { result, .. } => {
                if outcome > 0 {
                    result.rax += regs.rax;
                } else if outcome != EINTR && !will_restart(&regs) {
                    // The transfer has met its end, and later stops must not take it up again.
                    result.orig_rax = u64::MAX;
                }
                self.suspend(tid);
                self.begin(tid, || may_go_on);
            }
        }
    }
}

/// Whether the call has done nothing when it fails with `EINTR`.
fn can_restart(call: i64) -> bool {
    use libc::*;
    #[rustfmt::skip]
    const CALLS: &[i64] = &[
        SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_rt_sigtimedwait,
        SYS_semop, SYS_semtimedop, SYS_io_getevents, SYS_io_uring_enter,
        // These do so on sockets with a timeout.
        SYS_accept, SYS_accept4, SYS_connect, SYS_read, SYS_readv, SYS_write, SYS_writev,
        SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_sendto, SYS_sendmsg, SYS_sendmmsg,
    ];
    CALLS.contains(&call)
}

/// The timeout among the call's arguments, and what the call returns when that is over.
fn timeout(tid: Pid, call: i64, regs: &Regs) -> Option<(Duration, i64)> {
    let at = |address| {
        let [seconds, nanoseconds] = read_pair(tid, address)?;
        Duration::from_secs(seconds).checked_add(Duration::from_nanos(nanoseconds))
    };
    let try_again = -i64::from(libc::EAGAIN);
    Some(match call {
        libc::SYS_epoll_wait | libc::SYS_epoll_pwait => {
            (Duration::from_millis(u64::try_from(regs.r10 as i32).ok()?), 0)
        }
        libc::SYS_epoll_pwait2 => (at(regs.r10)?, 0),
        libc::SYS_io_getevents => (at(regs.r8)?, 0),
        libc::SYS_rt_sigtimedwait => (at(regs.rdx)?, try_again),
        libc::SYS_semtimedop => (at(regs.r10)?, try_again),
        _ => return None,
    })
}

/// The registers for a call that moves the next part of what a call has left over.
fn rest_of_transfer(tid: Pid, call: i64, regs: &Regs) -> Option<Regs> {
    let done = regs.rax;
    if !(1..MAX_TRANSFER).contains(&done) {
        return None;
    }
    let again = |call: i64| Regs {
        rip: regs.rip - SYSCALL_LENGTH,
        rax: call as u64,
        orig_rax: u64::MAX,
        ..*regs
    };
    let rest = |call, (rsi, rdx)| Regs { rsi, rdx, ..again(call) };
    let in_buffer = || rest_of(regs.rsi, regs.rdx, done);
    let rest = match call {
        libc::SYS_getrandom => {
            let (rdi, rsi) = rest_of(regs.rdi, regs.rsi, done)?;
            return Some(Regs { rdi, rsi, ..again(call) });
        }
        libc::SYS_read | libc::SYS_write | libc::SYS_sendto => rest(call, in_buffer()?),
        libc::SYS_recvfrom
            if regs.r10 as i32 & (libc::MSG_WAITALL | libc::MSG_PEEK) == libc::MSG_WAITALL =>
        {
            rest(call, in_buffer()?)
        }
        libc::SYS_writev => rest(libc::SYS_write, rest_of_list(tid, regs.rsi, regs.rdx, done)?),
        libc::SYS_sendmsg => {
            let list = regs.rsi.checked_add(std::mem::offset_of!(libc::msghdr, msg_iov) as u64)?;
            let [list, length] = read_pair(tid, list)?;
            let send = rest(libc::SYS_sendto, rest_of_list(tid, list, length, done)?);
            Regs { r10: regs.rdx, r8: 0, r9: 0, ..send }
        }
        _ => return None,
    };
    promises_everything(tid, call, regs.rdi as i32).then_some(rest)
}

/// Whether a short count from this file means that the call was disturbed.
fn promises_everything(tid: Pid, call: i64, descriptor: i32) -> bool {
    let path = format!("/proc/{tid}/fd/{descriptor}");
    let Ok(file) = fs::metadata(&path) else { return false };
    match call {
        libc::SYS_read => {
            file.file_type().is_char_device() && major(file.rdev()) == MEMORY_DEVICE_MAJOR
        }
        libc::SYS_recvfrom => sys::socket_protocol(path)
            .is_some_and(|name| name.starts_with(b"TCP") || name == b"UNIX-STREAM"),
        _ => !file.is_file(),
    }
}

fn rest_of(buffer: u64, length: u64, done: u64) -> Option<(u64, u64)> {
    (done < length).then(|| (buffer.wrapping_add(done), length - done))
}

/// The rest of the first unfinished buffer in an array of `iovec`.
fn rest_of_list(tid: Pid, list: u64, length: u64, mut done: u64) -> Option<(u64, u64)> {
    for index in 0..length.min(libc::UIO_MAXIOV as u64) {
        let [buffer, length] = read_pair(tid, list.checked_add(16 * index)?)?;
        match rest_of(buffer, length, done) {
            None => done -= length,
            rest => return rest,
        }
    }
    None
}

fn read_pair(tid: Pid, address: u64) -> Option<[u64; 2]> {
    Some([Memory(tid).word(address)?, Memory(tid).word(address.checked_add(8)?)?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_goes_on_in_its_first_unfinished_buffer() {
        let list: [[u64; 2]; 3] = [[0x1000, 10], [0x2000, 0], [0x3000, 5]];
        let address = std::hint::black_box(&list).as_ptr().expose_provenance() as u64;
        let rest = |done| rest_of_list(Pid::this(), address, 3, done);
        assert_eq!(rest(4), Some((0x1004, 6)));
        assert_eq!(rest(10), Some((0x3000, 5)));
        assert_eq!(rest(15), None);
    }
}
