//! The machine code of a binary.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Instruction};

use crate::binary::{Contents, Function, Segments};

const MAX_INSTRUCTION_LENGTH: u64 = 15;

pub struct MachineCode {
    pub contents: Contents,
    pub segments: Segments,
}

impl MachineCode {
    fn decode(&self, addresses: Range<u64>) -> impl Iterator<Item = Instruction> {
        let (start, bytes) =
            (addresses.start, self.segments.code(self.contents.bytes(), addresses));
        Decoder::with_ip(64, bytes, start, DecoderOptions::NONE).into_iter()
    }

    pub fn instructions(&self, function: &Function) -> impl Iterator<Item = Instruction> {
        function.ranges.iter().flat_map(|range| self.decode(range.clone()))
    }

    pub fn instruction_at(&self, address: u64) -> Option<Instruction> {
        self.decode(address..address.saturating_add(MAX_INSTRUCTION_LENGTH)).next()
    }
}
