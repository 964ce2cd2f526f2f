//! The defaults of the options that LLVM's own passes read. They hold for the rest of the process.

use sprof_profile::Traits;
use sprof_settings::{Improvements, Setting};

use crate::llvm::options::flag;

/// What the first use of a callee-saved register costs, where 16,384 is one spill for each call.
const SAVED_REGISTER_COST: u32 = 8192;
/// The most blocks of a chain that the layout tries to split. LLVM's 128 costs quadratic time.
const SHORT_CHAIN: u32 = 16;
/// How often the frequency of a block is refined in a loop with several headers. Many passes ask
/// for the frequencies anew, and with LLVM's 1,000 that can take a quarter of a whole build.
const FEW_REFINEMENTS: u32 = 64;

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
    if improvements[Setting::WarmUnsampledLoops] {
        optimize_everything_for_speed();
    }
    if improvements[Setting::QuickLayout] {
        flag("ext-tsp-chain-split-threshold").set_default(SHORT_CHAIN);
    }
    if improvements[Setting::QuickFrequencies] {
        flag("iterative-bfi-max-iterations-per-block").set_default(FEW_REFINEMENTS);
    }
    if improvements[Setting::SpareSavedRegisters] {
        // LLVM 23 overlooks this option's value unless the option was given.
        flag("regalloc-csr-first-time-cost").give_default(SAVED_REGISTER_COST);
    }
}

/// Stops the passes that do less for code with a low count than they do without a profile.
fn optimize_everything_for_speed() {
    flag("pgso").set_default(false);
    // A loop that took few turns in the training may take many on other data.
    flag("loop-vectorize-with-block-frequency").set_default(false);
    flag("flat-loop-tripcount-threshold").set_default(0u32);
    // A profile with many hot counts would turn off loop peeling and the short form of a division.
    flag("profile-summary-huge-working-set-size-threshold").set_default(u32::MAX);
}
