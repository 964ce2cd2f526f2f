//! The last pass on the IR: gives the code generator weights that also suit untrained work.

use rustc_hash::FxHashMap;
use sprof_algorithms::cfg::BlockId;

use crate::llvm::{Bodies, Body, Module};

pub fn run<'ir>(module: Module<'ir>, bodies: &Bodies<'ir>) {
    for function in module.functions().filter(|it| it.is_defined() && it.has_entry_count()) {
        hedge(bodies.of(function));
    }
}

fn hedge(body: Body) {
    let forest = body.loop_forest();
    let ids: FxHashMap<_, _> = body.blocks().zip((0..u32::MAX).map(BlockId)).collect();
    for block in body.blocks() {
        let (branch, successors) = (block.terminator(), block.successors());
        let successors: Vec<_> = successors.map(|it| ids[&it]).collect();
        // The plain build has the hints of the source too, so they stay.
        let weights = branch.weights();
        if weights.len() == successors.len()
            && !branch.is_hinted()
            && let Some(hedged) = forest.hedge(ids[&block], &successors, &weights)
        {
            branch.set_weights(&hedged);
        }
    }
}
