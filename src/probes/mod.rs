//! Pseudo probes: markers that tie samples to blocks and calls without using line numbers.

mod copies;
mod insertion;
mod probe;
mod update;
mod verify;

pub use insertion::detach_from_inlined_frames;
pub use probe::{DESCRIPTORS, Probe, remove};
pub use update::update_factors;
pub use verify::Verifier;

/// Carries the verdict on a function's checksum into modules that import it without its descriptor.
pub const MISMATCH_ATTRIBUTE: &str = "profile-checksum-mismatch";
