//! Samples of the module's functions that no caller in the module will hand on to them.
//!
//! They lie under the name of a piece or a twin, or in call-site samples within a function of
//! another module, which cannot inline the callee again.

use bstr::ByteSlice;
use sprof_matching::{Binding, FunctionId, Linkage, NameChange, Survey};
use sprof_profile::{Attributes, Name, Profile, SamplesId};

use crate::journal::BodyId;

/// One set of such samples.
pub struct Scattered<'a> {
    pub owner: FunctionId,
    pub samples: SamplesId,
    pub id: BodyId,
    /// The top-level record that they are inside of, if they are call-site samples.
    pub within: Option<Name<'a>>,
}

pub fn find<'a>(
    profile: &mut Profile<'a>,
    binding: &Binding<'a>,
    survey: &Survey<'a>,
) -> Vec<Scattered<'a>> {
    let mut found = Vec::new();
    for name in binding.matches().iter().flat_map(|it| &it.shares).map(|&(name, _)| name) {
        if let Some((owner, samples)) = sharer(binding, name).zip(profile.top_level(name)) {
            found.push(Scattered { owner, samples, id: BodyId::top_level(name), within: None });
        }
    }
    let defined = |name| binding.function(name).filter(|&id| survey[id].is_defined());
    for &inliner in binding.matches().inliners() {
        let Some(root) = profile.top_level(inliner) else { continue };
        let is_piece =
            |name| binding.matches().sharing(name).is_some_and(|it| it.1 == NameChange::Split);
        // The last part tells whether a function of this module will get these samples.
        let is_ours = defined(inliner).is_some() || is_piece(inliner);
        let mut pending = vec![(root, BodyId::top_level(inliner), is_ours)];
        while let Some((parent, id, is_ours)) = pending.pop() {
            for instance in profile.store[parent].instances() {
                let (name, samples) = (instance.name, instance.samples);
                let id = id.child(instance.location, name);
                // In another module's record, the name of a static function is that of another.
                let owner = match defined(name) {
                    Some(owner) if is_called_late(survey[owner].symbol) => Some(owner),
                    Some(owner) => {
                        (!is_ours && survey[owner].linkage == Linkage::External).then_some(owner)
                    }
                    None => sharer(binding, name).filter(|_| is_piece(name)),
                };
                if profile.store[samples].attributes.contains(Attributes::DUPLICATED_INTO_BASE) {
                    continue;
                }
                found.extend(owner.map(|owner| Scattered {
                    owner,
                    samples,
                    id,
                    within: Some(inliner),
                }));
                // A function that the module does not even declare was inlined before this pass.
                let is_elsewhere =
                    binding.function(name).is_some_and(|id| !survey[id].is_defined());
                pending.push((samples, id, owner.is_some() || (is_ours && !is_elsewhere)));
            }
        }
    }
    found
}

/// What a coroutine does on suspending is called through an intrinsic until it has been split.
fn is_called_late(symbol: &[u8]) -> bool {
    symbol.contains_str(".__await_suspend_wrapper__")
}

fn sharer<'a>(binding: &Binding<'a>, name: Name<'a>) -> Option<FunctionId> {
    binding.function(binding.matches().sharing(name)?.0.profile_name)
}
