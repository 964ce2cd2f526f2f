//! Decodes the discriminators that LLVM packs into DWARF.

/// How a binary uses its discriminators.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// A base discriminator, then a duplication factor, each of 1, 7 or 14 bits.
    Components,
    /// All bits tell blocks apart.
    FlowSensitive,
}

impl Encoding {
    /// The discriminator in a profile, and how many executions in the source one stands for.
    pub fn decode(self, raw: u32) -> (u32, u16) {
        if self == Self::FlowSensitive {
            return (raw, 1);
        }
        if raw & 7 == 7 && raw > 7 {
            return (of_call_probe(raw), 1);
        }
        let (base, rest) = component(raw);
        (base, (component(rest).0 as u16).max(1))
    }
}

/// The value of the lowest component, and the bits above it.
fn component(bits: u32) -> (u32, u32) {
    let low = bits >> 1 & 0x1f;
    match bits & 0x41 {
        0 => (low, bits >> 7),
        0x40 => (low | bits >> 2 & 0xfe0, bits >> 14),
        _ => (0, bits >> 1),
    }
}

/// A call's probe takes the place of its discriminator, which it keeps if there is room.
fn of_call_probe(raw: u32) -> u32 {
    if raw & 1 << 28 != 0 { raw >> 16 & 7 } else { raw >> 3 & 0xffff }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_may_be_absent_short_or_long() {
        let decode = |raw| Encoding::Components.decode(raw);
        assert_eq!([0, 6, 0b1_0001, 0x206].map(decode), [(0, 1), (3, 1), (0, 4), (3, 2)]);
        assert_eq!(decode(0x1c8 | 8 << 14), (100, 4));
        assert_eq!([7 | 9 << 3, 7 | 9 << 3 | 2 << 16 | 1 << 28].map(decode), [(9, 1), (2, 1)]);
        assert_eq!(Encoding::FlowSensitive.decode(0x206), (0x206, 1));
    }
}
