//! The machine code of a binary. No other part of this crate knows the instruction set.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions};

use super::file::Contents;
use super::functions::Function;
use super::segments::Segments;

const MAX_INSTRUCTION_LENGTH: u64 = 15;

#[derive(Clone, Copy)]
pub struct Instruction {
    pub address: u64,
    pub size: u8,
    pub is_direct_call: bool,
    pub is_return: bool,
    /// Where a direct call or jump leads.
    pub target: Option<u64>,
}

impl Instruction {
    pub fn end(self) -> u64 {
        self.address.wrapping_add(self.size.into())
    }
}

pub struct MachineCode {
    pub contents: Contents,
    pub segments: Segments,
}

impl MachineCode {
    fn decode(&self, addresses: Range<u64>) -> impl Iterator<Item = Instruction> {
        let (start, bytes) =
            (addresses.start, self.segments.code(self.contents.bytes(), addresses));
        Decoder::with_ip(64, bytes, start, DecoderOptions::NONE).into_iter().map(|it| Instruction {
            address: it.ip(),
            size: it.len() as u8,
            is_direct_call: it.code() == iced_x86::Code::Call_rel32_64,
            is_return: it.mnemonic() == iced_x86::Mnemonic::Ret,
            target: Some(it.near_branch_target()).filter(|&target| target != 0),
        })
    }

    pub fn instructions(&self, function: &Function) -> impl Iterator<Item = Instruction> {
        function.ranges.iter().flat_map(|range| self.decode(range.clone()))
    }

    pub fn instruction_at(&self, address: u64) -> Option<Instruction> {
        self.decode(address..address.saturating_add(MAX_INSTRUCTION_LENGTH)).next()
    }
}
