//! Functions that the linker or the compiler folded into a twin with the same machine code.
//!
//! A profiler may then credit all samples to the twin. That shows where the source calls the one,
//! and the profile has the other as the call's only target.

use sprof_profile::Name;

use super::pairing::{Pairing, SourceId};
use crate::NameChange;

/// The twin keeps its samples, since nothing shows that it did not run as well.
pub(super) fn share(pairing: &mut Pairing) {
    for caller in pairing.ids() {
        for (id, twin) in redirected_calls(pairing, caller) {
            let is_same_code =
                pairing.likeness(id, twin, false).is_some_and(|it| it.is_identical());
            if is_same_code && pairing.has_code_for(twin) {
                pairing.share(id, twin, NameChange::Folded);
            }
        }
    }
}

fn redirected_calls<'a>(
    pairing: &mut Pairing<'_, 'a>,
    caller: SourceId,
) -> Vec<(SourceId, Name<'a>)> {
    let name = pairing.profile_name(caller);
    let calls_unknown =
        pairing.callees(caller).any(|it| pairing[it].has_code() && !pairing.is_known(it));
    let Some(old) = calls_unknown.then(|| pairing.profiled_shape(name)).flatten() else {
        return Vec::new();
    };
    let new = pairing.present_shape(caller);
    let calls = old.shape.0.iter().filter_map(|slot| {
        let ([twin], [callee]) = (&slot.callees[..], &new.at(slot.location)?.callees[..]) else {
            return None;
        };
        let id = pairing.function_named(*callee).filter(|&id| pairing[id].has_code())?;
        // If the caller has a call of the twin too, its lines have more likely moved.
        let is_redirected = !pairing.is_known(id) && !new.callees().any(|it| it == *twin);
        is_redirected.then_some((id, *twin))
    });
    calls.collect()
}
