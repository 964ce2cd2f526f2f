//! Whole copies of a function that a compiler has made, such as `f.cfi` or `f.constprop.1`.

use rustc_hash::FxHashMap;
use sprof_profile::Name;

use super::pairing::Pairing;
use crate::NameChange;
use crate::stem::Stem;

impl<'a> Pairing<'_, 'a> {
    /// Pairs a function with the profile of its original, or of its only profiled copy.
    pub(super) fn match_copies(&mut self) {
        let mut copies = FxHashMap::<Stem, Option<Name>>::default();
        for symbol in
            self.file.names().filter_map(Name::text).filter(|symbol| symbol.contains(&b'.'))
        {
            copies
                .entry(Stem::of(symbol))
                .and_modify(|only| *only = None)
                .or_insert(Some(Name::Text(symbol)));
        }
        for index in self.unknown_functions() {
            let stem = Stem::of(self.functions[index].symbol);
            let original = self.file.find(Name::Text(&stem.spell()));
            let name = original.or_else(|| *copies.get(&stem)?);
            // A specialized copy must not compete with the original for its samples.
            if let Some(name) = name.filter(|&name| !self.has_body_for(name)) {
                self.pair(index, name, NameChange::Suffix, true);
            }
        }
    }
}
