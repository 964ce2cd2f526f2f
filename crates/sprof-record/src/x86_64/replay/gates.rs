//! The fixed code that leads into translated code and out of it.

use iced_x86::Register::{self, EAX, EDX, R12, R13, R14, R15, RAX, RBP, RBX, RCX, RSP};

use super::assembler::{Assembler, CodeAddress, Encoded, absolute, emit};
use super::state::{STUCK, UNKNOWN_TARGET, VECTOR_COMPONENTS, field, slot};

/// The addresses that translations refer to.
#[derive(Clone, Copy, Default)]
pub struct Landmarks {
    pub state: u32,
    pub enter: CodeAddress,
    /// Returns to the host, with the reason in `State::exit`.
    pub leave: CodeAddress,
    pub stuck: CodeAddress,
    /// Expects the target in `State::value`, and the guest's `rax` and `rcx` in their slots.
    pub unknown_target: CodeAddress,
}

pub fn general_registers() -> impl Iterator<Item = Register> {
    (0..16u32).map(|number| RAX + number)
}

/// Writes the code that swaps the host's registers with the guest's.
pub fn write_gates(code: &mut Assembler, marks: &mut Landmarks) -> Encoded {
    const CALLEE_SAVED: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];
    let general = field!(marks, general);
    let home = |register: Register| absolute(general + 8 * register.number() as u32);
    let select_components = |code: &mut Assembler| -> Encoded {
        emit!(code, Mov_r32_imm32, EAX, VECTOR_COMPONENTS);
        emit!(code, Mov_r32_imm32, EDX, 0);
        Ok(())
    };

    marks.enter = code.here();
    for register in CALLEE_SAVED {
        emit!(code, Push_r64, register);
    }
    code.store(slot!(marks, host_stack), RSP)?;
    select_components(code)?;
    emit!(code, Xrstor64_mem, slot!(marks, vector));
    emit!(code, Push_rm64, slot!(marks, flags));
    emit!(code, Popfq);
    general_registers().try_for_each(|register| code.load(register, home(register)))?;
    emit!(code, Jmp_rm64, slot!(marks, entry));

    marks.leave = code.here();
    general_registers().try_for_each(|register| code.store(home(register), register))?;
    code.load(RSP, slot!(marks, host_stack))?;
    emit!(code, Pushfq);
    emit!(code, Pop_rm64, slot!(marks, flags));
    select_components(code)?;
    emit!(code, Xsave64_mem, slot!(marks, vector));
    emit!(code, Xrstor64_mem, slot!(marks, host_vector));
    for register in CALLEE_SAVED.into_iter().rev() {
        emit!(code, Pop_r64, register);
    }
    emit!(code, Retnq);

    marks.stuck = code.here();
    emit!(code, Mov_rm32_imm32, slot!(marks, exit), STUCK);
    code.jump(marks.leave)?;

    marks.unknown_target = code.here();
    code.load(RAX, slot!(marks, saved_rax))?;
    code.load(RCX, slot!(marks, saved_rcx))?;
    emit!(code, Mov_rm32_imm32, slot!(marks, exit), UNKNOWN_TARGET);
    code.jump(marks.leave)
}
