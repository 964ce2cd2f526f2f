//! What each possible count of a block or a jump costs.

use crate::circulation::{Cost, Segment};
use crate::inference::function::Jump;
use crate::inference::options::{Options, UNLIKELY_COST};

/// The largest count. It leaves room for the units that join islands.
const LIMIT: u64 = u64::MAX - (1 << 34);

/// One unit of the costs in [`Options`]. Missing the prior costs only 1 for each jump, which on any
/// cycle is far less than this, so the prior only breaks ties.
const UNIT: Cost = 1 << 40;

pub(super) const FREE: [Segment; 1] = [segment(LIMIT, 0)];

const fn segment(end: u64, unit_cost: Cost) -> Segment {
    Segment { end: if end < LIMIT { end } else { LIMIT }, unit_cost }
}

pub(super) fn of_jump(jump: &Jump, prior: u64) -> [Segment; 2] {
    let penalty = if jump.unlikely { UNIT * Cost::from(UNLIKELY_COST) } else { 0 };
    [segment(prior, penalty - 1), segment(LIMIT, penalty + 1)]
}

/// The count that a block should have, and the unit costs of missing it.
pub(super) struct Target {
    count: u64,
    above: Cost,
    below: Cost,
}

impl Target {
    pub fn new(is_entry: bool, sample: Option<u64>, options: &Options) -> Self {
        let (count, above, below) = options.block_costs(is_entry, sample);
        Self { count, above: UNIT * Cost::from(above), below: UNIT * Cost::from(below) }
    }

    /// Every unit of difference costs the same.
    pub fn linear_curve(&self) -> [Segment; 2] {
        [segment(self.count, -self.below), segment(LIMIT, self.above)]
    }

    /// A difference is cheap within the error of the sample, and dear beyond a factor of two.
    ///
    /// The error is that of counting random events, plus an eighth for the bias of sampling.
    /// `docs/gain.md` compares that with other shares.
    pub fn noisy_curve(&self) -> [Segment; 6] {
        let Self { count, above, below } = *self;
        let error = count.isqrt() + count / 8;
        // A block that was hit at all has run. Without flow, its branches would get no weights.
        let certain = count.min(1);
        let lowest_likely = count.saturating_sub(error).max(certain);
        [
            segment(lowest_likely.min(count / 2).max(certain), -2 * below),
            segment(lowest_likely, -below),
            segment(count, -below / 4),
            segment(count.saturating_add(error), above / 4),
            // A block that was never hit may well have run, so there is no factor to exceed.
            segment(if count == 0 { LIMIT } else { count.saturating_mul(2) }, above),
            segment(LIMIT, 2 * above),
        ]
    }
}
