//! The translation of a block while it is being written.

use iced_x86::Register;

use crate::x86_64::replay::assembler::{Assembler, CodeAddress, Encoded, emit};
use crate::x86_64::replay::classify::Repeat;
use crate::x86_64::replay::gates::Landmarks;
use crate::x86_64::replay::gather::Gather;
use crate::x86_64::replay::state::slot;

/// Why translated code returns to the host.
#[derive(Clone, Copy)]
pub enum Exit {
    LogFull { resume: CodeAddress },
    Unlinked { target: u64, jump_end: CodeAddress, stub: CodeAddress },
    PageMissing { pointer: Register, size: usize, is_masked: bool, resume: CodeAddress },
    Gather { operation: Gather, resume: CodeAddress },
    Repeat { operation: Repeat, resume: CodeAddress },
}

pub struct Writer<'a> {
    pub hot: Assembler,
    pub cold: Assembler,
    pub marks: Landmarks,
    pub exits: &'a mut Vec<Exit>,
}

impl Writer<'_> {
    pub fn exit(&mut self, exit: Exit) -> Encoded {
        emit!(self.cold, Mov_rm32_imm32, slot!(self.marks, exit), self.exits.len() as u32);
        self.exits.push(exit);
        self.cold.jump(self.marks.leave)
    }
}
