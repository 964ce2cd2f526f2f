//! Notes on each memory operation the lengths that [`short_copies`](crate::short_copies) is to test
//! for, much later.

use std::collections::BTreeMap;

use sprof_algorithms::lengths;
use sprof_profile::{Lengths, ProbeName};

use super::lookup::Lookup;
use crate::llvm::{Block, MemoryOperation};
use crate::probes::Probe;

/// The operation has no probe of its own, so the profile names it by the one before it.
pub fn note<'a>(
    blocks: &[Block<'_, 'a>],
    lookup: &mut Lookup<'_, 'a>,
    recorded: &BTreeMap<ProbeName, Lengths>,
) {
    if recorded.is_empty() {
        return;
    }
    let mut latest = None;
    // The rest of a block that inlining has split follows the callee's last block.
    for call in blocks.iter().flat_map(|block| block.calls()) {
        latest = Probe::of(*call).or(latest);
        if let Some(operation) = MemoryOperation::of(call)
            && let Some(probe) = latest.and_then(|it| lookup.probe_name(it))
            && let Some(Lengths { calls, short }) = recorded.get(&probe)
        {
            operation.set_cases(&lengths::choose(*calls, short, operation.pieces));
        }
    }
}
