//! The LLVM that the plugin was built for, the one that has loaded it, and their C++ library.

use std::ffi::{CStr, c_uint, c_void};
use std::{mem, ptr};

use sprof_hosts::Llvm;

use super::ffi::{self, Bytes};

const MAJOR: &str = env!("SPROF_LLVM_MAJOR");

pub const BUILT_FOR: Llvm = match u32::from_str_radix(MAJOR, 10) {
    Ok(major) => Llvm(major),
    Err(_) => panic!("build.rs gives a number"),
};

/// Tells `sprofile` what the file is for. It is exported so that the linker keeps it.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".sprof.llvm")]
static SPROF_LLVM_VERSION: [u8; MAJOR.len()] = *MAJOR.as_bytes().first_chunk().unwrap();

/// For each version, newest first, an analysis that it added to every pass builder.
const LANDMARKS: [(Llvm, &CStr); 5] = [
    (Llvm(23), c"_ZN4llvm16GISelCSEAnalysis3KeyE"),
    (Llvm(22), c"_ZN4llvm22RuntimeLibraryAnalysis3KeyE"),
    (Llvm(21), c"_ZN4llvm23EphemeralValuesAnalysis3KeyE"),
    (Llvm(20), c"_ZN4llvm23LastRunTrackingAnalysis3KeyE"),
    (Llvm(19), c"_ZN4llvm21LiveIntervalsAnalysis3KeyE"),
];
const _: () = assert!(LANDMARKS[0].0.0 == Llvm::NEWEST.0, "each version needs a landmark");

/// The version of the host. None for one that is too old to tell.
pub fn running() -> Option<Llvm> {
    // A statically linked host lacks the C API, and has no other way to state its version.
    let by_landmark = || LANDMARKS.iter().find(|(_, name)| exported(name).is_some());
    stated_version().or_else(|| by_landmark().map(|&(llvm, _)| llvm))
}

fn stated_version() -> Option<Llvm> {
    type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
    let (address, mut major) = (exported(c"LLVMGetVersion")?, 0);
    // SAFETY: that is the function's type, and it accepts null for the parts that are not wanted.
    unsafe {
        let get_version = mem::transmute::<*mut c_void, GetVersion>(address);
        get_version(&mut major, ptr::null_mut(), ptr::null_mut());
    }
    Some(Llvm(major))
}

fn exported(symbol: &CStr) -> Option<*mut c_void> {
    // SAFETY: the name ends in a NUL.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) }).filter(|it| !it.is_null())
}

/// Whether the C++ library is LLVM's libc++. The plugin loads only into a host with the same one.
pub fn uses_libcxx() -> bool {
    ffi::LLVMSprofUsesLibcxx()
}

/// The C++ library's `std::hash` of a string.
pub fn string_hash(text: &[u8]) -> u64 {
    ffi::LLVMSprofHashString(Bytes::new(text))
}
