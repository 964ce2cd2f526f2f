//! The system calls that `nix` lacks, or has only without real-time signals.

#![allow(unsafe_code)]

use std::ffi::{CString, c_int, c_uint};
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::SigSet;
use nix::sys::time::TimeSpec;
use nix::unistd::Pid;

/// What `waitid` reports of a child or a traced thread.
#[derive(Clone, Copy)]
pub struct Change {
    pub id: Pid,
    /// Such as `CLD_EXITED`.
    pub code: c_int,
    pub status: c_int,
}

impl Change {
    pub fn is_end(self) -> bool {
        matches!(self.code, libc::CLD_EXITED | libc::CLD_KILLED | libc::CLD_DUMPED)
    }
}

/// Looks for a change in that thread or in any, and leaves it to be reported again.
///
/// A thread whose stop was taken would lose the signal that it stopped for if the recorder died.
pub fn peek(id: Option<Pid>) -> nix::Result<Option<Change>> {
    wait(id, libc::WNOWAIT)
}

/// Takes the change that `peek` has shown.
pub fn acknowledge(change: Change) {
    let _ = wait(Some(change.id), 0);
}

fn wait(id: Option<Pid>, flags: c_int) -> nix::Result<Option<Change>> {
    let (kind, id) = id.map_or((libc::P_ALL, 0), |id| (libc::P_PID, id.as_raw() as libc::id_t));
    let flags =
        flags | libc::WEXITED | libc::WSTOPPED | libc::WCONTINUED | libc::WNOHANG | libc::__WALL;
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: the call writes only to `info`, whose fields are plain numbers.
    unsafe {
        Errno::result(libc::waitid(kind, id, info.as_mut_ptr(), flags))?;
        let info = info.assume_init();
        let change = Change {
            id: Pid::from_raw(info.si_pid()),
            code: info.si_code,
            status: info.si_status(),
        };
        Ok((info.si_pid() != 0).then_some(change))
    }
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Resume {
    Traced = libc::PTRACE_CONT as c_uint,
    ToSystemCall = libc::PTRACE_SYSCALL as c_uint,
    Untraced = libc::PTRACE_DETACH as c_uint,
}

/// Resumes a stopped thread with a signal, or without for 0. Fails only if it was killed.
pub fn resume(id: Pid, how: Resume, signal: c_int) -> bool {
    // SAFETY: these requests take no pointers.
    unsafe { libc::ptrace(how as _, id.as_raw(), 0usize, signal as usize) == 0 }
}

/// Fills `registers` with one of the sets that a core dump has, named by its `NT_` number.
pub fn read_registers(id: Pid, set: c_int, registers: &mut [u8]) -> nix::Result<()> {
    let mut buffer =
        libc::iovec { iov_base: registers.as_mut_ptr().cast(), iov_len: registers.len() };
    // SAFETY: the kernel writes no more than `buffer` describes.
    let result =
        unsafe { libc::ptrace(libc::PTRACE_GETREGSET, id.as_raw(), set as usize, &mut buffer) };
    Errno::result(result).map(drop)
}

/// Reads at most a page through a pipe. That fails where a plain read would fault, and works for
/// the kernel's shared pages, which `/proc/PID/mem` refuses.
pub fn read_own_memory(address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let (mut reader, writer) = io::pipe()?;
    let length = buffer.len().min(libc::PIPE_BUF);
    // SAFETY: the kernel only reads at the address, and checks it.
    Errno::result(unsafe { libc::write(writer.as_raw_fd(), address as *const _, length) })?;
    reader.read(buffer)
}

#[derive(Clone, Copy)]
pub struct Received {
    pub signal: c_int,
    /// Its `si_code`.
    pub code: c_int,
    /// The process that sent it, unless the kernel did.
    pub sender: Option<Pid>,
}

/// Waits for one of `signals`, which have to be blocked.
pub fn wait_for_signal(signals: &SigSet, timeout: Duration) -> Option<Received> {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    let timeout = TimeSpec::from(timeout);
    // SAFETY: the pointers are valid, and the fields of `info` are plain numbers.
    unsafe {
        let signal = libc::sigtimedwait(signals.as_ref(), info.as_mut_ptr(), timeout.as_ref());
        let info = info.assume_init();
        let sender = (info.si_code <= 0).then(|| Pid::from_raw(info.si_pid()));
        (signal > 0).then_some(Received { signal, code: info.si_code, sender })
    }
}

/// The set of just that signal.
pub fn signal_set(signal: c_int) -> SigSet {
    let mut set = *SigSet::empty().as_ref();
    // SAFETY: the set is initialized, and the call checks the number.
    unsafe {
        libc::sigaddset(&mut set, signal);
        SigSet::from_sigset_t_unchecked(set)
    }
}

pub fn send_signal(process: Pid, signal: c_int) {
    // SAFETY: the call takes no pointers.
    unsafe { libc::kill(process.as_raw(), signal) };
}

/// Has the signal ignored, or gives it its default action.
pub fn set_ignored(signal: c_int, is_ignored: bool) {
    // SAFETY: this installs no handler.
    unsafe { libc::signal(signal, if is_ignored { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

/// Has a signal ignored that the C library keeps for itself, and so refuses to change.
pub fn ignore_reserved(signal: c_int) {
    // The kernel's `sigaction` has a handler, flags, a restorer and a mask.
    let action = [libc::SIG_IGN, 0, 0, 0];
    // SAFETY: this installs no handler, and the kernel only reads `action`.
    unsafe {
        libc::syscall(libc::SYS_rt_sigaction, signal, action.as_ptr(), 0usize, size_of::<u64>())
    };
}

/// The shortest time slice that Linux grants.
pub const SHORTEST_SLICE: Duration = Duration::from_micros(100);

/// Has the scheduler run the calling thread as soon as it wakes, as far as that is allowed.
pub fn become_prompt() {
    // SAFETY: the call takes no pointers.
    unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, -20) };
    set_time_slice(SHORTEST_SLICE);
}

/// From Linux 6.12 on, a thread with a shorter slice goes first. This takes no privilege.
pub fn set_time_slice(slice: Duration) {
    const SIZE: u32 = size_of::<libc::sched_attr>() as u32;
    // SAFETY: the attributes are plain numbers, and the kernel is told their size.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, SIZE, 0) == 0
            && attributes.sched_policy == libc::SCHED_OTHER as u32
        {
            attributes.sched_runtime = slice.as_nanos() as u64;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}

/// A file's type, such as `S_IFREG`, and its file system. No server of that is asked.
pub fn cached_file_type(path: &str) -> Option<(libc::mode_t, (u32, u32))> {
    let (path, mut file) = (CString::new(path).ok()?, MaybeUninit::<libc::statx>::zeroed());
    let (flags, wanted) = (libc::AT_STATX_DONT_SYNC, libc::STATX_TYPE);
    // SAFETY: the path is terminated, and the call writes only to `file`, which is plain numbers.
    let file = unsafe {
        Errno::result(libc::statx(libc::AT_FDCWD, path.as_ptr(), flags, wanted, file.as_mut_ptr()))
            .ok()?;
        file.assume_init()
    };
    Some((
        libc::mode_t::from(file.stx_mode) & libc::S_IFMT,
        (file.stx_dev_major, file.stx_dev_minor),
    ))
}
