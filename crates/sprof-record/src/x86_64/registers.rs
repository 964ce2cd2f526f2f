//! What the registers of a stopped thread tell.

use std::ffi::{c_int, c_long};

use nix::libc::{self, user_regs_struct as Regs};
use nix::sys::ptrace;
use nix::unistd::Pid;

use super::replay::{Registers, VECTOR_STATE_SIZE};
use crate::linux::sys;

const USER_CODE_SEGMENT: u64 = 0x33;
const NT_X86_XSTATE: c_int = 0x202;

// Results that programs never see, from `linux/errno.h`.
/// The kernel makes the same call again, or fails it with `EINTR` if a handler is about to run.
const ERESTARTNOHAND: i64 = -514;
/// The same, but it goes on with `restart_syscall`, which a seccomp filter may forbid.
const ERESTART_RESTARTBLOCK: i64 = -516;
const ERESTARTSYS: i64 = -512;

#[derive(Clone, Copy)]
pub struct SystemCall {
    pub number: c_long,
    pub arguments: [u64; 6],
}

impl SystemCall {
    /// The call of a thread that is about to make one, and has these general registers.
    pub fn about_to_be_made(general: [u64; 16]) -> Self {
        let [rax, _, rdx, _, _, _, rsi, rdi, r8, r9, r10, ..] = general;
        Self { number: rax as c_long, arguments: [rdi, rsi, rdx, r10, r8, r9] }
    }

    /// Whether it is the same operation on the same object, which the first two arguments tell.
    pub fn is_like(self, other: Self) -> bool {
        self.number == other.number && self.arguments[..2] == other.arguments[..2]
    }
}

#[derive(Clone, Copy)]
pub struct ThreadState(Regs);

impl ThreadState {
    /// Returns nothing for a thread of a 32-bit program.
    pub fn of(id: Pid) -> Option<Self> {
        ptrace::getregs(id).ok().filter(|regs| regs.cs == USER_CODE_SEGMENT).map(Self)
    }

    pub fn instruction_pointer(self) -> u64 {
        self.0.rip
    }

    /// The call that the thread is entering or leaving.
    pub fn system_call(self) -> Option<SystemCall> {
        let number = Some(self.0.orig_rax as c_long).filter(|&number| number >= 0)?;
        Some(SystemCall { number, ..SystemCall::about_to_be_made(self.general()) })
    }

    fn result(self) -> Option<i64> {
        self.system_call().map(|_| self.0.rax as i64)
    }

    pub fn is_entering_call(self) -> bool {
        self.result() == Some((-libc::ENOSYS).into())
    }

    /// Whether a signal, or what the kernel takes for one, has ended the call before it did anything.
    pub fn was_disturbed(self) -> bool {
        // `close` has done its work when it fails so, and the result of `rt_sigreturn` is that of
        // an earlier call.
        let is_final =
            [libc::SYS_close, libc::SYS_rt_sigreturn].contains(&(self.0.orig_rax as c_long));
        self.result().is_some_and(|result| {
            (result == -i64::from(libc::EINTR) && !is_final)
                || (ERESTART_RESTARTBLOCK..=ERESTARTSYS).contains(&result)
        })
    }

    /// Has the kernel make the very same call again, where it would fail it or make another.
    pub fn repeat_call(self, id: Pid) {
        if [(-libc::EINTR).into(), ERESTART_RESTARTBLOCK].contains(&(self.0.rax as i64)) {
            let _ = ptrace::setregs(id, Regs { rax: ERESTARTNOHAND as u64, ..self.0 });
        }
    }

    fn general(self) -> [u64; 16] {
        let Regs {
            rax,
            rcx,
            rdx,
            rbx,
            rsp,
            rbp,
            rsi,
            rdi,
            r8,
            r9,
            r10,
            r11,
            r12,
            r13,
            r14,
            r15,
            ..
        } = self.0;
        [rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15]
    }

    /// Adds the vector registers, which cost a further system call.
    pub fn complete(self, id: Pid) -> Option<Registers> {
        let mut vector = [0; VECTOR_STATE_SIZE];
        sys::read_registers(id, NT_X86_XSTATE, &mut vector).ok()?;
        let Regs { rip, eflags: flags, fs_base, .. } = self.0;
        Some(Registers { general: self.general(), rip, flags, fs_base, vector })
    }
}
