//! Finds the profile's name for a symbol whose mangling has changed.

use rustc_hash::FxHashMap;
use sprof_policy::{LineError, remapping};

use crate::llvm::mangling::{CanonicalKey, Canonicalizer};

pub struct Remapper<'a> {
    canonicalizer: Canonicalizer<'a>,
    profile_names: FxHashMap<CanonicalKey, &'a [u8]>,
}

impl<'a> Remapper<'a> {
    /// Reads the rules, and notes the symbols whose samples the module could use.
    pub fn new(text: &'a [u8], wanted: &[&'a [u8]]) -> Result<Self, LineError> {
        let mut canonicalizer = Canonicalizer::new();
        remapping::parse(text, |equivalence| canonicalizer.add(equivalence))?;
        let mut remapper = Self { canonicalizer, profile_names: FxHashMap::default() };
        remapper.want(wanted);
        Ok(remapper)
    }

    pub fn want(&mut self, symbols: &[&'a [u8]]) {
        for symbol in symbols {
            self.canonicalizer.insert(symbol);
        }
    }

    pub fn is_wanted(&self, name: &[u8]) -> bool {
        self.canonicalizer.find(name).is_some()
    }

    /// Among equivalent names, the first stands for all.
    pub fn add_profile_name(&mut self, name: &'a [u8]) {
        if let Some(key) = self.canonicalizer.insert(name) {
            self.profile_names.entry(key).or_insert(name);
        }
    }

    pub fn profile_name(&self, symbol: &[u8]) -> Option<&'a [u8]> {
        let name = self.profile_names.get(&self.canonicalizer.find(symbol)?)?;
        Some(*name).filter(|name| !name.is_empty())
    }
}
