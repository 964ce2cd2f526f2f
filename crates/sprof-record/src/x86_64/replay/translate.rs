//! Rewrites a block of the guest's code so that it can run in the arena.

mod access;
mod writer;

use std::mem::offset_of;

use iced_x86::Register::{AX, EAX, ECX, EDX, RAX, RBP, RCX, RSP};
use iced_x86::{Code, Instruction, MemoryOperand, OpKind};

use super::arena::Arena;
use super::assembler::{
    CodeAddress, Encoded, JUMP_LENGTH, SHORT_JUMP_LENGTH, emit, indexed, offset,
};
use super::classify::Kind;
use super::decode::{Decoded, decode};
use super::gates::general_registers;
use super::state::{SYSTEM_CALL, field, slot};
use super::trace::{Block, BlockId, Ending, Step};
pub use writer::Exit;
use writer::Writer;

#[derive(Clone, Copy)]
pub struct Translation {
    pub entry: CodeAddress,
    /// The entry for indirect branches, which first checks that this block is their target.
    pub checked_entry: CodeAddress,
    /// How many bytes of the guest's code it covers.
    pub source_length: u16,
}

#[derive(Default)]
pub struct Translator {
    pub blocks: Vec<Block>,
    pub exits: Vec<Exit>,
}

impl Translator {
    /// A block that cannot be translated becomes one that ends the replay.
    pub fn translate(&mut self, arena: &mut Arena, start: u64, bytes: &[u8]) -> Translation {
        let marks = arena.landmarks;
        let stuck = Translation {
            entry: marks.stuck,
            checked_entry: marks.unknown_target,
            source_length: 0,
        };
        let instructions = decode(start, bytes);
        let Some(last) = instructions.last() else { return stuck };

        let [hot, cold] = arena.assemblers();
        let mut writer = Writer { hot, cold, marks, exits: &mut self.exits };
        let id = BlockId(self.blocks.len() as u32);
        let Ok(translation) = writer.block(id, start, &instructions) else { return stuck };
        arena.commit([writer.hot, writer.cold]);
        self.blocks.push(Block {
            start,
            last: last.instruction.ip(),
            end: last.instruction.next_ip(),
            instructions: instructions.len() as u32,
            ending: match last.kind {
                Kind::Call => Ending::Call,
                Kind::Jump if last.instruction.is_jmp_near_indirect() => Ending::IndirectJump,
                Kind::Return => Ending::Return,
                Kind::SystemCall => Ending::SystemCall,
                _ => Ending::Other,
            },
        });
        Translation { source_length: (last.instruction.next_ip() - start) as u16, ..translation }
    }
}

impl Writer<'_> {
    fn block(&mut self, id: BlockId, start: u64, block: &[Decoded]) -> Encoded<Translation> {
        let translation = self.prologue(id, start)?;
        block.iter().try_for_each(|decoded| self.instruction(decoded))?;
        if let Some(last) = block.last()
            && !matches!(last.kind, Kind::Jump | Kind::Call | Kind::Return | Kind::SystemCall)
        {
            self.link(Code::Jmp_rel32_64, last.instruction.next_ip())?;
        }
        Ok(translation)
    }

    /// Logs the step. The guest's flags are live here, hence `lea` and `jrcxz`.
    fn prologue(&mut self, id: BlockId, start: u64) -> Encoded<Translation> {
        let checked_entry = self.hot.here();
        emit!(self.hot, Mov_r64_imm64, RCX, start.wrapping_neg());
        emit!(self.hot, Lea_r64_m, RCX, MemoryOperand::with_base_index(RCX, RAX));
        let log_full = self.hot.here() + SHORT_JUMP_LENGTH + JUMP_LENGTH;
        self.hot.branch(Code::Jrcxz_rel8_64, log_full + JUMP_LENGTH)?;
        self.hot.jump(self.marks.unknown_target)?;
        self.hot.jump(self.cold.here())?;
        self.hot.load(RAX, slot!(self.marks, saved_rax))?;
        self.hot.load(RCX, slot!(self.marks, saved_rcx))?;

        let entry = self.hot.here();
        self.hot.store(slot!(self.marks, saved_rcx), RCX)?;
        self.hot.load(RCX, slot!(self.marks, log_room))?;
        self.hot.branch(Code::Jrcxz_rel8_64, log_full)?;
        self.cold.load(RCX, slot!(self.marks, saved_rcx))?;
        self.exit(Exit::LogFull { resume: entry })?;

        emit!(self.hot, Lea_r64_m, RCX, offset(RCX, -1));
        self.hot.store(slot!(self.marks, log_room), RCX)?;
        let log = field!(self.marks, log);
        // No operand can scale an index by the size of a step, so that takes two factors.
        const { assert!(size_of::<Step>() == 3 * 4) };
        let tripled = MemoryOperand::with_base_index_scale(RCX, RCX, 2);
        let in_step = |field: usize| indexed(log + field as u32, RCX, 4);
        emit!(self.hot, Lea_r64_m, RCX, tripled);
        emit!(self.hot, Mov_rm32_imm32, in_step(offset_of!(Step, block)), id.0);
        emit!(self.hot, Mov_rm32_r32, in_step(offset_of!(Step, third_argument)), EDX);
        self.hot.store(slot!(self.marks, saved_rax), RAX)?;
        self.hot.load(RCX, slot!(self.marks, saved_rcx))?;
        for register in general_registers().skip(1) {
            emit!(self.hot, Lea_r32_m, EAX, MemoryOperand::with_base_index_scale(register, RAX, 2));
        }
        self.hot.load(RCX, slot!(self.marks, log_room))?;
        emit!(self.hot, Lea_r64_m, RCX, tripled);
        emit!(self.hot, Mov_rm32_r32, in_step(offset_of!(Step, digest)), EAX);
        self.hot.load(RAX, slot!(self.marks, saved_rax))?;
        self.hot.load(RCX, slot!(self.marks, saved_rcx))?;
        Ok(Translation { entry, checked_entry, source_length: 0 })
    }

    fn instruction(&mut self, decoded: &Decoded) -> Encoded {
        let instruction = &decoded.instruction;
        let is_direct = instruction.op0_kind() == OpKind::NearBranch64;
        match decoded.kind {
            Kind::Hint => Ok(()),
            Kind::Plain => self.hot.push(instruction),
            Kind::Memory => self.memory_instruction(decoded),
            Kind::StoreAtRdi => self.store_at_rdi(decoded),
            Kind::OwnAddress => self.own_address(instruction),
            Kind::Push => self.push(decoded),
            Kind::Pop => self.pop(decoded, instruction.op0_register()),
            Kind::Leave => {
                emit!(self.hot, Mov_r64_rm64, RSP, RBP);
                self.pop(decoded, RBP)
            }
            Kind::Repeat(operation) => {
                self.hot.jump(self.cold.here())?;
                self.exit(Exit::Repeat { operation, resume: self.hot.here() })
            }
            Kind::Gather(operation) => {
                self.hot.jump(self.cold.here())?;
                self.exit(Exit::Gather { operation, resume: self.hot.here() })
            }
            Kind::ConditionalJump => {
                self.link(instruction.code().as_near_branch(), instruction.near_branch_target())
            }
            Kind::Jump | Kind::Call => {
                if !is_direct {
                    self.operand_to_value(decoded)?;
                }
                if decoded.kind == Kind::Call {
                    self.push_constant(decoded, instruction.next_ip())?;
                }
                match is_direct {
                    true => self.link(Code::Jmp_rel32_64, instruction.near_branch_target()),
                    false => self.jump_to_value(),
                }
            }
            Kind::Return => {
                self.pop_to_value(decoded)?;
                self.jump_to_value()
            }
            Kind::SystemCall => {
                emit!(self.hot, Mov_rm32_imm32, slot!(self.marks, exit), SYSTEM_CALL);
                self.hot.jump(self.marks.leave)
            }
        }
    }

    fn own_address(&mut self, instruction: &Instruction) -> Encoded {
        let (register, address) = (instruction.op0_register(), instruction.ip_rel_memory_address());
        if register.is_gpr64() {
            emit!(self.hot, Mov_r64_imm64, register, address);
        } else {
            emit!(self.hot, Mov_r32_imm32, register, address as u32);
        }
        Ok(())
    }

    /// Branches to the host, which translates the target and points the branch at it.
    fn link(&mut self, branch: Code, target: u64) -> Encoded {
        self.hot.branch(branch, self.cold.here())?;
        self.exit(Exit::Unlinked { target, jump_end: self.hot.here(), stub: self.cold.here() })
    }

    fn jump_to_value(&mut self) -> Encoded {
        self.hot.store(slot!(self.marks, saved_rax), RAX)?;
        self.hot.store(slot!(self.marks, saved_rcx), RCX)?;
        self.hot.load(RAX, slot!(self.marks, value))?;
        emit!(self.hot, Movzx_r32_rm16, ECX, AX);
        let target = indexed(field!(self.marks, targets), RCX, size_of::<CodeAddress>() as u32);
        emit!(self.hot, Mov_r32_rm32, ECX, target);
        emit!(self.hot, Jmp_rm64, RCX);
        Ok(())
    }
}
