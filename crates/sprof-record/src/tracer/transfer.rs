//! Finishes a transfer that a stop has cut short.
//!
//! To the kernel a stop is like a signal, so a call that has moved some of its data returns a short
//! count. A program without signal handlers need not expect that. The thread is therefore made to
//! call again for the rest, and the program sees the sum.

use std::fs::{self, Metadata};
use std::mem::offset_of;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use nix::libc::{self, user_regs_struct as Regs};
use nix::unistd::Pid;

use super::registers::system_call;
use crate::proc::Memory;
use crate::replay::Source;
use crate::sys;

const SYSCALL_LENGTH: u64 = 2;
/// Linux moves no more than this in one call.
const MAX_TRANSFER: u64 = 0x7fff_f000;
/// That of `/dev/zero` and `/dev/urandom`, which always fill the buffer.
const MEMORY_DEVICE_MAJOR: u32 = 1;
const IO_EVENT_SIZE: u64 = 32;

/// The registers for a call that moves the next part of what the call in `regs` has left over.
pub fn rest(id: Pid, regs: &Regs) -> Option<Regs> {
    let (call, done) = (system_call(regs)?, regs.rax);
    if !(1..MAX_TRANSFER).contains(&done) {
        return None;
    }
    let rip = regs.rip - SYSCALL_LENGTH;
    let rest =
        next_call(id, call, done, Regs { rip, rax: call as u64, orig_rax: u64::MAX, ..*regs })?;
    promises_everything(id, call, regs).then_some(rest)
}

/// `again` would repeat the whole call.
fn next_call(id: Pid, call: i64, done: u64, again: Regs) -> Option<Regs> {
    let on_buffer = |call: i64, (rsi, rdx)| Regs { rax: call as u64, rsi, rdx, ..again };
    let less = |count: u64| count.checked_sub(done).filter(|&rest| rest > 0);
    let in_list = || rest_of_list(id, again.rsi, again.rdx, done);
    let in_message = |call| {
        let [list, length] =
            read_pair(id, again.rsi.checked_add(offset_of!(libc::msghdr, msg_iov) as u64)?)?;
        let rest = on_buffer(call, rest_of_list(id, list, length, done)?);
        Some(Regs { r10: again.rdx, r8: 0, r9: 0, ..rest })
    };
    // The files that come this far have no position, so an offset makes no difference.
    Some(match call {
        libc::SYS_read
        | libc::SYS_pread64
        | libc::SYS_write
        | libc::SYS_sendto
        | libc::SYS_recvfrom => on_buffer(call, rest_of(again.rsi, again.rdx, done)?),
        libc::SYS_readv | libc::SYS_preadv | libc::SYS_preadv2 => {
            on_buffer(libc::SYS_read, in_list()?)
        }
        libc::SYS_writev | libc::SYS_pwritev2 => on_buffer(libc::SYS_write, in_list()?),
        libc::SYS_sendmsg => in_message(libc::SYS_sendto)?,
        libc::SYS_recvmsg => in_message(libc::SYS_recvfrom)?,
        libc::SYS_sendmmsg | libc::SYS_recvmmsg => {
            let next = again.rsi.wrapping_add(done * size_of::<libc::mmsghdr>() as u64);
            on_buffer(call, (next, less(again.rdx as u32 as u64)?))
        }
        libc::SYS_getrandom => {
            Regs { rdi: again.rdi.wrapping_add(done), rsi: less(again.rsi)?, ..again }
        }
        libc::SYS_sendfile => Regs { r10: less(again.r10)?, ..again },
        libc::SYS_copy_file_range => Regs { r8: less(again.r8)?, ..again },
        // The first call would not have waited for more to come into the pipe.
        libc::SYS_splice => {
            Regs { r8: less(again.r8)?, r9: again.r9 | u64::from(libc::SPLICE_F_NONBLOCK), ..again }
        }
        libc::SYS_io_getevents => {
            let r10 = again.r10.wrapping_add(done * IO_EVENT_SIZE);
            Regs { rsi: less(again.rsi)?, rdx: less(again.rdx)?, r10, ..again }
        }
        _ => return None,
    })
}

/// Whether the call goes on to the end unless it is disturbed. Where it meets an error or the end
/// of a file instead, so will the next.
fn promises_everything(id: Pid, call: i64, regs: &Regs) -> bool {
    let path = |descriptor: u64| format!("/proc/{id}/fd/{}", descriptor as i32);
    let is =
        |descriptor, test: fn(Metadata) -> bool| fs::metadata(path(descriptor)).is_ok_and(test);
    let is_pipe = |descriptor| is(descriptor, |file| file.file_type().is_fifo());
    let is_stream = || {
        let protocol = sys::socket_protocol(&path(regs.rdi)).unwrap_or_default();
        protocol.starts_with(b"TCP") || protocol.starts_with(b"MPTCP") || protocol == b"UNIX-STREAM"
    };
    let waits_for_all = |flags: u64| {
        flags as i32 & (libc::MSG_WAITALL | libc::MSG_PEEK) == libc::MSG_WAITALL && is_stream()
    };
    match call {
        libc::SYS_read
        | libc::SYS_pread64
        | libc::SYS_readv
        | libc::SYS_preadv
        | libc::SYS_preadv2 => is(regs.rdi, |file| {
            file.file_type().is_char_device() && libc::major(file.rdev()) == MEMORY_DEVICE_MAJOR
        }),
        libc::SYS_recvfrom => waits_for_all(regs.r10),
        // Ancillary data ends a message by rights.
        libc::SYS_recvmsg => {
            let control_length =
                regs.rsi.wrapping_add(offset_of!(libc::msghdr, msg_controllen) as u64);
            waits_for_all(regs.rdx) && Memory(id).word(control_length) == Some(0)
        }
        libc::SYS_recvmmsg => {
            let has_time = regs.r8 == 0 || read_pair(id, regs.r8) != Some([0, 0]);
            regs.r10 as i32 & libc::MSG_WAITFORONE == 0 && has_time
        }
        // On a stream, the last message may have gone only in part.
        libc::SYS_sendmmsg => !is_stream(),
        // Into a pipe, these move only as much as fits.
        libc::SYS_sendfile => !is_pipe(regs.rdi),
        libc::SYS_splice => is_pipe(regs.rdi) && !is_pipe(regs.rdx),
        libc::SYS_io_getevents => regs.r8 == 0,
        libc::SYS_getrandom | libc::SYS_copy_file_range => true,
        // With flags, it may have been told not to wait.
        libc::SYS_pwritev2 if regs.r9 as i32 != 0 => false,
        _ => is(regs.rdi, |file| !file.is_file() && !file.file_type().is_block_device()),
    }
}

fn rest_of(buffer: u64, length: u64, done: u64) -> Option<(u64, u64)> {
    (done < length).then(|| (buffer.wrapping_add(done), length - done))
}

/// The rest of the first unfinished buffer in an array of `iovec`.
fn rest_of_list(id: Pid, list: u64, length: u64, mut done: u64) -> Option<(u64, u64)> {
    for index in 0..length.min(libc::UIO_MAXIOV as u64) {
        let [buffer, length] = read_pair(id, list.checked_add(16 * index)?)?;
        match rest_of(buffer, length, done) {
            None => done -= length,
            rest => return rest,
        }
    }
    None
}

fn read_pair(id: Pid, address: u64) -> Option<[u64; 2]> {
    Some([Memory(id).word(address)?, Memory(id).word(address.checked_add(8)?)?])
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
