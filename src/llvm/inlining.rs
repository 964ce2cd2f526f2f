//! LLVM's cost model, and its checks on inlining and call promotion.

use std::ffi::{CStr, c_char};
use std::{fmt, ptr};

use llvm_sys::prelude::LLVMValueRef;

use super::{Analyses, Call, Function, Instruction, ffi};

#[derive(Clone, Copy, Debug)]
pub enum InlineCost {
    Always(&'static CStr),
    Never(&'static CStr),
    /// Inlining pays if the cost is below the threshold.
    Variable {
        cost: i32,
        threshold: i32,
    },
}

impl InlineCost {
    pub fn pays(self) -> bool {
        match self {
            Self::Always(_) => true,
            Self::Never(_) => false,
            Self::Variable { cost, threshold } => cost < threshold,
        }
    }
}

impl fmt::Display for InlineCost {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Always(reason) | Self::Never(reason) => out.write_str(&reason.to_string_lossy()),
            Self::Variable { cost, threshold } => {
                let relation = if self.pays() { "below" } else { "not below" };
                write!(out, "cost {cost}, {relation} the threshold {threshold}")
            }
        }
    }
}

/// How much of the callee the cost model looks at.
#[derive(Clone, Copy)]
pub enum CostAnalysis {
    /// It may stop once the cost exceeds LLVM's usual threshold.
    Quick,
    /// It sees all that the call can reach, and so finds whatever makes inlining illegal.
    Whole { allow_recursion: bool },
}

/// How LLVM's inliner is to judge a call.
#[derive(Clone, Copy)]
pub enum InlineRule {
    WithProfile,
    WithoutProfile,
    Refuse(&'static CStr),
}

impl From<InlineRule> for ffi::InlineRule {
    fn from(rule: InlineRule) -> Self {
        let (kind, reason) = match rule {
            InlineRule::WithProfile => (ffi::RuleKind::WithProfile, ptr::null()),
            InlineRule::WithoutProfile => (ffi::RuleKind::WithoutProfile, ptr::null()),
            InlineRule::Refuse(reason) => (ffi::RuleKind::Refuse, reason.as_ptr()),
        };
        Self { kind, reason }
    }
}

/// A call that LLVM's inliner asks about, with the cost model of a build that has no profile.
#[derive(Clone, Copy)]
pub struct PlainCosts<'ir> {
    raw: *mut ffi::PlainCosts,
    pub call: Call<'ir, 'ir>,
}

impl PlainCosts<'_> {
    /// # Safety
    ///
    /// Both must last for `'ir`, and `call` must be a direct call.
    pub unsafe fn new(raw: *mut ffi::PlainCosts, call: LLVMValueRef) -> Self {
        // SAFETY: passed on to the caller.
        Self { raw, call: Call(unsafe { Instruction::from_raw(call) }) }
    }

    pub fn pays_without_profile(self) -> bool {
        // SAFETY: both are live, and the call has a callee.
        unsafe { ffi::LLVMSprofPaysWithoutProfile(self.raw, self.call.raw()) }
    }
}

/// # Safety
///
/// `reason` must be null or a string literal, as all of the inliner's reasons are.
pub(super) unsafe fn static_reason(reason: *const c_char) -> Option<&'static CStr> {
    // SAFETY: passed on to the caller.
    (!reason.is_null()).then(|| unsafe { CStr::from_ptr(reason) })
}

impl<'ir> Analyses<'ir> {
    pub fn inline_cost(self, call: Call<'_, 'ir>, analysis: CostAnalysis) -> InlineCost {
        if call.callee().is_none() {
            return InlineCost::Never(c"indirect call");
        }
        let (whole, recursion) = match analysis {
            CostAnalysis::Quick => (false, false),
            CostAnalysis::Whole { allow_recursion } => (true, allow_recursion),
        };
        // SAFETY: managers and call are live, and the call has a callee.
        let raw = unsafe { ffi::LLVMSprofGetInlineCost(self.raw, call.raw(), whole, recursion) };
        // SAFETY: the reason comes from the inliner.
        let reason = unsafe { static_reason(raw.reason) }.unwrap_or_default();
        match raw.kind {
            ffi::CostKind::Always => InlineCost::Always(reason),
            ffi::CostKind::Never => InlineCost::Never(reason),
            ffi::CostKind::Variable => {
                InlineCost::Variable { cost: raw.cost, threshold: raw.threshold }
            }
        }
    }

    /// Whether code compiled for the callee's processor may run as part of the caller.
    pub fn targets_allow_inlining(self, caller: Function<'ir>, callee: Function<'ir>) -> bool {
        // SAFETY: managers and functions are live.
        unsafe { ffi::LLVMSprofAreTargetsCompatible(self.raw, caller.raw(), callee.raw()) }
    }
}

impl<'ir> Function<'ir> {
    /// Whether the attributes that do not concern the target, such as sanitizers, agree.
    pub fn attributes_allow_inlining(self, callee: Self) -> bool {
        // SAFETY: both functions are live.
        unsafe { ffi::LLVMSprofAreAttributesCompatible(self.raw(), callee.raw()) }
    }

    /// Whether the linker may put a function that does something else in this one's place.
    pub fn is_interposable(self) -> bool {
        // SAFETY: the function is live.
        unsafe { ffi::LLVMSprofIsInterposable(self.raw()) }
    }

    pub fn is_address_taken(self) -> bool {
        // SAFETY: the function is live.
        unsafe { ffi::LLVMSprofIsAddressTaken(self.raw()) }
    }

    /// The bytes that its variables take at once, or the largest number if their size is not fixed.
    pub fn frame_size(self) -> u64 {
        // SAFETY: the function is live.
        unsafe { ffi::LLVMSprofGetFrameSize(self.raw()) }
    }

    /// The first thing in the body that stands against inlining it anywhere.
    pub fn inlining_obstacle(self) -> Option<&'static CStr> {
        // SAFETY: the function is live, and the reason comes from the inliner.
        unsafe { static_reason(ffi::LLVMSprofFindInliningObstacle(self.raw())) }
    }
}

impl<'ir> Call<'_, 'ir> {
    /// Whether the caller tests a pointer for the callee, as it does before a promoted call.
    pub fn looks_promoted(self) -> bool {
        let caller = self.function().raw();
        // SAFETY: both functions are live.
        let is_compared =
            |callee: Function| unsafe { ffi::LLVMSprofIsAddressComparedIn(callee.raw(), caller) };
        self.callee().is_some_and(is_compared)
    }

    pub fn can_promote_to(self, callee: Function<'ir>) -> bool {
        // SAFETY: both are live, and the call is indirect.
        self.is_indirect() && unsafe { ffi::LLVMSprofIsLegalToPromote(self.raw(), callee.raw()) }
    }
}
