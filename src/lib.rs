//! Sample-based profile-guided optimization as an LLVM pass plugin.
//!
//! The host enters through [`plugin`].
//! [`loader`] takes the place of LLVM's `sample-profile` pass and [`probes`] that of
//! `pseudo-probe-update`. [`advisor`] steers LLVM's inliner, which runs after the loader.
//! Later on, [`reweigh`] corrects the weights, [`short_copies`] spares calls of `memcpy`, and
//! [`layout`] orders the machine code. All reach LLVM through [`llvm`] alone.
//! `docs/architecture.md` follows a profile from its bytes to the IR.

// `cargo test NAME` builds a test program even of this crate, which cannot link without a host.
#![cfg(not(test))]

#[cfg(feature = "llvm19")]
extern crate llvm_sys_191 as llvm_sys;
#[cfg(feature = "llvm20")]
extern crate llvm_sys_201 as llvm_sys;
#[cfg(feature = "llvm21")]
extern crate llvm_sys_211 as llvm_sys;
#[cfg(feature = "llvm22")]
extern crate llvm_sys_221 as llvm_sys;
#[cfg(feature = "llvm23")]
extern crate llvm_sys_231 as llvm_sys;

mod advisor;
mod layout;
mod llvm;
mod loader;
mod logging;
mod plugin;
mod probes;
mod profiling;
mod recursion;
mod reweigh;
mod settings;
mod short_copies;
mod stamp;
