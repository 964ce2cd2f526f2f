//! Finds the instructions of a block, and what each leaves free for its translation to use.

use iced_x86::Register::{self, RBP, RBX, RCX, RDI, RDX, RSI};
use iced_x86::{Decoder, DecoderOptions, Instruction, InstructionInfoFactory};

use super::classify::{Kind, classify, overwrites_flags};

const MAX_BLOCK_INSTRUCTIONS: usize = 48;
pub const MAX_BLOCK_BYTES: usize = 15 * MAX_BLOCK_INSTRUCTIONS;

pub struct Decoded {
    pub instruction: Instruction,
    pub kind: Kind,
    /// A register that the instruction does not use.
    pub spare: Register,
    /// Whether the flags from before the instruction may still be read.
    pub flags_live: bool,
}

/// Decodes up to the first branch, or to just before an instruction that cannot be replayed.
pub fn decode(start: u64, bytes: &[u8]) -> Vec<Decoded> {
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
