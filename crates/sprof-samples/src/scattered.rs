//! Samples of the module's functions that no caller in the module will hand on to them.
//!
//! They lie under the name of a piece or a twin, or in call-site samples within a function of
//! another module, which cannot inline the callee again, or within one that is gone.

use bstr::ByteSlice;
use sprof_matching::{Binding, FunctionId, Linkage, Match, NameChange, Survey};
use sprof_profile::{Attributes, Instance, Name, Profile, SamplesId};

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
    let shares =
        binding.matches().iter().flat_map(|it| it.shares.iter().map(move |share| (it, share.0)));
    for (sharer, name) in shares {
        if let Some((owner, samples)) =
            binding.function(sharer.profile_name).zip(profile.top_level(name))
        {
            found.push(Scattered { owner, samples, id: BodyId::top_level(name), within: None });
        }
    }
    for &inliner in binding.matches().inliners() {
        let Some(root) = profile.top_level(inliner) else { continue };
        let is_ours = defined(binding, survey, inliner).is_some() || is_piece(binding, inliner);
        let reach = if is_ours { Reach::Sure } else { Reach::None };
        let mut pending = vec![(root, BodyId::top_level(inliner), reach)];
        while let Some((parent, id, reach)) = pending.pop() {
            for &Instance { location, name, samples } in profile.store[parent].instances() {
                if profile.store[samples].attributes.contains(Attributes::DUPLICATED_INTO_BASE) {
                    continue;
                }
                let (id, within) = (id.child(location, name), Some(inliner));
                let owner = taker(binding, survey, name, reach);
                found.extend(owner.map(|owner| Scattered { owner, samples, id, within }));
                let reach = if owner.is_some() {
                    Reach::Sure
                } else {
                    reach.min(passage(binding, survey, name))
                };
                pending.push((samples, id, reach));
            }
        }
    }
    found
}

/// Whether the annotation of some function in this module will get to a body's samples.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    None,
    /// The way leads through a function that the module does not even declare. That was either
    /// inlined before this pass, or has been deleted.
    Likely,
    Sure,
}

fn passage<'a>(binding: &Binding<'a>, survey: &Survey<'a>, name: Name<'a>) -> Reach {
    match binding.function(name) {
        Some(id) if survey[id].is_defined() => Reach::Sure,
        Some(_) => Reach::None,
        None if binding.matches().for_profile_name(name).is_some() => Reach::Sure,
        None => Reach::Likely,
    }
}

/// The function that should take call-site samples, given how far their caller is within reach.
fn taker<'a>(
    binding: &Binding<'a>,
    survey: &Survey<'a>,
    name: Name<'a>,
    reach: Reach,
) -> Option<FunctionId> {
    let Some(id) = defined(binding, survey, name) else {
        return sharer(binding, name).filter(|_| is_piece(binding, name));
    };
    let is_taken = match survey[id].linkage {
        _ if is_called_late(survey[id].symbol) => true,
        Linkage::External => reach == Reach::None,
        // Each caller's module has its own copy of such a function. But where symbols have
        // changed, many a caller is gone.
        _ => {
            reach != Reach::Sure
                && binding.matches().for_profile_name(name).is_some_and(Match::has_new_symbol)
        }
    };
    is_taken.then_some(id)
}

fn defined<'a>(binding: &Binding<'a>, survey: &Survey<'a>, name: Name<'a>) -> Option<FunctionId> {
    binding.function(name).filter(|&id| survey[id].is_defined())
}

fn is_piece<'a>(binding: &Binding<'a>, name: Name<'a>) -> bool {
    binding.matches().sharing(name).is_some_and(|(_, reason)| reason == NameChange::Split)
}

/// What a coroutine does on suspending is called through an intrinsic until it has been split.
fn is_called_late(symbol: &[u8]) -> bool {
    symbol.contains_str(".__await_suspend_wrapper__")
}

fn sharer<'a>(binding: &Binding<'a>, name: Name<'a>) -> Option<FunctionId> {
    binding.function(binding.matches().sharing(name)?.0.profile_name)
}
