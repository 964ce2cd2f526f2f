//! Gives a context-sensitive profile its shape.

use sprof_profile::Attributes;
use sprof_writer::{Context, Draft, Samples};

use crate::source::body::ENTRY_PROBE;

/// The coldest contexts, which together have this share of the counts, lose their callers.
const COLD_SHARE: f64 = 1e-3;

/// Adds a function's samples, and those of each inlined callee under a context of its own.
pub fn add(draft: &mut Draft, context: Context, mut samples: Samples) {
    for ((call, name), mut inlinee) in std::mem::take(&mut samples.inlinees) {
        samples.total = samples.total.saturating_sub(inlinee.total);
        if inlinee.total == 0 {
            continue;
        }
        inlinee.head = inlinee.records.get(&ENTRY_PROBE).map_or(0, |record| record.count);
        inlinee.attributes = Attributes::WAS_INLINED;
        // The call has left no probe, so the callee's entry stands in for it.
        if inlinee.head > 0 {
            samples.total += inlinee.head;
            samples.record(call).count += inlinee.head;
            samples.record(call).add_target(name.clone(), inlinee.head);
        }
        let callers = [&context.callers[..], &[(context.function.clone(), call)]].concat();
        add(draft, Context { callers, function: name }, inlinee);
    }
    if samples.total > 0 {
        draft.add(context, samples);
    }
}

/// Most contexts are far too cold to be inlined, and would only make the profile large.
pub fn merge_cold(draft: &mut Draft) {
    let mut totals = Vec::from_iter(draft.functions.values().map(|samples| samples.total));
    totals.sort_unstable();
    let mut allowance = draft.total() as f64 * COLD_SHARE;
    let is_over = |&total: &u64| {
        allowance -= total as f64;
        allowance < 0.0
    };
    let least_kept = totals.into_iter().find(is_over).unwrap_or(0);
    for (mut context, mut samples) in std::mem::take(&mut draft.functions) {
        if samples.total < least_kept {
            context.callers.clear();
            samples.attributes = Attributes::default();
        }
        draft.add(context, samples);
    }
}
