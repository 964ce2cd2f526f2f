//! The defaults of the options that LLVM's own passes read. They hold for the rest of the process.

use sprof_profile::Traits;
use sprof_settings::{Improvements, Setting};

use super::mode;
use crate::llvm::options::flag;

/// What the first use of a callee-saved register costs, where 16,384 is one spill for each call.
const SAVED_REGISTER_COST: u32 = 8192;
/// The most blocks of a chain that the layout tries to split. LLVM's 128 costs quadratic time.
const SHORT_CHAIN: u32 = 16;
/// LLVM's default of `-inlinecold-threshold`.
const COLD_CALLEE_THRESHOLD: i32 = 45;

/// Those that the host reads while it builds its pipeline.
pub fn steer_pipeline() {
    // The loader reports a bad option, since it has a module to report it on.
    if mode::improvements().is_ok_and(|it| it[Setting::WarmUnsampledLoops]) {
        // A warm loop calls functions without samples. The count of the call is what matters.
        flag("inlinecold-threshold").set_default(flag::<i32>("inlinedefault-threshold").get());
    }
}

/// The threshold that a function with the attribute `cold` must keep, if ours has replaced it.
pub(super) fn threshold_of_cold_functions(improvements: Improvements) -> Option<i32> {
    let is_replaced = flag::<i32>("inlinecold-threshold").explicit().is_none();
    (improvements[Setting::WarmUnsampledLoops] && is_replaced).then_some(COLD_CALLEE_THRESHOLD)
}

/// Those that the passes after ours read. LLVM's loader sets the first three too.
pub fn steer_later_passes(traits: Traits, improvements: Improvements) {
    if traits.is_precise() {
        flag("sample-profile-use-profi").set_default(true);
        // This is slow, but the weights of loop headers are no substitute in a large interpreter.
        flag("use-iterative-bfi-inference").set_default(true);
    }
    if traits.is_precise() || improvements[Setting::ExtTspLayout] {
        flag("enable-ext-tsp-block-placement").set_default(true);
    }
    if improvements[Setting::QuickLayout] {
        flag("ext-tsp-chain-split-threshold").set_default(SHORT_CHAIN);
    }
    if improvements[Setting::SpareSavedRegisters] {
        flag("regalloc-csr-first-time-cost").set_default(SAVED_REGISTER_COST);
    }
}
