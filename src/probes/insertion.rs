//! Finishes the probes that LLVM has inserted at the plugin's request.

use super::Probe;
use crate::llvm::{Bodies, Module};

/// Makes each probe's location name the function that the probe belongs to.
///
/// rustc inlines small functions before LLVM sees them. LLVM takes every inlined frame of a
/// probe for a call that has a probe, and would file the counts under a callee that has none.
pub fn detach_from_inlined_frames<'ir>(module: Module<'ir>, bodies: &Bodies<'ir>) {
    let probes =
        module.functions().flat_map(|it| bodies.of(it).instructions().filter_map(Probe::of));
    for (call, location) in probes.filter_map(|it| Some((it.call, it.call.location()?))) {
        let position = location.position();
        if position.inlined_at.is_some() {
            call.set_location(location.outermost().with_discriminator(position.discriminator));
        }
    }
}
