//! The boundary that the host calls. No panic gets past it.

#![allow(unsafe_code)]

use std::any::Any;
use std::ffi::{c_char, c_void};
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::{process, ptr};

use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use sprof_hosts::Llvm;
use sprof_settings::Setting;

use crate::advisor::Advisor;
use crate::llvm::ffi::{self, Bytes};
use crate::llvm::host::{self, BUILT_FOR};
use crate::llvm::{
    Analyses, Bodies, Function, InlineRule, LoaderRequest, MachineCode, MachineHooks, Module,
    PassBuilder, PlainCosts, Severity,
};
use crate::probes::{self, Verifier};
use crate::settings::Pipeline;
use crate::{layout, loader, logging, profiling, reweigh, settings, short_copies, stamp};

const API_VERSION: u32 = if BUILT_FOR.0 >= 22 { 2 } else { 1 };

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register_callbacks: unsafe extern "C" fn(*mut ffi::PassBuilder),
    /// Only version 2 has this, and the host leaves no room for more than it expects.
    before_code_generation: [*const c_void; API_VERSION as usize - 1],
}

#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    PluginInfo {
        api_version: API_VERSION,
        name: c"sprof".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register_callbacks: take_over,
        before_code_generation: [ptr::null(); API_VERSION as usize - 1],
    }
}

/// Options must exist before the host parses them, and `-load` calls no entry point.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    let running = host::running();
    if running != Some(BUILT_FOR) {
        refuse(&wrong_host(running));
    }
    refuse_on_panic(|| {
        logging::install();
        settings::register_options();
    });
    static MACHINE: MachineHooks =
        MachineHooks { is_wanted: wants_machine_code, keeps_unpredictable, run: lay_out };
    MACHINE.install();
}

extern "C" fn wants_machine_code() -> bool {
    refuse_on_panic(|| settings::improvements().is_ok_and(|it| layout::Task::of(it).is_some()))
}

extern "C" fn keeps_unpredictable() -> bool {
    refuse_on_panic(|| settings::improvements().is_ok_and(|it| it[Setting::MarkUnpredictable]))
}

unsafe extern "C" fn lay_out(code: *mut ffi::MachineFunction, function: LLVMValueRef) {
    // SAFETY: the shim lends a function and its code for the length of this call.
    let code = unsafe { Function::from_raw(function).map(|it| MachineCode::new(code, it)) };
    if let Some(code) = code {
        contain_panic(Module::of(code.function), || layout::run(code));
    }
}

fn wrong_host(running: Option<Llvm>) -> String {
    let name = running.map_or("an older one".into(), |llvm| format!("LLVM {llvm}"));
    let remedy = match running.filter(|llvm| llvm.is_supported()) {
        Some(llvm) => format!(
            "load {} instead, as `sprofile flags --llvm {llvm}` does\nnote: {}",
            llvm.plugin_name(),
            llvm.how_to_get_plugin()
        ),
        None => format!("sprof runs in LLVM {}", Llvm::range()),
    };
    format!("this plugin is for LLVM {BUILT_FOR}, but was loaded into {name}\nnote: {remedy}")
}

/// Carrying on would leave the work to LLVM's own pass without a word.
fn refuse(reason: &str) -> ! {
    // `eprintln!` would panic if standard error is closed.
    let _ = writeln!(io::stderr(), "error: sprof: {reason}");
    process::exit(1)
}

unsafe extern "C" fn take_over(builder: *mut ffi::PassBuilder) {
    static HOOKS: ffi::Hooks = ffi::Hooks {
        run_loader,
        run_probe_update,
        create_observer,
        observe_function,
        destroy_observer,
    };
    // SAFETY: the host passes a live builder.
    let builder = unsafe { PassBuilder::new(builder) };
    if builder.is_taken_over() {
        return;
    }
    if !builder.take_over(&HOOKS) {
        refuse("this host has no pass instrumentation, so its own passes cannot be replaced");
    }
    adjust(builder, refuse_on_panic(|| Pipeline::resolve(builder.uses_sample_profile())));
    if settings::stamp().unwrap_or_else(|fault| refuse(&fault)).is_some() {
        builder.run_after_loader(after_loader);
    }
}

unsafe extern "C" fn after_loader(module: LLVMModuleRef, is_optimized: bool) {
    // SAFETY: the shim lends the module for the length of this call.
    let (module, bodies) = unsafe { (Module::borrow(module), Bodies::new()) };
    let Ok(Some(asked)) = settings::stamp() else { return };
    contain_panic(module, || {
        stamp::apply(module, asked, is_optimized);
        if asked.is_for_profiling() {
            profiling::keep_calls_apart(module, &bodies);
        }
    });
}

fn adjust(builder: PassBuilder, pipeline: Pipeline) {
    static ADVISOR: ffi::AdvisorHooks =
        ffi::AdvisorHooks { create: create_advisor, advise, destroy: destroy_advisor };
    if pipeline.insert_probes && !builder.request_probes() {
        refuse("probes need a build with a profile, or with debug information for profiling");
    }
    if pipeline.detach_probes {
        builder.run_after_probes(after_probes);
    }
    if pipeline.load_before_cleanup {
        builder.load_before_cleanup();
    }
    if pipeline.unroll_before_link {
        builder.unroll_before_link();
    }
    if pipeline.unroll_peeled_loops {
        builder.unroll_peeled_loops();
    }
    if pipeline.inline_short_copies {
        builder.run_last(inline_short_copies);
    }
    if pipeline.hedge_weights {
        builder.run_last(hedge_weights);
    }
    if pipeline.fill_empty_functions {
        builder.fill_empty_functions();
    }
    if pipeline.advise_inliner {
        builder.install_advisor(&ADVISOR);
    }
    if pipeline.inline_twice {
        builder.forget_cold_calls_before_link();
        builder.add_inlining_round(pipeline.recount_loops.then_some(recount_loops));
    }
}

unsafe extern "C" fn after_probes(module: LLVMModuleRef, analyses: *mut ffi::Analyses) {
    // SAFETY: the shim lends both for the length of this call.
    let (module, _, bodies) = unsafe { borrow(module, analyses) };
    contain_panic(module, || probes::detach_from_inlined_frames(module, &bodies));
}

unsafe extern "C" fn inline_short_copies(module: LLVMModuleRef, analyses: *mut ffi::Analyses) {
    // SAFETY: the shim lends both for the length of this call.
    let (module, analyses, bodies) = unsafe { borrow(module, analyses) };
    contain_panic(module, || short_copies::inline(module, analyses, &bodies));
}

unsafe extern "C" fn hedge_weights(module: LLVMModuleRef, analyses: *mut ffi::Analyses) {
    // SAFETY: the shim lends both for the length of this call.
    let (module, _, bodies) = unsafe { borrow(module, analyses) };
    contain_panic(module, || reweigh::hedge_weights(module, &bodies));
}

unsafe extern "C" fn recount_loops(module: LLVMModuleRef, analyses: *mut ffi::Analyses) {
    // SAFETY: the shim lends both for the length of this call.
    let (module, _, bodies) = unsafe { borrow(module, analyses) };
    contain_panic(module, || reweigh::recount_loops(module, &bodies));
}

/// # Safety
///
/// The shim must lend the module and its analyses for `'ir`, which it does for one call of a hook.
unsafe fn borrow<'ir>(
    module: LLVMModuleRef,
    analyses: *mut ffi::Analyses,
) -> (Module<'ir>, Analyses<'ir>, Bodies<'ir>) {
    // SAFETY: passed on to the caller.
    unsafe { (Module::borrow(module), Analyses::new(analyses, module), Bodies::new()) }
}

unsafe extern "C" fn run_loader(
    module: LLVMModuleRef,
    analyses: *mut ffi::Analyses,
    request: &ffi::LoaderRequest,
) -> bool {
    // SAFETY: the shim lends all three for the length of this call.
    let ((module, analyses, bodies), request) =
        unsafe { (borrow(module, analyses), LoaderRequest::new(request)) };
    contain_panic(module, || loader::run(module, analyses, bodies, &request)).unwrap_or(true)
}

unsafe extern "C" fn run_probe_update(module: LLVMModuleRef, analyses: *mut ffi::Analyses) -> bool {
    // SAFETY: the shim lends both for the length of this call.
    let (module, analyses, bodies) = unsafe { borrow(module, analyses) };
    contain_panic(module, || probes::update_factors(module, analyses, &bodies));
    true
}

unsafe extern "C" fn create_advisor(module: LLVMModuleRef, is_second_round: bool) -> *mut c_void {
    // SAFETY: the shim lends the module for the length of this call.
    let (module, bodies) = unsafe { (Module::borrow(module), Bodies::new()) };
    let advisor = refuse_on_panic(|| {
        let improvements = settings::improvements().expect("the pipeline was adjusted by them");
        Advisor::new(module, &bodies, improvements, is_second_round)
    });
    Box::into_raw(Box::new(advisor)).cast()
}

unsafe extern "C" fn advise(
    advisor: *mut c_void,
    costs: *mut ffi::PlainCosts,
    call: LLVMValueRef,
) -> ffi::InlineRule {
    // SAFETY: the advisor is the box of `create_advisor`, and the shim lends the cost model and a
    // direct call for the length of this call.
    let (advisor, costs) = unsafe { (&*advisor.cast::<Advisor>(), PlainCosts::new(costs, call)) };
    let rule = contain_panic(Module::of(costs.call.function()), || advisor.advise(costs));
    rule.unwrap_or(InlineRule::Refuse(c"internal error")).into()
}

unsafe extern "C" fn destroy_advisor(advisor: *mut c_void) {
    // SAFETY: the shim hands the box of `create_advisor` back exactly once.
    drop(unsafe { Box::from_raw(advisor.cast::<Advisor>()) });
}

extern "C" fn create_observer() -> *mut c_void {
    refuse_on_panic(Verifier::if_requested)
        .map_or(ptr::null_mut(), |verifier| Box::into_raw(Box::new(verifier)).cast())
}

unsafe extern "C" fn observe_function(observer: *mut c_void, pass: Bytes, function: LLVMValueRef) {
    // SAFETY: the observer is the box of `create_observer`, which one pipeline uses on one
    // thread, and the shim lends the function for the length of this call.
    let (verifier, function, bodies) =
        unsafe { (&mut *observer.cast::<Verifier>(), Function::from_raw(function), Bodies::new()) };
    if let Some(function) = function {
        contain_panic(Module::of(function), || verifier.check(pass.get(), bodies.of(function)));
    }
}

unsafe extern "C" fn destroy_observer(observer: *mut c_void) {
    // SAFETY: the shim hands the box of `create_observer` back exactly once.
    drop(unsafe { Box::from_raw(observer.cast::<Verifier>()) });
}

/// Turns a panic into a compiler error, after which the host discards the module.
fn contain_panic<T>(module: Module, work: impl FnOnce() -> T) -> Option<T> {
    let report = |message| module.diagnose(Severity::Error, module.identifier(), 0, message);
    catch_panic(work).map_err(report).ok()
}

/// The same where there is no module yet, and so no way to raise a compiler error.
fn refuse_on_panic<T>(work: impl FnOnce() -> T) -> T {
    catch_panic(work).unwrap_or_else(|message| refuse(&message))
}

fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        format!(
            "internal error in sprof {}: {}\nnote: this is a bug in the plugin; please report it, \
             with the command line, the source file and the profile",
            env!("CARGO_PKG_VERSION"),
            panic_text(&*payload)
        )
    })
}

fn panic_text(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("unknown cause")
}
