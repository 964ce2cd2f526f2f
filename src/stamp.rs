//! `-sprof-stamp`: leaves a note in the module's object that says how it was built.

use std::iter;

use sprof_profile::Guid;
use sprof_stamp::{Mark, Outcome, Stamp};

use crate::llvm::{Function, Module};

const METADATA: &str = "sprof.stamp";

/// Must run after the loader, whose counts it looks for.
pub fn apply(module: Module, stamp: Stamp, is_optimized: bool) {
    // A module that passes through a second pipeline keeps the stamp of the first.
    if !module.is_elf() || module.has_named_metadata(METADATA) {
        return;
    }
    let outcome = match is_optimized {
        false => Outcome::Unoptimized,
        true if module.functions().any(Function::was_entered) => Outcome::Sampled,
        true => Outcome::Unsampled,
    };
    let mark = Mark { stamp, outcome, module: identity(module) };
    module.append_assembly(&mark.assembly());
    module.append_blobs(METADATA, iter::once(mark.metadata().into_bytes()));
}

/// It leaves out the source's folder, so that a program is the same wherever it is built.
fn identity(module: Module) -> u32 {
    let file = module.source_file().file_name().unwrap_or_default().as_encoded_bytes();
    let first = module.functions().find(|function| function.is_defined());
    Guid::of(&[file, first.map_or(&[], Function::name)].concat()).0 as u32
}
