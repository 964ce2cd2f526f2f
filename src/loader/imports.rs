//! Spares a ThinLTO link the imported functions that it would optimize and never inline.
//!
//! A module imports a small function such as an allocator's entry even for code that never ran. LLVM
//! then follows that function's hot calls, and so brings much of the hot code into every module.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;
use sprof_matching::Linkage;
use sprof_profile::Guid;

use super::inline::targets;
use crate::llvm::{Bodies, Function, Module};

/// The most instructions of a function that a build without a profile imports.
const PLAIN_IMPORT_LIMIT: u32 = 100;

/// Marks a function that has the linkage of an import in the link, though its module defines it.
const OWN_COPY: &str = "sprof-own-copy";

/// Call this before the link. The plain build has these bodies whatever their size.
pub fn mark_own_copies(module: Module) {
    let is_copy =
        |it: &Function| matches!(it.linkage(), Linkage::AvailableExternally | Linkage::Shared);
    module.functions().filter(is_copy).for_each(|it| it.add_attribute(OWN_COPY, ""));
}

pub fn trim<'ir>(module: Module<'ir>, bodies: &mut Bodies<'ir>) {
    let wanted = reached_by_sampled_calls(module, bodies);
    let others = module.functions().filter(|it| is_imported(*it) && !wanted.contains(it));
    others
        .filter(|it| !it.has_attribute(OWN_COPY) && !it.is_always_inline())
        .filter(|it| it.instruction_count() > PLAIN_IMPORT_LIMIT)
        .for_each(|it| bodies.delete(it));
}

fn is_imported(function: Function) -> bool {
    function.linkage() == Linkage::AvailableExternally
}

fn reached_by_sampled_calls<'ir>(
    module: Module<'ir>,
    bodies: &Bodies<'ir>,
) -> FxHashSet<Function<'ir>> {
    let functions = LazyCell::new(|| targets::by_guid(module));
    let own = module.functions().filter(|it| it.is_defined() && !is_imported(*it));
    let (mut callers, mut reached) = (Vec::from_iter(own), FxHashSet::default());
    while let Some(caller) = callers.pop() {
        for call in bodies.of(caller).calls().filter(|it| it.total_weight() > Some(0)) {
            let pairs = call.value_profile(u32::MAX).pairs;
            let pointees = pairs.iter().filter_map(|it| functions.get(&Guid(it.guid))).flatten();
            let callees = call.callee().into_iter().chain(pointees.copied());
            callers.extend(callees.filter(|&it| is_imported(it) && reached.insert(it)));
        }
    }
    reached
}
