//! Reads and writes vector and mask registers in the image that `xsave` leaves.

use std::arch::x86_64::__cpuid_count;
use std::ops::Range;

use iced_x86::Register;
use once_cell::sync::Lazy;

use super::state::{VECTOR_STATE_SIZE, XSAVE_COMPONENTS};

// The numbers of the image's components.
const XMM: usize = 1;
const YMM_HIGH: usize = 2;
const MASKS: usize = 5;
const ZMM_HIGH: usize = 6;
const ZMM_16_TO_31: usize = 7;

/// Where each component lies in the image. One that the processor lacks is empty.
type Places = [Range<usize>; 8];

static PLACES: Lazy<Places> = Lazy::new(|| {
    const XSAVE_LEAF: u32 = 0xd;
    let has_avx512 = is_x86_feature_detected!("avx512f");
    std::array::from_fn(|component| match component {
        XMM => 160..416,
        MASKS.. if !has_avx512 => 0..0,
        _ => {
            // SAFETY: every processor with `xsave` has this leaf. Newer Rust needs no `unsafe`.
            #[allow(unsafe_code, unused_unsafe)]
            let place = unsafe { __cpuid_count(XSAVE_LEAF, component as u32) };
            place.ebx as usize..(place.ebx + place.eax) as usize
        }
    })
});

pub struct Vectors<'a> {
    image: &'a mut [u8; VECTOR_STATE_SIZE],
    places: &'a Places,
}

/// A part of a register: its component, its offset there, and which of the register's bytes it has.
type Piece = (usize, usize, Range<usize>);

impl<'a> Vectors<'a> {
    pub fn new(image: &'a mut [u8; VECTOR_STATE_SIZE]) -> Self {
        Self { image, places: &PLACES }
    }

    /// All registers are zero, and have the places that Intel's processors give them.
    #[cfg(test)]
    pub fn with_avx512(image: &'a mut [u8; VECTOR_STATE_SIZE]) -> Self {
        image[XSAVE_COMPONENTS] = 0;
        let places = &[0..0, 160..416, 576..832, 0..0, 0..0, 1088..1152, 1152..1664, 1664..2688];
        Self { image, places }
    }

    fn pieces(&self, register: Register) -> impl Iterator<Item = Piece> + use<'a> {
        let (number, places) = (register.number(), self.places);
        let pieces = match number {
            _ if register.is_k() => [Some((MASKS, 8 * number, 0..8)), None, None],
            16.. => [Some((ZMM_16_TO_31, 64 * (number - 16), 0..64)), None, None],
            _ => [
                (XMM, 16 * number, 0..16),
                (YMM_HIGH, 16 * number, 16..32),
                (ZMM_HIGH, 32 * number, 32..64),
            ]
            .map(Some),
        };
        pieces.into_iter().flatten().filter(move |piece| !places[piece.0].is_empty())
    }

    /// A component that is not in use is all zeros, whatever the image has in its place.
    fn is_in_use(&self, component: usize) -> bool {
        self.image[XSAVE_COMPONENTS] >> component & 1 == 1
    }

    /// The bytes of the widest register that has this one as a part.
    pub fn get(&self, register: Register) -> [u8; 64] {
        let mut value = [0; 64];
        for (component, offset, bytes) in self.pieces(register).filter(|it| self.is_in_use(it.0)) {
            let stored = &self.image[self.places[component].start + offset..][..bytes.len()];
            value[bytes].copy_from_slice(stored);
        }
        value
    }

    /// Fills the rest of that register with zeros.
    pub fn set(&mut self, register: Register, start: &[u8]) {
        let mut value = [0; 64];
        value[..start.len()].copy_from_slice(start);
        for (component, offset, bytes) in self.pieces(register) {
            let (place, bytes) = (self.places[component].clone(), &value[bytes]);
            if !self.is_in_use(component) {
                if bytes.iter().all(|&byte| byte == 0) {
                    continue;
                }
                self.image[place.clone()].fill(0);
                self.image[XSAVE_COMPONENTS] |= 1 << component;
            }
            self.image[place.start + offset..][..bytes.len()].copy_from_slice(bytes);
        }
    }
}
