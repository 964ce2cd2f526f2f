//! Two passes that correct the branch weights of code that has been optimized since the loader.

use std::cell::LazyCell;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use sprof_algorithms::cfg::BlockId;
use sprof_algorithms::loops::recount::{self, CountedCall};
use sprof_algorithms::loops::{Branch, hedge};

use crate::llvm::{Block, Bodies, Body, Function, Module};

/// Gives loops back the turns that were sampled, before the hot calls are inlined.
pub fn recount_loops<'ir>(module: Module<'ir>, bodies: &Bodies<'ir>) {
    for (body, entry_count) in with_counts(module, bodies) {
        let (blocks, forest) = (Blocks::of(body), body.loop_forest());
        if forest.loops.is_empty() {
            continue;
        }
        let stretches = recount::stretches(&forest, entry_count, &blocks.counted_calls());
        if stretches.change_nothing() {
            continue;
        }
        // An exit without weights limits a loop as well, by LLVM's guess at it.
        let mut probabilities = body.branch_probabilities().into_iter();
        for (id, block, successors) in blocks.iter() {
            let weights: Vec<_> = probabilities.by_ref().take(successors.len()).collect();
            let branch = Branch { block: id, successors: &successors, weights: &weights };
            if block.terminator().chooses_successor()
                && let Some(stretched) = forest.stretch(&stretches, branch)
            {
                block.terminator().set_weights(&stretched);
            }
        }
    }
}

/// Gives the code generator weights that also suit untrained work.
pub fn hedge_weights<'ir>(module: Module<'ir>, bodies: &Bodies<'ir>) {
    for (body, _) in with_counts(module, bodies) {
        let forest = body.loop_forest();
        let stretches = hedge::stretches(&forest);
        for (id, block, successors) in Blocks::of(body).iter() {
            let (terminator, weights) = (block.terminator(), block.terminator().weights());
            // The plain build has the hints of the source too, so they stay.
            if weights.len() != successors.len() || terminator.is_hinted() {
                continue;
            }
            let branch = Branch { block: id, successors: &successors, weights: &weights };
            let stretched = forest.stretch(&stretches, branch);
            let branch = Branch { weights: stretched.as_ref().unwrap_or(&weights), ..branch };
            let hedged = hedge::raise_rare_arms(&forest, branch);
            if hedged != weights {
                terminator.set_weights(&hedged);
            }
        }
    }
}

fn with_counts<'b, 'ir>(
    module: Module<'ir>,
    bodies: &'b Bodies<'ir>,
) -> impl Iterator<Item = (Body<'b, 'ir>, u64)> {
    let defined = module.functions().filter(|it| it.is_defined());
    defined.filter_map(|it| Some((bodies.of(it), it.entry_count()?)))
}

/// The blocks of a function, numbered in layout order.
struct Blocks<'b, 'ir> {
    body: Body<'b, 'ir>,
    ids: FxHashMap<Block<'b, 'ir>, BlockId>,
}

impl<'b, 'ir> Blocks<'b, 'ir> {
    fn of(body: Body<'b, 'ir>) -> Self {
        Self { body, ids: body.blocks().zip((0..u32::MAX).map(BlockId)).collect() }
    }

    /// Each block, with its successors.
    fn iter(&self) -> impl Iterator<Item = (BlockId, Block<'b, 'ir>, Vec<BlockId>)> {
        let id = |block| self.ids[&block];
        self.body.blocks().map(move |it| (id(it), it, it.successors().map(id).collect()))
    }

    /// Calls with the same callee and count are taken for copies of one.
    fn counted_calls(&self) -> Vec<CountedCall> {
        let frequencies = LazyCell::new(|| self.body.block_frequencies());
        let mut calls = IndexMap::<(Option<Function>, u64), Vec<_>, FxBuildHasher>::default();
        for call in self.body.calls() {
            if let Some(count @ 1..) = call.total_weight() {
                let block = self.ids[&call.block()];
                let copies = calls.entry((call.callee(), count)).or_default();
                copies.push((block, frequencies[block.index()]));
            }
        }
        calls.into_iter().map(|((_, count), copies)| CountedCall { count, copies }).collect()
    }
}
