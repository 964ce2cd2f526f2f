//! Finds the names of a profile that might stand for a symbol, and demangles few others.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_profile::{Guid, Name, ProfileFile};

use super::shape::{Shape, Slot};
use super::source_name::{SourceName, rough_family};
use crate::{Code, rust_symbol};

type Members<'a> = FxHashMap<Guid, Vec<&'a [u8]>>;

pub(super) struct Families<'m, 'a> {
    code: &'m dyn Code<'a>,
    source_names: FxHashMap<&'a [u8], Rc<SourceName>>,
    /// The profile's names by their rough family, until they are first asked for.
    unsorted: FxHashMap<&'a [u8], Vec<&'a [u8]>>,
    members: Members<'a>,
    /// The hashes that the profile has for each Rust crate, by its name.
    crates: FxHashMap<&'a [u8], FxHashSet<&'a [u8]>>,
}

impl<'m, 'a> Families<'m, 'a> {
    pub fn new(file: &'a ProfileFile, code: &'m dyn Code<'a>) -> Self {
        let (source_names, unsorted, members, crates) = Default::default();
        let mut families = Self { code, source_names, unsorted, members, crates };
        for symbol in file.names().filter_map(Name::text) {
            families.unsorted.entry(rough_family(symbol)).or_default().push(symbol);
            for (name, hash) in rust_symbol::v0_crates(symbol) {
                families.crates.entry(name).or_default().insert(hash);
            }
        }
        families
    }

    pub fn source_name(&mut self, symbol: &'a [u8]) -> Rc<SourceName> {
        let parse = || Rc::new(SourceName::of(symbol, self.code));
        Rc::clone(self.source_names.entry(symbol).or_insert_with(parse))
    }

    /// The profile's names in the family of `symbol`. Unless `is_free` accepts one of those that
    /// look roughly like it, none is demangled.
    pub fn members(
        &mut self,
        symbol: &'a [u8],
        is_free: impl Fn(&'a [u8]) -> bool,
    ) -> Vec<&'a [u8]> {
        let Some(unsorted) = self.unsorted.get_mut(rough_family(symbol)) else { return Vec::new() };
        if !unsorted.is_empty() && !unsorted.iter().copied().any(&is_free) {
            return Vec::new();
        }
        for name in std::mem::take(unsorted) {
            let family = self.source_name(name).family;
            self.members.entry(family).or_default().push(name);
        }
        let family = self.source_name(symbol).family;
        self.members.get(&family).into_iter().flatten().copied().filter(|it| is_free(it)).collect()
    }

    /// Whether a symbol of the v0 mangling mentions a crate that the profile has with another hash.
    pub fn has_rebuilt_crate(&self, symbol: &[u8]) -> bool {
        rust_symbol::v0_crates(symbol)
            .any(|(name, hash)| self.crates.get(name).is_some_and(|known| !known.contains(hash)))
    }

    /// The name that stands for all of a family in a blurred shape.
    pub fn blur_name(&mut self, name: Name<'a>) -> Name<'a> {
        name.text().map_or(name, |symbol| Name::Hashed(self.source_name(symbol).family))
    }

    /// The same shape, in which calls of one family agree whether or not they have been paired.
    pub fn blur(&mut self, shape: &Shape<'a>) -> Shape<'a> {
        let slots = shape.0.iter().map(|slot| Slot {
            callees: slot.callees.iter().map(|&callee| self.blur_name(callee)).collect(),
            ..*slot
        });
        Shape(slots.collect())
    }
}
