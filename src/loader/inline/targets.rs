//! Which functions an indirect call may be promoted to, by us or by LLVM's own promotion pass.

use sprof_matching::Linkage;

use crate::llvm::{Analyses, Function};
use crate::settings::Promotion;

/// LLVM's inliner spares a recursive caller a large frame, but it cannot see recursion that goes
/// through a pointer.
const MAX_FRAME_BYTES: u64 = 4096;

/// Why a direct call of `callee`, which may then be inlined, could break the program.
pub fn obstacle<'a>(
    analyses: Analyses<'a>,
    settings: Promotion,
    caller: Function<'a>,
    callee: Function<'a>,
) -> Option<&'static str> {
    // C allows an inline definition to differ from the external one, which the pointer leads to.
    let is_inline_only = || {
        let is_mangled = matches!(callee.name(), [b'_', b'Z' | b'R', ..]);
        callee.linkage() == Linkage::AvailableExternally && !settings.after_import && !is_mangled
    };
    if !callee.is_defined() {
        None
    } else if callee.is_always_inline() && !analyses.targets_allow_inlining(caller, callee) {
        // LLVM would inline it without a check, and the back end would die.
        Some("the target needs other processor features")
    } else if !settings.safe_promotion {
        None
    } else if (callee.is_always_inline() && callee.is_interposable()) || is_inline_only() {
        Some("the pointer may lead to another definition of the target")
    } else if callee.never_returns() {
        // It may have no code at all, and then has the address of the function after it.
        Some("the target does not return")
    } else {
        (callee.frame_size() > MAX_FRAME_BYTES).then_some("the target has a large stack frame")
    }
}

/// A promoted call knows its target by address, so the linker must not fold another into it.
pub fn prepare(settings: Promotion, callee: Function) {
    if settings.safe_promotion {
        callee.make_address_significant();
    }
}
