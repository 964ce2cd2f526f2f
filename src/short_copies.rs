//! Gives hot memory operations code of their own for the short lengths that they mostly have.
//!
//! This runs last. By then inlining has made many lengths constant, and the new branches cannot
//! keep a small function from being inlined.

use crate::llvm::{Analyses, Bodies, MemoryOperation, Module};

/// The counts have been rounded on their way here. In a program that is a single loop, all blocks
/// are just at the threshold of hotness, and would fall on either side of it by chance.
const LEEWAY: u64 = 2;

pub fn inline<'ir>(module: Module<'ir>, analyses: Analyses<'ir>, bodies: &Bodies<'ir>) {
    for function in module.functions().filter(|it| it.is_defined() && !it.is_optimized_for_size()) {
        let body = bodies.of(function);
        if body.calls().filter_map(MemoryOperation::of).all(|it| it.cases().is_empty()) {
            continue;
        }
        // Only some of the inlined copies of an operation are hot.
        let (counts, thresholds) = (analyses.block_counts(function), analyses.thresholds());
        let is_hot = |count: u64| thresholds.is_hot(count.saturating_mul(LEEWAY));
        let hot = body.blocks().zip(counts).filter(|&(_, count)| is_hot(count));
        let operations = hot.flat_map(|(block, _)| block.calls()).filter_map(MemoryOperation::of);
        for operation in Vec::from_iter(operations) {
            operation.cases().into_iter().for_each(|case| operation.add_shortcut(case));
            // A link with LTO may come to this code again.
            operation.set_cases(&[]);
        }
    }
}
