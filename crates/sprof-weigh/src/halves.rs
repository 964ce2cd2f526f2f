//! Splits the evidence into halves in several ways. How far the halves disagree tells the error.
//!
//! Samples are dealt out to eight groups in turn. The seven splits of those into four and four are
//! the rows of a Hadamard matrix, so their disagreements are uncorrelated.

pub const GROUPS: usize = 8;
pub const SPLITS: usize = GROUPS - 1;

/// A set of groups.
#[derive(Clone, Copy)]
pub struct Groups(u8);

impl Groups {
    pub const ALL: Self = Self(u8::MAX);

    pub fn contains(self, group: usize) -> bool {
        self.0 >> group & 1 == 1
    }

    pub fn sum(self, values: &[f64; GROUPS]) -> f64 {
        (0..GROUPS).filter(|&group| self.contains(group)).map(|group| values[group]).sum()
    }
}

/// One value for all the evidence, and one for each half of each split.
#[derive(Clone, Copy, Default)]
pub struct Replicated<T> {
    pub whole: T,
    pub halves: [[T; 2]; SPLITS],
}

impl<T> Replicated<T> {
    pub fn of(value: impl Fn(Groups) -> T) -> Self {
        let halves = std::array::from_fn(|split| {
            let is_first = |group: &usize| (group & (split + 1)).count_ones().is_multiple_of(2);
            let first = (0..GROUPS).filter(is_first).fold(0, |bits, group| bits | 1 << group);
            [Groups(first), Groups(!first)].map(&value)
        });
        Self { whole: value(Groups::ALL), halves }
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.whole].into_iter().chain(self.halves.as_flattened())
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        [&mut self.whole].into_iter().chain(self.halves.as_flattened_mut())
    }
}
