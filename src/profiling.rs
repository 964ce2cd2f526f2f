//! Prepares the code of a build for profiling, so that the recorder can tell more about it.

use crate::llvm::{Bodies, Module};

/// LLVM merges like calls in the arms of a branch, and the merged call has neither one's probe or
/// line. The profile would then lack its targets, or the counts of the callee that it has inlined.
pub fn keep_calls_apart<'ir>(module: Module<'ir>, bodies: &Bodies<'ir>) {
    let defined = module.functions().filter(|function| function.is_defined());
    let calls = defined.flat_map(|function| bodies.of(function).calls());
    calls.filter(|call| !call.is_intrinsic()).for_each(|call| call.forbid_merging());
}
