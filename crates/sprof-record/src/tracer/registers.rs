//! What the registers of a stopped thread tell.

use nix::libc::{self, user_regs_struct as Regs};
use nix::unistd::Pid;

use crate::replay::Registers;
use crate::sys;

/// Makes the kernel restart the call, or fail it with `EINTR` if a handler is about to run.
pub const ERESTARTNOHAND: i64 = -514;

pub fn is_64_bit(regs: &Regs) -> bool {
    const USER_CODE_SEGMENT: u64 = 0x33;
    regs.cs == USER_CODE_SEGMENT
}

/// The system call that the thread is coming out of.
pub fn system_call(regs: &Regs) -> Option<i64> {
    Some(regs.orig_rax as i64).filter(|&call| call >= 0)
}

fn result(regs: &Regs) -> Option<i64> {
    system_call(regs).map(|_| regs.rax as i64)
}

pub fn is_entering_call(regs: &Regs) -> bool {
    result(regs) == Some((-libc::ENOSYS).into())
}

pub fn was_interrupted(regs: &Regs) -> bool {
    result(regs) == Some((-libc::EINTR).into())
}

pub fn will_restart(regs: &Regs) -> bool {
    // From `ERESTART_RESTARTBLOCK` to `ERESTARTSYS`, which programs never see.
    result(regs).is_some_and(|result| (-516..=-512).contains(&result))
}

/// Adds the vector registers, which cost a further system call.
pub fn complete(id: Pid, regs: &Regs) -> Option<Registers> {
    let Regs {
        rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15, ..
    } = *regs;
    Some(Registers {
        general: [rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15],
        rip: regs.rip,
        flags: regs.eflags,
        fs_base: regs.fs_base,
        vector: sys::vector_state(id).ok()?,
    })
}
