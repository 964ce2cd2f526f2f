//! A whole profile that can be edited.

use std::collections::{BTreeMap, BTreeSet};

use sprof_profile::Location;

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

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Draft {
    pub functions: BTreeMap<Context, Samples>,
    pub context_sensitive: bool,
    /// Only the binary format can say so.
    pub flow_sensitive: bool,
    /// Functions of the profiled binaries. LLVM optimizes those without samples for size. Only the
    /// binary format has this list.
    pub symbols: BTreeSet<Name>,
}

impl Draft {
    /// Returns false where checksums differ, as [`Samples::merge`] does.
    pub fn add(&mut self, context: Context, samples: Samples) -> bool {
        self.functions.entry(context).or_default().merge(samples)
    }

    /// Adds a profile of the same kind, and returns the functions whose checksums differ.
    pub fn merge(&mut self, other: Self) -> Vec<Name> {
        self.context_sensitive |= other.context_sensitive;
        self.flow_sensitive |= other.flow_sensitive;
        self.symbols.extend(other.symbols);
        let mismatch = |(context, samples): (Context, Samples)| {
            let name = context.function.clone();
            (!self.add(context, samples)).then_some(name)
        };
        other.functions.into_iter().filter_map(mismatch).collect()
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
