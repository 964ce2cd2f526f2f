//! Redirects the guest's loads and stores, those of the stack included, to the copies of its pages.

use std::mem::offset_of;

use iced_x86::Register::{self, AL, EAX, RAX, RDI, RSP};
use iced_x86::{Code, Instruction, MemoryOperand, OpKind};

use super::writer::{Exit, Writer};
use crate::x86_64::replay::assembler::{Assembler, Encoded, emit, offset};
use crate::x86_64::replay::classify::is_masked;
use crate::x86_64::replay::decode::Decoded;
use crate::x86_64::replay::state::{PAGE_SIZE, PAGE_TABLE_LENGTH, PageEntry, field, slot};

impl Writer<'_> {
    pub(super) fn memory_instruction(&mut self, decoded: &Decoded) -> Encoded {
        self.with_operand(decoded, |code| code.push(&redirected(decoded)))
    }

    /// `maskmovdqu` names no operand, so `rdi` itself has to point to the copy.
    pub(super) fn store_at_rdi(&mut self, decoded: &Decoded) -> Encoded {
        let (address, size) =
            (Address::Computed(offset(RDI, 0)), decoded.instruction.memory_size().size());
        let decoded = &Decoded { spare: RDI, ..*decoded };
        self.with_copy(decoded, address, false, size, |code| code.push(&decoded.instruction))
    }

    pub(super) fn push(&mut self, decoded: &Decoded) -> Encoded {
        let instruction = &decoded.instruction;
        match instruction.op0_kind() {
            OpKind::Register => self.push_with(decoded, |code| {
                code.store(offset(decoded.spare, 0), instruction.op0_register())
            }),
            OpKind::Memory => {
                self.operand_to_value(decoded)?;
                let value = slot!(self.marks, value);
                self.push_through_rax(decoded, |code| code.load(RAX, value))
            }
            _ => self.push_constant(decoded, instruction.immediate(0)),
        }
    }

    pub(super) fn push_constant(&mut self, decoded: &Decoded, constant: u64) -> Encoded {
        self.push_through_rax(decoded, |code| {
            emit!(code, Mov_r64_imm64, RAX, constant);
            Ok(())
        })
    }

    fn push_through_rax(&mut self, decoded: &Decoded, load_rax: impl Access) -> Encoded {
        let saved_rax = slot!(self.marks, saved_rax);
        self.push_with(decoded, |code| {
            load_rax(code)?;
            code.store(offset(decoded.spare, 0), RAX)?;
            code.load(RAX, saved_rax)
        })
    }

    pub(super) fn pop(&mut self, decoded: &Decoded, register: Register) -> Encoded {
        self.pop_with(decoded, |code| code.load(register, offset(decoded.spare, 0)))
    }

    pub(super) fn pop_to_value(&mut self, decoded: &Decoded) -> Encoded {
        let value = slot!(self.marks, value);
        self.pop_with(decoded, |code| copy(code, decoded.spare, value))
    }

    fn push_with(&mut self, decoded: &Decoded, write: impl Access) -> Encoded {
        self.with_copy(decoded, Address::Computed(offset(RSP, -8)), false, 8, write)?;
        emit!(self.hot, Lea_r64_m, RSP, offset(RSP, -8));
        Ok(())
    }

    fn pop_with(&mut self, decoded: &Decoded, read: impl Access) -> Encoded {
        self.with_copy(decoded, Address::Computed(offset(RSP, 0)), false, 8, read)?;
        emit!(self.hot, Lea_r64_m, RSP, offset(RSP, 8));
        Ok(())
    }

    pub(super) fn operand_to_value(&mut self, decoded: &Decoded) -> Encoded {
        let value = slot!(self.marks, value);
        match decoded.instruction.op0_kind() {
            OpKind::Register => self.hot.store(value, decoded.instruction.op0_register()),
            _ => self.with_operand(decoded, |code| copy(code, decoded.spare, value)),
        }
    }

    fn with_operand(&mut self, decoded: &Decoded, access: impl Access) -> Encoded {
        let instruction = &decoded.instruction;
        let is_thread_local = instruction.memory_segment() == Register::FS;
        let size = instruction.memory_size().size();
        self.with_copy(decoded, Address::of(instruction), is_thread_local, size, access)
    }

    /// Lets `access` find the copy of `size` bytes of the guest's memory in the spare register.
    fn with_copy(
        &mut self,
        decoded: &Decoded,
        address: Address,
        is_thread_local: bool,
        size: usize,
        access: impl Access,
    ) -> Encoded {
        let pointer = decoded.spare;
        self.hot.store(slot!(self.marks, saved_pointer), pointer)?;
        match address {
            Address::Fixed(address) => emit!(self.hot, Mov_r64_imm64, pointer, address),
            Address::Computed(operand) => emit!(self.hot, Lea_r64_m, pointer, operand),
        }
        self.hot.store(slot!(self.marks, saved_rax), RAX)?;
        if decoded.flags_live {
            emit!(self.hot, Lahf);
            emit!(self.hot, Seto_rm8, AL);
            self.hot.store(slot!(self.marks, saved_flags), RAX)?;
        }
        if is_thread_local {
            emit!(self.hot, Add_r64_rm64, pointer, slot!(self.marks, fs_base));
        }
        self.look_up_page(pointer, size, is_masked(&decoded.instruction))?;
        if decoded.flags_live {
            self.hot.load(RAX, slot!(self.marks, saved_flags))?;
            // Overflows just if `seto` gave 1.
            emit!(self.hot, Add_AL_imm8, AL, 0x7f);
            emit!(self.hot, Sahf);
        }
        self.hot.load(RAX, slot!(self.marks, saved_rax))?;
        access(&mut self.hot)?;
        self.hot.load(pointer, slot!(self.marks, saved_pointer))
    }

    /// Turns the guest's address in `pointer` into that of its copy. Overwrites `rax` and flags.
    fn look_up_page(&mut self, pointer: Register, size: usize, is_masked: bool) -> Encoded {
        const ENTRY_SIZE: usize = size_of::<PageEntry>();
        let table = field!(self.marks, pages);
        let in_entry = |field: usize| offset(RAX, i64::from(table) + field as i64);
        let (page, copy) = (offset_of!(PageEntry, page), offset_of!(PageEntry, copy));

        emit!(self.hot, Mov_r64_rm64, RAX, pointer);
        emit!(self.hot, Shr_rm32_imm8, EAX, (PAGE_SIZE / ENTRY_SIZE).ilog2());
        emit!(self.hot, And_EAX_imm32, EAX, ((PAGE_TABLE_LENGTH - 1) * ENTRY_SIZE) as u32);
        emit!(self.hot, Sub_r64_rm64, pointer, in_entry(page));
        emit!(self.hot, Cmp_rm64_imm32, pointer, (PAGE_SIZE - size) as i32);
        self.hot.branch(Code::Ja_rel32_64, self.cold.here())?;
        emit!(self.hot, Add_r64_rm64, pointer, in_entry(copy));

        emit!(self.cold, Add_r64_rm64, pointer, in_entry(page));
        self.cold.store(slot!(self.marks, missing_address), pointer)?;
        self.exit(Exit::PageMissing { pointer, size, is_masked, resume: self.hot.here() })
    }
}

/// Writes the instructions that use a copy of the guest's memory.
trait Access: FnOnce(&mut Assembler) -> Encoded {}
impl<F: FnOnce(&mut Assembler) -> Encoded> Access for F {}

enum Address {
    Fixed(u64),
    Computed(MemoryOperand),
}

impl Address {
    fn of(instruction: &Instruction) -> Self {
        let (base, index) = (instruction.memory_base(), instruction.memory_index());
        let displacement = instruction.memory_displacement64();
        if base.is_ip() || (base, index) == (Register::None, Register::None) {
            return Self::Fixed(displacement);
        }
        Self::Computed(MemoryOperand::with_base_index_scale_displ_size(
            base,
            index,
            instruction.memory_index_scale(),
            displacement as i64,
            instruction.memory_displ_size(),
        ))
    }
}

/// The instruction with its memory operand replaced by the spare register.
fn redirected(decoded: &Decoded) -> Instruction {
    let mut instruction = decoded.instruction;
    instruction.set_segment_prefix(Register::None);
    instruction.set_memory_base(decoded.spare);
    instruction.set_memory_index(Register::None);
    instruction.set_memory_index_scale(1);
    instruction.set_memory_displacement64(0);
    instruction.set_memory_displ_size(0);
    // No other thread sees the copy, and a lock across cache lines would stall the machine.
    instruction.set_has_lock_prefix(false);
    instruction
}

/// Copies eight bytes from where `pointer` points. Overwrites `pointer`.
fn copy(code: &mut Assembler, pointer: Register, to: MemoryOperand) -> Encoded {
    code.load(pointer, offset(pointer, 0))?;
    code.store(to, pointer)
}
