//! The settings and costs of flow inference.

/// The stages to run, and what it costs to move a block's count from its sample by one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// Spread flow over equally cheap paths.
    pub even_flow_distribution: bool,
    /// Even out the flow through unsampled regions.
    pub rebalance_unknown: bool,
    /// Connect isolated flow to the entry.
    pub join_islands: bool,
    pub cost_block_inc: u32,
    pub cost_block_dec: u32,
    pub cost_entry_inc: u32,
    pub cost_entry_dec: u32,
    /// For raising a block that was sampled as 0.
    pub cost_zero_inc: u32,
    /// For raising a block that was not sampled.
    pub cost_unknown_inc: u32,
}

impl Default for Options {
    /// LLVM's defaults.
    fn default() -> Self {
        Self {
            even_flow_distribution: true,
            rebalance_unknown: true,
            join_islands: true,
            cost_block_inc: 10,
            cost_block_dec: 20,
            cost_entry_inc: 40,
            cost_entry_dec: 10,
            cost_zero_inc: 11,
            cost_unknown_inc: 0,
        }
    }
}

impl Options {
    /// The count that a block should have, and the unit costs of being above and below it.
    pub(super) fn block_costs(&self, is_entry: bool, sample: Option<u64>) -> (u64, u32, u32) {
        match sample {
            None => (0, self.cost_unknown_inc, 0),
            // A function with samples was entered at least once.
            Some(count) if is_entry => (count.max(1), self.cost_entry_inc, self.cost_entry_dec),
            Some(0) => (0, self.cost_zero_inc, 0),
            Some(count) => (count, self.cost_block_inc, self.cost_block_dec),
        }
    }
}

/// The cost, and the length, of a jump that is not expected to be taken.
pub(super) const UNLIKELY_COST: u32 = 1 << 30;
