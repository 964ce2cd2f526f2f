//! A whole profile that can be edited.

use std::collections::{BTreeMap, BTreeSet};

use memchr::memmem;
use sprof_profile::{Guid, Location};

use crate::samples::{Name, Samples};

/// A function, with the calls that led to it if the profile is context-sensitive.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Context {
    /// Outermost first.
    pub callers: Vec<(Name, Location)>,
    pub function: Name,
}

impl From<Name> for Context {
    fn from(function: Name) -> Self {
        Self { callers: Vec::new(), function }
    }
}

/// How a profile gives the names of its functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spelling {
    #[default]
    Symbols,
    /// Each name is the decimal number of an MD5 hash, which hides whether any symbol had the
    /// suffix `.__uniq.`.
    Hashes { keeps_uniq_suffix: bool },
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Draft {
    pub functions: BTreeMap<Context, Samples>,
    pub context_sensitive: bool,
    /// Only the binary format can say so, or hold any of the following.
    pub flow_sensitive: bool,
    /// Whether the profile covers only a part of the program.
    pub partial: bool,
    pub spelling: Spelling,
    /// Functions of the profiled binaries. LLVM optimizes those without samples for size.
    pub symbols: BTreeSet<Name>,
}

impl Draft {
    /// Returns false where checksums differ, as [`Samples::merge`] does.
    pub fn add(&mut self, context: Context, samples: Samples) -> bool {
        self.functions.entry(context).or_default().merge(samples)
    }

    /// Adds a profile of the same kind, and returns the functions whose checksums differ.
    /// If either has hashes for names, so has the sum.
    pub fn merge(&mut self, mut other: Self) -> Vec<Name> {
        if self.spelling != other.spelling {
            let keeps_uniq_suffix = self.keeps_uniq_suffix() || other.keeps_uniq_suffix();
            self.hash_names();
            other.hash_names();
            self.spelling = Spelling::Hashes { keeps_uniq_suffix };
        }
        self.partial |= other.partial;
        self.context_sensitive |= other.context_sensitive;
        self.flow_sensitive |= other.flow_sensitive;
        self.symbols.extend(other.symbols);
        let mismatch = |(context, samples): (Context, Samples)| {
            let name = context.function.clone();
            (!self.add(context, samples)).then_some(name)
        };
        other.functions.into_iter().filter_map(mismatch).collect()
    }

    fn hash_names(&mut self) {
        if self.spelling != Spelling::Symbols {
            return;
        }
        let hashed = |name: &Name| name_of_hash(Guid::of(name));
        for (Context { callers, function }, samples) in std::mem::take(&mut self.functions) {
            let callers = callers.iter().map(|(name, call)| (hashed(name), *call)).collect();
            self.add(Context { callers, function: hashed(&function) }, samples.renamed(&hashed));
        }
    }

    /// Whether the names keep the suffix that tells static functions of different files apart.
    pub(crate) fn keeps_uniq_suffix(&self) -> bool {
        const SUFFIX: &[u8] = b".__uniq.";
        match self.spelling {
            Spelling::Symbols => {
                self.names().iter().any(|name| memmem::find(name, SUFFIX).is_some())
            }
            Spelling::Hashes { keeps_uniq_suffix } => keeps_uniq_suffix,
        }
    }

    /// The names of all functions, callers, inlined callees and call targets.
    pub(crate) fn names(&self) -> BTreeSet<&Name> {
        let mut names = BTreeSet::new();
        for Context { callers, function } in self.functions.keys() {
            names.extend(callers.iter().map(|(name, _)| name).chain([function]));
        }
        for samples in self.all_samples() {
            names.extend(samples.records.values().flat_map(|record| record.targets.keys()));
            names.extend(samples.inlinees.keys().map(|(_, name)| name));
        }
        names
    }

    /// The samples of each function and of each inlined callee.
    pub(crate) fn all_samples(&self) -> impl Iterator<Item = &Samples> {
        self.functions.values().flat_map(|samples| samples.tree(|_| true))
    }

    pub fn scale(&mut self, factor: f64) {
        self.functions.values_mut().for_each(|samples| samples.scale(factor));
    }

    /// The functions that have samples of their own, or within a caller. Some come several times.
    pub fn sampled_names(&self) -> Vec<&Name> {
        let roots = self.functions.iter().map(|(context, samples)| (&context.function, samples));
        let (mut pending, mut names) = (Vec::from_iter(roots), Vec::new());
        while let Some((name, samples)) = pending.pop() {
            names.extend((samples.total > 0).then_some(name));
            pending.extend(samples.inlinees.iter().map(|((_, name), samples)| (name, samples)));
        }
        names
    }

    pub fn total(&self) -> u64 {
        self.functions.values().map(|samples| samples.total).fold(0, u64::saturating_add)
    }

    /// The power of two that divides the counts so that they fit LLVM's 32-bit branch weights.
    pub fn excess(&self) -> u64 {
        // LLVM adds up the contexts of a function where it does not inline it.
        let mut largest = BTreeMap::<&Name, u64>::new();
        for (context, samples) in &self.functions {
            let sum = largest.entry(&context.function).or_default();
            *sum = sum.saturating_add(samples.largest_count());
        }
        let largest = largest.into_values().max().unwrap_or(0);
        largest.div_ceil(u32::MAX.into()).next_power_of_two()
    }
}

pub(crate) fn name_of_hash(hash: Guid) -> Name {
    hash.0.to_string().as_bytes().into()
}

/// The inverse of `name_of_hash`.
pub(crate) fn hash_in_name(name: &Name) -> Guid {
    let number = str::from_utf8(name).ok().and_then(|text| text.parse().ok());
    number.map_or_else(|| Guid::of(name), Guid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_sampled_if_any_of_its_inlined_copies_is() {
        let [main, warm, idle] = ["main", "warm", "idle"].map(|it| Name::from(it.as_bytes()));
        let (mut samples, call) = (Samples { total: 5, ..Samples::default() }, Location::new(1, 0));
        samples.inlinee(call, &idle);
        samples.inlinee(call, &warm).total = 5;
        let mut draft = Draft::default();
        draft.add(main.clone().into(), samples);
        assert_eq!(draft.sampled_names(), [&main, &warm]);
    }
}
