//! Weighs what speaks for and against a pair of symbols from one family.

use sprof_profile::Name;

use super::SourceMatcher;
use crate::NameChange;
use crate::repair::likeness::Likeness;
use crate::repair::pairing::SourceId;
use crate::repair::source_name::{Difference, Mangling, differ_in_linkage, may_be_numbered};
use crate::stem::Stem;

/// For a call of a function that has been paired under another name.
const PAIRED_CALL: u32 = 6;
/// For the name that the function has anyway.
const OWN_NAME: u32 = 3;
const FEW_LINES: u32 = 3;

/// What it takes, short of a paired caller, to pair two symbols of a family.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Nothing,
    /// A few lines that are all in place will do.
    UneditedCode,
    AgreeingCode,
    DistinctiveCode,
    /// Also proof that names have changed at all, since the other may just be another instance.
    AgreeingCodeAndDrift,
    Caller,
}

/// How a function's code compares with that of one name in the profile.
pub(super) struct Comparison {
    pub likeness: Likeness,
    /// The calls that agree only thanks to a pair found here.
    paired_calls: u32,
    /// Those among them that go to an instance of a generic function, or to a closure.
    specific_calls: u32,
    /// The calls that go to another member of the callee's family than the profile has there.
    pub conflicts: u32,
}

impl<'a> SourceMatcher<'_, '_, 'a> {
    /// Whether a pair that a caller suggests may be believed.
    pub(super) fn is_plausible(&mut self, id: SourceId, name: Name<'a>) -> bool {
        let (symbol, difference) = (self.pairing[id].symbol, self.differs(id, name));
        // An inline caller's record also has the instances that it called in other crates.
        let is_other_instance = self.change(id, name) == NameChange::CrateHash
            && !(self.has_drifted || self.families.has_rebuilt_crate(symbol))
            && !self.doubted.contains(&id)
            && self.pairing.function_named(name).is_none();
        !is_other_instance
            && self.compare(id, name).is_none_or(|it| match difference {
                // A caller that is still to be renumbered itself vouches for the old number.
                _ if it.conflicts > 0 && self.doubted.contains(&id) => false,
                Difference::Decoration => !it.likeness.is_contradicted(),
                _ => it.likeness.is_compatible(),
            })
    }

    /// Whether the code shows that the name was another function's.
    pub(super) fn is_refuted(&mut self, id: SourceId, name: Name<'a>) -> bool {
        self.compare(id, name)
            .is_some_and(|it| it.likeness.is_contradicted() && it.likeness.lost_a_call())
    }

    pub(super) fn points(&mut self, id: SourceId, name: Name<'a>) -> Option<u32> {
        let need = self.need(id, name);
        if need == Need::Caller || (need == Need::AgreeingCodeAndDrift && !self.has_drifted) {
            return None;
        }
        let Some(Comparison { likeness, paired_calls, specific_calls, conflicts }) =
            self.compare(id, name)
        else {
            return (need == Need::Nothing).then_some(0);
        };
        let is_own = name == self.pairing.own_name(id);
        let is_enough = match need {
            Need::Nothing => {
                !(likeness.is_contradicted() && self.change(id, name) == NameChange::Renamed)
            }
            Need::DistinctiveCode => likeness.fits() && likeness.is_distinctive(),
            _ if conflicts > 0 => false,
            Need::UneditedCode if likeness.is_identical() && likeness.points() >= FEW_LINES => true,
            Need::AgreeingCode if is_own || paired_calls > 0 => !likeness.is_contradicted(),
            Need::UneditedCode | Need::AgreeingCode => {
                likeness.is_compatible() && !likeness.is_slight()
            }
            // All instances of a generic function have the same lines, so only a call that goes to
            // another instance or to a closure can tell them apart.
            _ if self.pairing[id].is_generic => likeness.fits() && specific_calls > 0,
            _ => likeness.fits() && (paired_calls > 0 || likeness.is_distinctive()),
        };
        let points = likeness.points() + PAIRED_CALL * paired_calls + OWN_NAME * u32::from(is_own);
        is_enough.then_some(points)
    }

    fn need(&mut self, id: SourceId, name: Name<'a>) -> Need {
        let (function, difference) = (self.pairing[id].symbol, self.differs(id, name));
        if self.change(id, name) == NameChange::SourcePath {
            return Need::AgreeingCodeAndDrift;
        }
        let [new, old] =
            [function, name.text().unwrap_or_default()].map(|it| self.families.source_name(it));
        let has_other_version = self.has_drifted && new.has_other_version(&old);
        match (new.mangling, difference) {
            (_, Difference::Decoration | Difference::Numbering) if self.doubted.contains(&id) => {
                Need::AgreeingCode
            }
            (Mangling::RustLegacy, _) if self.pairing.function_named(name).is_some() => {
                Need::AgreeingCode
            }
            // Its symbol does not tell instances or closures apart, and only code says which it is.
            (Mangling::RustLegacy, _) if !self.pairing[id].has_code() => Need::Caller,
            (Mangling::RustLegacy, _)
                if self.pairing[id].is_generic || may_be_numbered(function) =>
            {
                Need::AgreeingCodeAndDrift
            }
            (Mangling::RustV0, Difference::Decoration)
                if !self.families.has_rebuilt_crate(function) =>
            {
                Need::Caller
            }
            _ if differ_in_linkage(function, name.text().unwrap_or_default()) => Need::Caller,
            (_, Difference::Decoration) => Need::Nothing,
            (_, Difference::Version) if self.has_drifted => Need::Nothing,
            // Two versions of an interface may well live side by side.
            (_, Difference::Version) => Need::DistinctiveCode,
            (_, Difference::Numbering) => Need::AgreeingCode,
            // The old name is of a version of its library that is gone, so it is nobody else's.
            (_, Difference::ParameterCount | Difference::ParameterTypes) if has_other_version => {
                Need::AgreeingCode
            }
            // The overloads of an inline function are spread over modules, and often alike.
            (_, Difference::ParameterCount) if self.pairing[id].is_only_definition => {
                Need::UneditedCode
            }
            (_, Difference::ParameterCount | Difference::ParameterTypes) => Need::Caller,
        }
    }

    pub(super) fn differs(&mut self, id: SourceId, name: Name<'a>) -> Difference {
        let old = self.families.source_name(name.text().unwrap_or_default());
        self.families.source_name(self.pairing[id].symbol).difference(&old)
    }

    pub(super) fn change(&mut self, id: SourceId, name: Name<'a>) -> NameChange {
        let (new, old) = (self.pairing[id].symbol, name.text().unwrap_or_default());
        match (self.families.source_name(new).mangling, self.differs(id, name)) {
            _ if Stem::of(new).path_hash != Stem::of(old).path_hash => NameChange::SourcePath,
            (_, Difference::Numbering) => NameChange::Renumbered,
            (Mangling::Itanium, _) => NameChange::Renamed,
            (Mangling::RustLegacy | Mangling::RustV0, _) => NameChange::CrateHash,
        }
    }

    /// None unless both sides have code.
    pub(super) fn compare(&mut self, id: SourceId, name: Name<'a>) -> Option<Comparison> {
        let old = self.pairing[id].has_code().then(|| self.pairing.profiled_shape(name))??;
        let new = self.pairing.shape_by_own_names(id);
        let [old_blurred, new_blurred] = [&old.shape, &new].map(|it| self.families.blur(it));
        let moves = self.pairing.moves(id, (&old_blurred, old.checksum), &new_blurred);
        let likeness =
            Likeness::of(&old_blurred, &new_blurred, moves.as_ref(), |it| it.calls_indirectly);

        let mut comparison =
            Comparison { likeness, paired_calls: 0, specific_calls: 0, conflicts: 0 };
        for (slot, blurred) in old.shape.0.iter().zip(&old_blurred.0) {
            let now = new.successor_of(slot, moves.as_ref()).into_iter();
            for &own_name in now.flat_map(|slot| &slot.callees) {
                let Some(callee) = self.pairing.function_named(own_name) else { continue };
                let is_displaced =
                    self.doubted.contains(&callee) && self.pairing.is_claimed(own_name);
                if slot.callees.contains(&self.pairing.profile_name(callee)) {
                    let is_paired = self.pairing.has_other_name(callee);
                    let is_specific = self.pairing[callee].is_generic
                        || may_be_numbered(self.pairing[callee].symbol);
                    comparison.paired_calls += u32::from(is_paired);
                    comparison.specific_calls += u32::from(is_paired && is_specific);
                } else if !self.open.contains(&callee) || is_displaced {
                    let family = self.families.blur_name(own_name);
                    comparison.conflicts += u32::from(blurred.callees.contains(&family));
                }
            }
        }
        Some(comparison)
    }
}
