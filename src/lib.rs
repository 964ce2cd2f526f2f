//! Sample-based profile-guided optimization as an LLVM pass plugin.
//!
//! The host enters through [`plugin`].
//! [`loader`] takes the place of LLVM's `sample-profile` pass and [`probes`] that of
//! `pseudo-probe-update`. Both reach LLVM through [`llvm`] alone. `docs/architecture.md`
//! follows a profile from its bytes to the IR.

// `cargo test NAME` builds a test program even of this crate, which cannot link without a host.
#![cfg(not(test))]

mod llvm;
mod loader;
mod logging;
mod plugin;
mod probes;
mod settings;
