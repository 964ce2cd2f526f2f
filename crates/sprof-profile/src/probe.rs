//! How pseudo probes and their distribution factors are encoded.

/// The share of a probe's count that belongs to one copy of it.
///
/// Quirk: all arithmetic is in single precision, so even a full factor rounds counts
/// above 2^24.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Factor(pub f32);

impl Factor {
    pub const FULL: Self = Self(1.0);

    /// What the factor operand of a block probe is a fraction of.
    const OPERAND_SCALE: f32 = u64::MAX as f32;

    pub fn ratio(part: u64, whole: u64) -> Self {
        Self(part as f32 / whole as f32)
    }

    pub fn from_operand(operand: u64) -> Self {
        Self(operand as f32 / Self::OPERAND_SCALE)
    }

    pub fn to_operand(self) -> u64 {
        if self.is_partial() { (self.0 * Self::OPERAND_SCALE) as u64 } else { u64::MAX }
    }

    /// False for the NaN that 0 out of 0 gives.
    pub fn is_partial(self) -> bool {
        self.0 < 1.0
    }

    pub fn scale(self, count: u64) -> u64 {
        (count as f32 * self.0) as u64
    }
}

/// The probe of a call, which lives in the discriminator of the call's debug location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallProbe(u32);

impl CallProbe {
    const TAG: u32 = 0b111;
    const ID_SHIFT: u32 = 3;
    const BASE_SHIFT: u32 = 16;
    const PERCENT_SHIFT: u32 = 19;
    const PERCENT_MASK: u32 = 0x7f << Self::PERCENT_SHIFT;
    /// The top three bits of the id hold an ordinary discriminator instead.
    const HAS_BASE: u32 = 1 << 28;
    const ATTRIBUTES: u32 = 0b111 << 29;

    pub fn from_discriminator(discriminator: u32) -> Option<Self> {
        (discriminator & Self::TAG == Self::TAG && discriminator != Self::TAG)
            .then_some(Self(discriminator))
    }

    /// Quirk: call sites are identified without a look at the tag, so an ordinary
    /// discriminator yields an id too.
    pub fn id_in(discriminator: u32) -> u32 {
        let mask = if discriminator & Self::HAS_BASE == 0 { 0xffff } else { 0x1fff };
        (discriminator >> Self::ID_SHIFT) & mask
    }

    pub fn id(self) -> u32 {
        Self::id_in(self.0)
    }

    pub fn factor(self) -> Factor {
        Factor::ratio(((self.0 & Self::PERCENT_MASK) >> Self::PERCENT_SHIFT).into(), 100)
    }

    /// The discriminator of this probe with another factor, cut to whole percent.
    pub fn discriminator_with(self, factor: Factor) -> u32 {
        let percent = if factor.is_partial() { factor.scale(100) as u32 } else { 100 };
        self.0 & !(Self::PERCENT_MASK | Self::ATTRIBUTES) | percent << Self::PERCENT_SHIFT
    }

    /// The discriminator that the call would have without its probe.
    pub fn base_discriminator(self) -> u32 {
        if self.0 & Self::HAS_BASE == 0 { 0 } else { (self.0 >> Self::BASE_SHIFT) & 0b111 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn block_factors_are_fractions_of_the_largest_operand() {
        assert_eq!(Factor::from_operand(u64::MAX), Factor::FULL);
        assert_eq!(Factor::ratio(1, 2).to_operand(), 1 << 63);
        assert_eq!(Factor::ratio(1, 3).to_operand(), 6_148_914_874_488_455_168);
        assert_eq!(Factor::ratio(0, 0).to_operand(), u64::MAX);
    }

    #[test]
    fn scaling_rounds_in_single_precision() {
        assert_eq!(Factor::FULL.scale(16_777_219), 16_777_220);
    }

    #[test]
    fn a_call_probe_keeps_its_identity_under_a_new_factor() {
        let discriminator = 0b111 | 5 << 3 | 2 << 16 | 100 << 19 | 2 << 26 | 1 << 28;
        let probe = CallProbe::from_discriminator(discriminator).unwrap();
        let halved = CallProbe::from_discriminator(probe.discriminator_with(Factor(0.5))).unwrap();
        assert_eq!(
            (halved.id(), halved.base_discriminator(), halved.factor()),
            (5, 2, Factor(0.5))
        );
        assert_eq!(halved.discriminator_with(Factor(3.0)), discriminator);
    }

    #[test]
    fn ordinary_discriminators_are_no_probes() {
        assert_eq!([0, 7, 14].map(CallProbe::from_discriminator), [None; 3]);
    }
}
