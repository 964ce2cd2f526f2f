//! The boundary that the host calls. No panic gets past it.

use std::any::Any;
use std::ffi::{OsString, c_char, c_void};
use std::marker::PhantomData;
use std::os::unix::ffi::OsStringExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::{process, ptr};

use llvm_sys::core::LLVMGetVersion;
use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

use super::ffi::{self, Bytes};
use super::{Analyses, Function, Module, Phase, Severity};
use crate::probes::{self, Verifier};
use crate::{loader, logging, settings};

/// What a pipeline asks of one run of the loader.
pub struct LoaderRequest<'a> {
    /// Empty when the pipeline names none, as is `remapping_file`.
    pub profile_file: &'a Path,
    pub remapping_file: &'a Path,
    pub phase: Phase,
    /// The pipeline is that of `-O0`.
    pub unoptimized: bool,
    files: *mut ffi::FileSystem,
    borrow: PhantomData<&'a ffi::FileSystem>,
}

impl LoaderRequest<'_> {
    /// The file that the host would open for `path`, which an overlay may redirect.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let name = Bytes::new(path.as_os_str().as_encoded_bytes());
        // SAFETY: the pass that made this request holds a reference to the file system.
        let (found, resolved) =
            ffi::collect(|out| unsafe { ffi::LLVMSprofResolvePath(self.files, name, out) });
        if found { OsString::from_vec(resolved).into() } else { path.to_owned() }
    }
}

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register_callbacks: unsafe extern "C" fn(*mut ffi::PassBuilder),
    before_code_generation: *const c_void,
}

#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    PluginInfo {
        api_version: 2,
        name: c"sprof".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register_callbacks: take_over,
        before_code_generation: ptr::null(),
    }
}

/// Options must exist before the host parses them, and `-load` calls no entry point.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    let mut major = 0;
    // SAFETY: LLVM accepts null for the parts that are not wanted.
    unsafe { LLVMGetVersion(&mut major, ptr::null_mut(), ptr::null_mut()) };
    let wanted = env!("SPROF_LLVM_MAJOR");
    if major.to_string() != wanted {
        refuse(&format!("this plugin is for LLVM {wanted}, but was loaded into LLVM {major}"));
    }
    logging::install();
    settings::register_options();
}

/// Carrying on would leave the work to LLVM's own pass without a word.
fn refuse(reason: &str) -> ! {
    eprintln!("error: sprof: {reason}");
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
    if !unsafe { ffi::LLVMSprofTakeOver(builder, &HOOKS) } {
        refuse("this host has no pass instrumentation, so its own passes cannot be replaced");
    }
}

unsafe extern "C" fn run_loader(
    module: LLVMModuleRef,
    analyses: *mut ffi::Analyses,
    request: &ffi::LoaderRequest,
) -> bool {
    // SAFETY: the shim lends both for the length of this call.
    let (module, analyses) = unsafe { (Module::borrow(module), Analyses::new(analyses, module)) };
    let request = LoaderRequest {
        profile_file: request.profile_file.path(),
        remapping_file: request.remapping_file.path(),
        phase: request.phase,
        unoptimized: request.unoptimized,
        files: request.files,
        borrow: PhantomData,
    };
    contain_panic(module, || loader::run(module, analyses, &request)).unwrap_or(true)
}

unsafe extern "C" fn run_probe_update(module: LLVMModuleRef, analyses: *mut ffi::Analyses) -> bool {
    // SAFETY: the shim lends both for the length of this call.
    let (module, analyses) = unsafe { (Module::borrow(module), Analyses::new(analyses, module)) };
    contain_panic(module, || probes::update_factors(module, analyses));
    true
}

extern "C" fn create_observer() -> *mut c_void {
    Verifier::if_requested()
        .map_or(ptr::null_mut(), |verifier| Box::into_raw(Box::new(verifier)).cast())
}

unsafe extern "C" fn observe_function(observer: *mut c_void, pass: Bytes, function: LLVMValueRef) {
    // SAFETY: the observer is the box of `create_observer`, which one pipeline uses on one
    // thread, and the shim lends the function for the length of this call.
    let (verifier, function) =
        unsafe { (&mut *observer.cast::<Verifier>(), Function::from_raw(function)) };
    if let Some(function) = function {
        contain_panic(function.module(), || verifier.check(pass.get(), function));
    }
}

unsafe extern "C" fn destroy_observer(observer: *mut c_void) {
    // SAFETY: the shim hands the box of `create_observer` back exactly once.
    drop(unsafe { Box::from_raw(observer.cast::<Verifier>()) });
}

/// Turns a panic into a compiler error, after which the host discards the module.
fn contain_panic<T>(module: Module, work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .map_err(|payload| {
            let message = format!(
                "internal error in sprof {}: {}\nnote: this is a bug in the plugin; please \
                 report it, with the command line, the source file and the profile",
                env!("CARGO_PKG_VERSION"),
                panic_text(&*payload)
            );
            module.diagnose(Severity::Error, module.identifier(), 0, message);
        })
        .ok()
}

fn panic_text(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("unknown cause")
}
