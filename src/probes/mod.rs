//! Pseudo probes: markers that tie samples to blocks and calls without using line numbers.

mod copies;
mod probe;
mod update;
mod verify;

pub use probe::{Probe, remove_all};
pub use update::update_factors;
pub use verify::Verifier;

/// The named metadata that lists each function's GUID and the checksum of its control flow.
pub const DESCRIPTORS: &str = "llvm.pseudo_probe_desc";

/// Carries the verdict on a function's checksum into modules that import it without its descriptor.
pub const MISMATCH_ATTRIBUTE: &str = "profile-checksum-mismatch";
