//! The checksums that tell whether a function still has the shape that was profiled.

use rustc_hash::FxHashMap;
use sprof_profile::Guid;

use crate::llvm::{Function, Module};

pub(super) const METADATA: &str = "llvm.pseudo_probe_desc";

/// Carries the verdict on a function into modules that import it without its descriptor.
const MISMATCH_ATTRIBUTE: &str = "profile-checksum-mismatch";

#[derive(Default)]
pub struct Descriptors(FxHashMap<Guid, u64>);

impl Descriptors {
    /// None if the module was compiled without probes.
    pub fn read(module: Module) -> Option<Self> {
        // Reversed, so that the first entry of a function wins.
        let pairs = module.integer_pairs(METADATA).into_iter().rev();
        module
            .has_named_metadata(METADATA)
            .then(|| Self(pairs.map(|(guid, sum)| (Guid(guid), sum)).collect()))
    }

    pub fn checksum(&self, function: Guid) -> Option<u64> {
        self.0.get(&function).copied()
    }

    /// Whether samples with this checksum fit the function, whose canonical name is given.
    pub fn accept(&self, function: Function, canonical_name: &[u8], checksum: u64) -> bool {
        match self.checksum(Guid::of(canonical_name)) {
            Some(own) if !function.is_available_externally() => own == checksum,
            _ => !function.has_attribute(MISMATCH_ATTRIBUTE),
        }
    }

    pub fn mark_mismatch(function: Function) {
        function.add_attribute(MISMATCH_ATTRIBUTE);
    }
}
