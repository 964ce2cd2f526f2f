//! Decides which of the guest's instructions may run in this process, and how.

use iced_x86::{
    Code, CpuidFeature, FlowControl, Instruction, InstructionInfo, Mnemonic, OpKind, Register,
};

use super::gather::Gather;

/// `rep movs` or `rep stos`
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Repeat {
    pub copies: bool,
    pub element_size: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Changes nothing that a replay keeps.
    Hint,
    /// Touches only registers.
    Plain,
    /// Like `Plain`, but for one memory operand of a fixed size.
    Memory,
    /// A masked store whose address is in `rdi`.
    StoreAtRdi,
    /// A gather or a scatter.
    Gather(Gather),
    /// A `lea` that is relative to the instruction pointer.
    OwnAddress,
    Push,
    Pop,
    Leave,
    Repeat(Repeat),
    Jump,
    ConditionalJump,
    Call,
    Return,
    /// Ends the replay.
    SystemCall,
}

impl Kind {
    pub fn ends_block(self) -> bool {
        matches!(
            self,
            Self::Jump | Self::ConditionalJump | Self::Call | Self::Return | Self::SystemCall
        )
    }
}

/// Returns nothing for an instruction that only the real thread can carry out.
pub fn classify(instruction: &Instruction, info: &InstructionInfo) -> Option<Kind> {
    use Code::*;
    if instruction.is_invalid() || instruction.segment_prefix() == Register::GS {
        return None;
    }
    Some(match instruction.code() {
        Jmp_rel8_64 | Jmp_rel32_64 | Jmp_rm64 => Kind::Jump,
        Call_rel32_64 | Call_rm64 => Kind::Call,
        Retnq => Kind::Return,
        Syscall => Kind::SystemCall,
        // The replay's time, random numbers and processor are as good as those of the real run.
        Rdtsc | Rdtscp | Rdrand_r32 | Rdrand_r64 | Rdseed_r32 | Rdseed_r64 | Rdpid_r64 | Xgetbv => {
            Kind::Plain
        }
        Push_r64 | Push_rm64 | Pushq_imm8 | Pushq_imm32 => Kind::Push,
        Pop_r64 if instruction.op0_register() != Register::RSP => Kind::Pop,
        Leaveq => Kind::Leave,
        Lea_r64_m | Lea_r32_m if instruction.is_ip_rel_memory_operand() => Kind::OwnAddress,
        _ if instruction.is_jcc_short_or_near() => Kind::ConditionalJump,
        _ if instruction.is_string_instruction() => Kind::Repeat(repeat(instruction)?),
        _ if is_hint(instruction.mnemonic()) => Kind::Hint,
        _ if !is_computation(instruction) => return None,
        _ if instruction.is_vsib() => Kind::Gather(Gather::of(instruction)?),
        _ if instruction.op0_kind() == OpKind::MemorySegRDI => {
            (instruction.segment_prefix() == Register::None).then_some(Kind::StoreAtRdi)?
        }
        _ if !has_memory_operand(instruction) || instruction.mnemonic() == Mnemonic::Lea => {
            let is_plain = info.used_memory().is_empty() && !instruction.is_ip_rel_memory_operand();
            is_plain.then_some(Kind::Plain)?
        }
        _ => has_bounded_operand(instruction, info).then_some(Kind::Memory)?,
    })
}

/// Whether the instruction sets all arithmetic flags, whatever its operands hold.
pub fn overwrites_flags(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    matches!(
        instruction.mnemonic(),
        Add | Sub | Cmp | Test | And | Or | Xor | Neg | Ucomisd | Ucomiss | Call | Ret
    )
}

/// Whether the instruction may touch only some of its memory operand.
pub fn is_masked(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    instruction.has_op_mask()
        || matches!(
            instruction.mnemonic(),
            Vmaskmovps | Vmaskmovpd | Vpmaskmovd | Vpmaskmovq | Maskmovq | Maskmovdqu | Vmaskmovdqu
        )
}

fn has_memory_operand(instruction: &Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
}

fn has_bounded_operand(instruction: &Instruction, info: &InstructionInfo) -> bool {
    use Mnemonic::*;
    // A bit number in a register may reach far beyond the operand.
    let is_bit_string = matches!(instruction.mnemonic(), Bt | Btc | Btr | Bts)
        && instruction.op1_kind() == OpKind::Register;
    info.used_memory().len() == 1
        && (1..=64).contains(&instruction.memory_size().size())
        && !is_bit_string
        && instruction.mnemonic() != Xlatb
}

fn repeat(instruction: &Instruction) -> Option<Repeat> {
    use Mnemonic::*;
    let copies = match instruction.mnemonic() {
        Movsb | Movsw | Movsd | Movsq => true,
        Stosb | Stosw | Stosd | Stosq => false,
        _ => return None,
    };
    let is_usual = instruction.has_rep_prefix()
        && instruction.op0_kind() == OpKind::MemoryESRDI
        && instruction.segment_prefix() != Register::FS;
    is_usual.then(|| Repeat { copies, element_size: instruction.memory_size().size() })
}

fn is_hint(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(
        mnemonic,
        Nop | Endbr64
            | Prefetch
            | Prefetchnta
            | Prefetcht0
            | Prefetcht1
            | Prefetcht2
            | Prefetchw
            | Clflush
            | Clflushopt
            | Clwb
            | Lfence
            | Mfence
            | Sfence
            // Without a shadow stack, this leaves the register at 0, and unwinders do no more.
            | Rdsspd
            | Rdsspq
    )
}

/// Whether the result follows from the operands, and nothing else changes.
fn is_computation(instruction: &Instruction) -> bool {
    let names_segment = (0..instruction.op_count())
        .any(|operand| instruction.op_register(operand).is_segment_register());
    instruction.flow_control() == FlowControl::Next
        && !instruction.is_privileged()
        && !instruction.is_stack_instruction()
        && !names_segment
        && !matches!(
            instruction.mnemonic(),
            Mnemonic::Std | Mnemonic::Lfs | Mnemonic::Lgs | Mnemonic::Lss
        )
        && instruction.cpuid_features().iter().copied().all(is_computing_extension)
}

/// `pause` is left out on purpose: it marks a wait for another thread, and a replay has none.
#[rustfmt::skip]
fn is_computing_extension(feature: CpuidFeature) -> bool {
    use CpuidFeature::*;
    matches!(
        feature,
        INTEL8086 | INTEL186 | INTEL386 | INTEL486 | X64 | CMOV | CX8 | CMPXCHG16B
            | ADX | BMI1 | BMI2 | LZCNT | MOVBE | POPCNT
            | FPU | FPU287 | FPU387 | MMX
            | SSE | SSE2 | SSE3 | SSSE3 | SSE4_1 | SSE4_2 | SSE4A
            | AES | GFNI | PCLMULQDQ | SHA | SHA512 | SM3 | SM4 | VAES | VPCLMULQDQ
            | AVX | AVX2 | AVX_IFMA | AVX_VNNI | F16C | FMA
            | AVX_NE_CONVERT | AVX_VNNI_INT8 | AVX_VNNI_INT16
            | AVX512F | AVX512BW | AVX512CD | AVX512DQ | AVX512VL
            | AVX512_BF16 | AVX512_BITALG | AVX512_FP16 | AVX512_IFMA
            | AVX512_VBMI | AVX512_VBMI2 | AVX512_VNNI | AVX512_VP2INTERSECT | AVX512_VPOPCNTDQ
    )
}
