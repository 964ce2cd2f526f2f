//! Translates between the module's symbols and the profile's names.

use sprof_policy::repair::{Moves, Repairs};
use sprof_profile::{Guid, Name, Traits};

#[derive(Clone, Copy)]
pub struct Naming<'a> {
    pub traits: Traits,
    /// Those that are to be applied.
    pub repairs: &'a Repairs<'a>,
}

impl<'a> Naming<'a> {
    /// How the profile spells a canonical symbol.
    pub fn name(self, symbol: &'a [u8]) -> Name<'a> {
        self.repairs
            .for_symbol(symbol)
            .map_or_else(|| self.traits.name(symbol), |repair| repair.profile_name)
    }

    /// The GUID by which later passes and the linker know a function of the profile.
    pub fn present_guid(self, name: Name<'a>) -> Guid {
        self.repairs
            .for_profile_name(name)
            .map_or_else(|| name.guid(), |repair| Guid::of(repair.symbol))
    }

    pub fn moves(self, name: Name<'a>) -> Option<&'a Moves> {
        self.repairs.for_profile_name(name)?.moves.as_ref()
    }
}
