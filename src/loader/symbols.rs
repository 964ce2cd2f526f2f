//! The two-way link between the module's functions and the profile's names.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use sprof_profile::{Name, SuffixPolicy, Traits};

use super::catalog::Catalog;
use crate::llvm::{Function, Module};

/// Whether the function was compiled to be annotated.
pub fn is_eligible(function: Function) -> bool {
    function.is_defined() && function.has_attribute("use-sample-profile")
}

/// Whether there is a body to inline, with the debug information to annotate it by.
pub fn is_available(function: Function) -> bool {
    function.is_defined() && function.subprogram().is_some()
}

/// The function's name without the suffixes that its attribute says a compiler added.
pub fn canonical_name<'a>(function: Function<'a>, traits: Traits) -> &'a [u8] {
    let name = function.name();
    // Most names have no suffix under any policy, which spares the search for the attribute.
    if !name.contains(&b'.') {
        return name;
    }
    let policy = function.attribute("sample-profile-suffix-elision-policy");
    traits.canonical(name, SuffixPolicy::from_attribute(policy))
}

/// The canonical form of a name that comes without a function, and so without a policy.
pub fn canonical_symbol(symbol: &[u8], traits: Traits) -> &[u8] {
    traits.canonical(symbol, SuffixPolicy::Selected)
}

/// Resolves profile names. An entry without a function is a name that several claim.
pub struct Symbols<'a>(FxHashMap<Name<'a>, Option<Function<'a>>>);

impl<'a> Symbols<'a> {
    pub fn new(module: Module<'a>, catalog: &Catalog<'a>) -> Self {
        let naming = catalog.naming;
        let mut map = FxHashMap::default();
        // Quirk: an exact name overrides a contested one, but only if it comes later.
        for function in module.functions_in_symbol_table_order() {
            let mut name = function.name();
            map.insert(naming.name(name), Some(function));
            let canonical = canonical_name(function, naming.traits);
            if canonical != name && !canonical.is_empty() {
                name = canonical;
                match map.entry(naming.name(name)) {
                    Entry::Vacant(free) => _ = free.insert(Some(function)),
                    Entry::Occupied(mut contested) => _ = contested.insert(None),
                }
            }
            if let Some(remapped) = catalog.remapped(name) {
                map.entry(naming.name(remapped)).or_insert(Some(function));
            }
        }
        // A copy such as `f.cfi` has the code, although `f` may still be declared.
        for function in module
            .functions()
            .filter(|function| !naming.repairs.is_empty() && function.is_defined())
        {
            if let Some(repair) = naming.repairs.for_symbol(canonical_name(function, naming.traits))
            {
                map.insert(repair.profile_name, Some(function));
            }
        }
        Self(map)
    }

    pub fn resolve(&self, name: Name<'a>) -> Option<Function<'a>> {
        self.0.get(&name).copied().flatten()
    }

    /// Whether the function would have to be imported before it could be inlined.
    pub fn is_external(&self, name: Name<'a>) -> bool {
        !self.resolve(name).is_some_and(Function::is_defined)
    }

    pub fn is_claimed(&self, name: Name<'a>) -> bool {
        self.0.contains_key(&name)
    }

    /// The names that resolve to eligible functions, in no particular order.
    pub fn eligible_names(&self) -> impl Iterator<Item = Name<'a>> {
        self.0
            .iter()
            .filter(|(_, function)| function.is_some_and(is_eligible))
            .map(|(&name, _)| name)
    }

    /// From now on the function goes by the name that it had when it was profiled.
    pub fn rename(&mut self, function: Function<'a>, old_name: &'a [u8]) {
        self.0.remove(&Name::Text(function.name()));
        self.0.entry(Name::Text(old_name)).or_insert(Some(function));
    }
}
