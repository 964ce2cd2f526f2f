//! Carries out gathers and scatters, whose elements may each lie in another page.

use iced_x86::{Instruction, OpKind, Register};

use super::vectors::Vectors;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Gather {
    pub is_scatter: bool,
    data: Register,
    /// A vector register with AVX2, and a mask register with AVX-512.
    mask: Register,
    base: Register,
    index: Register,
    displacement: i32,
    scale: u8,
    index_size: u8,
    element_size: u8,
}

impl Gather {
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let is_scatter = instruction.op0_kind() == OpKind::Memory;
        let base = instruction.memory_base();
        let is_usual = (base.is_gpr64() || base == Register::None)
            && instruction.segment_prefix() == Register::None;
        is_usual.then_some(Self {
            is_scatter,
            data: instruction.op_register(is_scatter.into()),
            mask: if instruction.has_op_mask() {
                instruction.op_mask()
            } else {
                instruction.op2_register()
            },
            base,
            index: instruction.memory_index(),
            displacement: instruction.memory_displacement32() as i32,
            scale: instruction.memory_index_scale() as u8,
            index_size: if instruction.is_vsib64() { 8 } else { 4 },
            element_size: instruction.memory_size().size() as u8,
        })
    }

    /// `transfer` gets the address and the register's bytes of each element that the mask selects.
    pub fn run(
        self,
        general: [u64; 16],
        vectors: &mut Vectors,
        mut transfer: impl FnMut(u64, &mut [u8]) -> Option<()>,
    ) -> Option<()> {
        let [index_size, element_size] = [self.index_size, self.element_size].map(usize::from);
        let count = (self.index.size() / index_size).min(self.data.size() / element_size);
        let [mut data, indices, mask] =
            [self.data, self.index, self.mask].map(|it| vectors.get(it));
        let base = if self.base == Register::None { 0 } else { general[self.base.number()] };
        let is_selected = |lane: &usize| match self.mask.is_k() {
            true => mask[lane / 8] >> (lane % 8) & 1 == 1,
            false => mask[(lane + 1) * element_size - 1] & 0x80 != 0,
        };
        for lane in (0..count).filter(is_selected) {
            let index = signed(&indices[lane * index_size..][..index_size]);
            let offset =
                index.wrapping_mul(self.scale.into()).wrapping_add(self.displacement.into());
            transfer(
                base.wrapping_add_signed(offset),
                &mut data[lane * element_size..][..element_size],
            )?;
        }
        if !self.is_scatter {
            vectors.set(self.data, &data[..count * element_size]);
        }
        vectors.set(self.mask, &[]);
        Some(())
    }
}

/// The value of four or eight bytes.
fn signed(bytes: &[u8]) -> i64 {
    let mut word = [0; 8];
    word[8 - bytes.len()..].copy_from_slice(bytes);
    i64::from_le_bytes(word) >> (64 - 8 * bytes.len())
}

/// These need no processor that has AVX-512.
#[cfg(test)]
mod tests {
    use iced_x86::Register::{K3, ZMM2, ZMM17};
    use iced_x86::code_asm::*;

    use super::super::state::VECTOR_STATE_SIZE;
    use super::*;

    /// Returns the addresses that are accessed, and `zmm17` and `k3` afterwards.
    fn run(
        write: impl FnOnce(&mut CodeAssembler) -> Result<(), IcedError>,
    ) -> (Vec<(u64, u8)>, [u8; 64], [u8; 64]) {
        let (mut code, mut image) = (CodeAssembler::new(64).unwrap(), [0xee; VECTOR_STATE_SIZE]);
        write(&mut code).unwrap();
        let bytes = code.assemble(0).unwrap();
        let instruction = iced_x86::Decoder::new(64, &bytes, 0).decode();
        let mut vectors = Vectors::with_avx512(&mut image);
        vectors.set(ZMM2, &Vec::from_iter((-8..8).flat_map(i32::to_le_bytes)));
        vectors.set(ZMM17, &Vec::from_iter(0..64));
        vectors.set(K3, &[0b1000_0001, 0b1000_0000]);
        let mut accesses = Vec::new();
        Gather::of(&instruction).unwrap().run([0x1000; 16], &mut vectors, |address, element| {
            accesses.push((address, element[0]));
            element.fill(0xff);
            Some(())
        });
        (accesses, vectors.get(ZMM17), vectors.get(K3))
    }

    #[test]
    fn a_gather_merges_the_selected_elements_and_clears_its_mask() {
        let (accesses, data, mask) =
            run(|code| code.vpgatherdd(zmm17.k3(), ptr(rbx + zmm2 * 4 + 64)));
        assert_eq!(accesses, [(0x1020, 0), (0x103c, 28), (0x105c, 60)]);
        assert_eq!((data[3], data[4], data[63], mask), (0xff, 4, 0xff, [0; 64]));
    }

    #[test]
    fn a_scatter_has_as_many_elements_as_its_data_holds() {
        let (accesses, data, mask) = run(|code| code.vpscatterdq(ptr(rbx + ymm2 * 8).k3(), zmm17));
        assert_eq!(accesses, [(0x1000 - 64, 0), (0x1000 - 8, 56)]);
        assert_eq!((data[0], mask), (0, [0; 64]));
    }
}
