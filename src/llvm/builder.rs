//! The host's pass builder, before it has built a pipeline.

use super::ffi;

#[derive(Clone, Copy)]
pub struct PassBuilder(pub(super) *mut ffi::PassBuilder);

impl PassBuilder {
    /// # Safety
    ///
    /// The builder must be live for as long as this is used.
    pub unsafe fn new(raw: *mut ffi::PassBuilder) -> Self {
        Self(raw)
    }

    pub fn is_taken_over(self) -> bool {
        // SAFETY: the builder is live.
        unsafe { ffi::LLVMSprofHasTakenOver(self.0) }
    }

    /// Returns false if the host offers no way to keep its own passes from running.
    pub fn take_over(self, hooks: &'static ffi::Hooks) -> bool {
        // SAFETY: the builder is live.
        unsafe { ffi::LLVMSprofTakeOver(self.0, hooks) }
    }

    pub fn uses_sample_profile(self) -> bool {
        // SAFETY: the builder is live.
        unsafe { ffi::LLVMSprofUsesSampleProfile(self.0) }
    }

    /// Returns false if the host has asked for neither a profile nor profiling.
    pub fn request_probes(self) -> bool {
        // SAFETY: the builder is live.
        unsafe { ffi::LLVMSprofRequestProbes(self.0) }
    }

    pub fn run_after_probes(self, hook: ffi::ModuleHook) {
        // SAFETY: the builder is live.
        unsafe { ffi::LLVMSprofRunAfterProbes(self.0, hook) };
    }

    /// The passes that simplify the code between the probes and the loader run after the loader.
    pub fn load_before_cleanup(self) {
        // SAFETY: the builder is live.
        unsafe { ffi::LLVMSprofLoadBeforeCleanup(self.0) };
    }

    /// Has loops unrolled before a ThinLTO link, as they are without a sample profile.
    pub fn unroll_before_link(self) {
        if self.uses_sample_profile() {
            // SAFETY: the builder is live, and uses a sample profile.
            unsafe { ffi::LLVMSprofUnrollBeforeLink(self.0) };
        }
    }

    /// Has a ThinLTO link import the callees of cold calls as it does without a profile.
    pub fn forget_cold_calls_before_link(self) {
        // SAFETY: the builder is live.
        unsafe { ffi::LLVMSprofForgetColdCallsBeforeLink(self.0) };
    }

    /// Runs the unroller once more, on the loops that it has peeled instead.
    pub fn unroll_peeled_loops(self) {
        // SAFETY: the builder is live.
        unsafe { ffi::LLVMSprofUnrollPeeledLoops(self.0) };
    }

    /// Has a trap put into each function that the optimizer has left without any code.
    pub fn fill_empty_functions(self) {
        // SAFETY: the builder is live.
        unsafe { ffi::LLVMSprofFillEmptyFunctions(self.0) };
    }

    /// Runs the hook on optimized IR that is about to become machine code.
    pub fn run_last(self, hook: ffi::ModuleHook) {
        // SAFETY: the builder is live.
        unsafe { ffi::LLVMSprofRunLast(self.0, hook) };
    }

    /// Has LLVM's inliner ask the hooks how to judge each call.
    pub fn install_advisor(self, hooks: &'static ffi::AdvisorHooks) {
        // SAFETY: the builder is live.
        unsafe { ffi::LLVMSprofInstallAdvisor(self.0, hooks) };
    }

    /// Runs LLVM's inliner once more, after the last time that it would run. The hook runs first.
    pub fn add_inlining_round(self, hook: Option<ffi::ModuleHook>) {
        // SAFETY: the builder is live.
        unsafe { ffi::LLVMSprofAddInliningRound(self.0, hook) };
    }
}
