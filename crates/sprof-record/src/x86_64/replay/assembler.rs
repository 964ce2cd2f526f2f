//! Encodes instructions for a known address.

use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};

/// An address in the arena.
pub type CodeAddress = u32;
pub type Encoded<T = ()> = Result<T, IcedError>;

/// `emit!(assembler, Mov_r64_rm64, a, b)` appends an instruction, or returns from the function.
macro_rules! emit {
    ($assembler:expr, $code:ident) => {
        $assembler.push(&iced_x86::Instruction::with(iced_x86::Code::$code))?
    };
    ($assembler:expr, $code:ident, $a:expr) => {
        $assembler.push(&iced_x86::Instruction::with1(iced_x86::Code::$code, $a)?)?
    };
    ($assembler:expr, $code:ident, $a:expr, $b:expr) => {
        $assembler.push(&iced_x86::Instruction::with2(iced_x86::Code::$code, $a, $b)?)?
    };
}
pub(super) use emit;

/// The length of a jump with a 32-bit displacement.
pub const JUMP_LENGTH: u32 = 5;
/// The length of a jump with an 8-bit displacement.
pub const SHORT_JUMP_LENGTH: u32 = 2;

pub struct Assembler {
    encoder: Encoder,
    start: CodeAddress,
    here: CodeAddress,
}

impl Assembler {
    pub fn new(start: CodeAddress) -> Self {
        Self { encoder: Encoder::new(64), start, here: start }
    }

    pub fn here(&self) -> CodeAddress {
        self.here
    }

    pub fn push(&mut self, instruction: &Instruction) -> Encoded {
        self.here += self.encoder.encode(instruction, self.here.into())? as u32;
        Ok(())
    }

    pub fn branch(&mut self, code: Code, target: CodeAddress) -> Encoded {
        self.push(&Instruction::with_branch(code, target.into())?)
    }

    pub fn jump(&mut self, target: CodeAddress) -> Encoded {
        self.branch(Code::Jmp_rel32_64, target)
    }

    pub fn load(&mut self, register: Register, slot: MemoryOperand) -> Encoded {
        emit!(self, Mov_r64_rm64, register, slot);
        Ok(())
    }

    pub fn store(&mut self, slot: MemoryOperand, register: Register) -> Encoded {
        emit!(self, Mov_rm64_r64, slot, register);
        Ok(())
    }

    pub fn finish(mut self) -> (CodeAddress, Vec<u8>) {
        (self.start, self.encoder.take_buffer())
    }
}

pub fn absolute(address: u32) -> MemoryOperand {
    MemoryOperand::with_displ(address.into(), 8)
}

/// `[table + index * scale]`
pub fn indexed(table: u32, index: Register, scale: u32) -> MemoryOperand {
    MemoryOperand::with_index_scale_displ_size(index, scale, table.into(), 8)
}

pub fn offset(base: Register, displacement: i64) -> MemoryOperand {
    MemoryOperand::with_base_displ(base, displacement)
}
