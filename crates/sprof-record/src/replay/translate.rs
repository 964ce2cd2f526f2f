//! Rewrites a block of the guest's code so that it can run in the arena.

use std::mem::offset_of;

use iced_x86::Register::{self, AL, AX, EAX, ECX, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP};
use iced_x86::{
    Code, Decoder, DecoderOptions, Instruction, InstructionInfoFactory, MemoryOperand, OpKind,
};

use super::arena::{
    Arena, CodeAddress, Landmarks, PAGE_TABLE_LENGTH, PageEntry, Step, field, general_registers,
};
use super::assembler::{
    Assembler, Encoded, JUMP_LENGTH, SHORT_JUMP_LENGTH, absolute, emit, indexed, offset,
};
use super::classify::{Kind, classify, overwrites_flags};
use super::memory::PAGE_SIZE;
use super::{Block, BlockId, Ending};

const MAX_BLOCK_INSTRUCTIONS: usize = 48;
pub const MAX_BLOCK_BYTES: usize = 15 * MAX_BLOCK_INSTRUCTIONS;

#[derive(Clone, Copy)]
pub struct Translation {
    pub entry: CodeAddress,
    /// The entry for indirect branches, which first checks that this block is their target.
    pub checked_entry: CodeAddress,
}

/// Why translated code returns to the host.
#[derive(Clone, Copy)]
pub enum Exit {
    LogFull { resume: CodeAddress },
    Unlinked { target: u64, jump_end: CodeAddress },
    PageMissing { pointer: Register, size: usize, resume: CodeAddress },
    Repeat { operation: Repeat, resume: CodeAddress },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Repeat {
    pub copies: bool,
    pub element_size: usize,
}

#[derive(Default)]
pub struct Translator {
    pub blocks: Vec<Block>,
    pub exits: Vec<Exit>,
}

struct Decoded {
    instruction: Instruction,
    kind: Kind,
    /// A register that the instruction does not use.
    spare: Register,
    /// Whether the flags from before the instruction may still be read.
    flags_live: bool,
}

impl Translator {
    /// A block that cannot be translated becomes one that ends the replay.
    pub fn translate(&mut self, arena: &mut Arena, start: u64, bytes: &[u8]) -> Translation {
        let marks = arena.landmarks;
        let stuck = Translation { entry: marks.stuck, checked_entry: marks.unknown_target };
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
                Kind::Return => Ending::Return,
                _ => Ending::Other,
            },
        });
        translation
    }
}

/// Decodes up to the first branch, or to just before an instruction that cannot be replayed.
fn decode(start: u64, bytes: &[u8]) -> Vec<Decoded> {
    let mut factory = InstructionInfoFactory::new();
    let mut block = Vec::new();
    let decoder = Decoder::with_ip(64, bytes, start, DecoderOptions::NONE);
    for instruction in decoder.into_iter().take(MAX_BLOCK_INSTRUCTIONS) {
        let info = factory.info(&instruction);
        let is_unused = |spare: &Register| {
            info.used_registers().iter().all(|used| used.register().full_register() != *spare)
        };
        // These need no REX prefix, which would not go with an operand like `ah`.
        let spare = [RSI, RDI, RBX, RDX, RCX, RBP].into_iter().find(is_unused);
        let (Some(kind), Some(spare)) = (classify(&instruction, info), spare) else { break };
        block.push(Decoded { instruction, kind, spare, flags_live: true });
        if kind.ends_block() {
            break;
        }
    }
    let mut live = true;
    for Decoded { instruction, flags_live, .. } in block.iter_mut().rev() {
        live = instruction.rflags_read() != 0 || (live && !overwrites_flags(instruction));
        *flags_live = live;
    }
    block
}

struct Writer<'a> {
    hot: Assembler,
    cold: Assembler,
    marks: Landmarks,
    exits: &'a mut Vec<Exit>,
}

/// A field of the arena's state, as an operand.
macro_rules! slot {
    ($writer:expr, $name:ident) => {
        absolute(field!($writer.marks, $name))
    };
}

impl Writer<'_> {
    fn block(&mut self, id: BlockId, start: u64, block: &[Decoded]) -> Encoded<Translation> {
        let translation = self.prologue(id, start)?;
        block.iter().try_for_each(|decoded| self.instruction(decoded))?;
        if let Some(last) = block.last()
            && !matches!(last.kind, Kind::Jump | Kind::Call | Kind::Return)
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
        self.hot.load(RAX, slot!(self, saved_rax))?;
        self.hot.load(RCX, slot!(self, saved_rcx))?;

        let entry = self.hot.here();
        self.hot.store(slot!(self, saved_rcx), RCX)?;
        self.hot.load(RCX, slot!(self, log_room))?;
        self.hot.branch(Code::Jrcxz_rel8_64, log_full)?;
        self.cold.load(RCX, slot!(self, saved_rcx))?;
        self.exit(Exit::LogFull { resume: entry })?;

        emit!(self.hot, Lea_r64_m, RCX, offset(RCX, -1));
        self.hot.store(slot!(self, log_room), RCX)?;
        let log = field!(self.marks, log);
        let in_step = |field: usize| indexed(log + field as u32, RCX, size_of::<Step>() as u32);
        emit!(self.hot, Mov_rm32_imm32, in_step(offset_of!(Step, block)), id.0);
        self.hot.store(slot!(self, saved_rax), RAX)?;
        self.hot.load(RCX, slot!(self, saved_rcx))?;
        for register in general_registers().skip(1) {
            emit!(self.hot, Lea_r32_m, EAX, MemoryOperand::with_base_index_scale(register, RAX, 2));
        }
        self.hot.load(RCX, slot!(self, log_room))?;
        emit!(self.hot, Mov_rm32_r32, in_step(offset_of!(Step, digest)), EAX);
        self.hot.load(RAX, slot!(self, saved_rax))?;
        self.hot.load(RCX, slot!(self, saved_rcx))?;
        Ok(Translation { entry, checked_entry })
    }

    fn instruction(&mut self, decoded: &Decoded) -> Encoded {
        let instruction = &decoded.instruction;
        let is_direct = instruction.op0_kind() == OpKind::NearBranch64;
        match decoded.kind {
            Kind::Hint => Ok(()),
            Kind::Plain => self.hot.push(instruction),
            Kind::Memory => self.with_operand(decoded, |code| code.push(&redirected(decoded))),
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
                let value = slot!(self, value);
                self.pop_with(decoded, |code| copy(code, decoded.spare, value))?;
                self.jump_to_value()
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

    fn push(&mut self, decoded: &Decoded) -> Encoded {
        let instruction = &decoded.instruction;
        match instruction.op0_kind() {
            OpKind::Register => self.push_with(decoded, |code| {
                code.store(offset(decoded.spare, 0), instruction.op0_register())
            }),
            OpKind::Memory => {
                self.operand_to_value(decoded)?;
                let value = slot!(self, value);
                self.push_through_rax(decoded, |code| code.load(RAX, value))
            }
            _ => self.push_constant(decoded, instruction.immediate(0)),
        }
    }

    fn push_constant(&mut self, decoded: &Decoded, constant: u64) -> Encoded {
        self.push_through_rax(decoded, |code| {
            emit!(code, Mov_r64_imm64, RAX, constant);
            Ok(())
        })
    }

    fn push_through_rax(&mut self, decoded: &Decoded, load_rax: impl Access) -> Encoded {
        let saved_rax = slot!(self, saved_rax);
        self.push_with(decoded, |code| {
            load_rax(code)?;
            code.store(offset(decoded.spare, 0), RAX)?;
            code.load(RAX, saved_rax)
        })
    }

    fn pop(&mut self, decoded: &Decoded, register: Register) -> Encoded {
        self.pop_with(decoded, |code| code.load(register, offset(decoded.spare, 0)))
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

    fn operand_to_value(&mut self, decoded: &Decoded) -> Encoded {
        let value = slot!(self, value);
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
        self.hot.store(slot!(self, saved_pointer), pointer)?;
        match address {
            Address::Fixed(address) => emit!(self.hot, Mov_r64_imm64, pointer, address),
            Address::Computed(operand) => emit!(self.hot, Lea_r64_m, pointer, operand),
        }
        self.hot.store(slot!(self, saved_rax), RAX)?;
        if decoded.flags_live {
            emit!(self.hot, Lahf);
            emit!(self.hot, Seto_rm8, AL);
            self.hot.store(slot!(self, saved_flags), RAX)?;
        }
        if is_thread_local {
            emit!(self.hot, Add_r64_rm64, pointer, slot!(self, fs_base));
        }
        self.look_up_page(pointer, size)?;
        if decoded.flags_live {
            self.hot.load(RAX, slot!(self, saved_flags))?;
            // Overflows just if `seto` gave 1.
            emit!(self.hot, Add_AL_imm8, AL, 0x7f);
            emit!(self.hot, Sahf);
        }
        self.hot.load(RAX, slot!(self, saved_rax))?;
        access(&mut self.hot)?;
        self.hot.load(pointer, slot!(self, saved_pointer))
    }

    /// Turns the guest's address in `pointer` into that of its copy. Overwrites `rax` and flags.
    fn look_up_page(&mut self, pointer: Register, size: usize) -> Encoded {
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
        self.cold.store(slot!(self, missing_address), pointer)?;
        self.exit(Exit::PageMissing { pointer, size, resume: self.hot.here() })
    }

    /// Branches to the host, which translates the target and points the branch at it.
    fn link(&mut self, branch: Code, target: u64) -> Encoded {
        self.hot.branch(branch, self.cold.here())?;
        self.exit(Exit::Unlinked { target, jump_end: self.hot.here() })
    }

    fn jump_to_value(&mut self) -> Encoded {
        self.hot.store(slot!(self, saved_rax), RAX)?;
        self.hot.store(slot!(self, saved_rcx), RCX)?;
        self.hot.load(RAX, slot!(self, value))?;
        emit!(self.hot, Movzx_r32_rm16, ECX, AX);
        let target = indexed(field!(self.marks, targets), RCX, size_of::<CodeAddress>() as u32);
        emit!(self.hot, Mov_r32_rm32, ECX, target);
        emit!(self.hot, Jmp_rm64, RCX);
        Ok(())
    }

    fn exit(&mut self, exit: Exit) -> Encoded {
        emit!(self.cold, Mov_rm32_imm32, slot!(self, exit), self.exits.len() as u32);
        self.exits.push(exit);
        self.cold.jump(self.marks.leave)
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
