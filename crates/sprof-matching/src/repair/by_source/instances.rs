//! The instances of generic Rust functions whose callers lie in other modules.
//!
//! In the legacy mangling, only a hash tells such instances apart, and all have the same lines.
//! Without a caller to vouch for a pair, their number is the last evidence.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use sprof_profile::Name;

use super::{MAX_CANDIDATES, SourceMatcher};
use crate::repair::pairing::SourceId;
use crate::rust_symbol::legacy_path;

impl<'a> SourceMatcher<'_, '_, 'a> {
    /// Whether the profiled binary had none of the module's functions under their present hashes.
    /// Only a symbol list tells that from a module that never ran.
    pub(super) fn is_rebuilt_crate(&self) -> bool {
        // A copy of another crate's inline function keeps its hash.
        let is_own = |id| self.pairing[id].is_generic || !self.pairing[id].is_local;
        let mut functions =
            self.pairing.ids().filter(|&id| is_own(id) && self.path_of_definition(id).is_some());
        self.pairing.file.has_symbol_list() && functions.all(|id| self.open.contains(&id))
    }

    /// Returns whether it paired anything.
    pub(super) fn pair_remaining_instances(&mut self) -> bool {
        let mut instances = BTreeMap::<_, Vec<_>>::new();
        for &id in self.open.iter().filter(|&&id| self.pairing[id].is_generic) {
            if let Some(path) = self.path_of_definition(id) {
                instances.entry(path).or_default().push(id);
            }
        }
        // Any of them could be an instance that the profile lists as never sampled.
        self.pairing.file.listed_symbols().filter_map(legacy_path).for_each(|path| {
            instances.remove(path);
        });
        let open = self.open.len();
        instances.values().for_each(|ids| self.pair_instances(ids));
        self.open.len() < open
    }

    fn path_of_definition(&self, id: SourceId) -> Option<&'a [u8]> {
        legacy_path(self.pairing[id].symbol).filter(|_| self.pairing[id].has_code())
    }

    /// If as many instances are left as names, a mix-up gives one the counts of another that ran.
    fn pair_instances(&mut self, ids: &[SourceId]) {
        let (symbol, pairing) = (self.pairing[ids[0]].symbol, &*self.pairing);
        let members = self.families.members(symbol, |name| !pairing.is_claimed(Name::Text(name)));
        if members.len() != ids.len() || ids.len() > MAX_CANDIDATES {
            return;
        }
        let mut pairs = Vec::new();
        for (&id, name) in ids.iter().flat_map(|id| members.iter().map(move |&it| (id, it))) {
            let agreeing = self.compare(id, Name::Text(name)).filter(|it| {
                it.conflicts == 0 && it.likeness.is_compatible() && !it.likeness.is_slight()
            });
            pairs.extend(agreeing.map(|it| (Reverse(it.likeness.points()), id, name)));
        }
        pairs.sort_unstable();
        for (_, id, name) in pairs {
            if self.open.contains(&id) && !self.pairing.is_claimed(Name::Text(name)) {
                self.accept(id, Name::Text(name));
            }
        }
    }
}
