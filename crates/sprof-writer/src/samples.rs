//! The counts of one function, with those of the callees that were inlined into it.

use std::collections::BTreeMap;
use std::sync::Arc;

use sprof_profile::{Attributes, Location};

/// A linkage name, which need not be UTF-8.
pub type Name = Arc<[u8]>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub count: u64,
    pub targets: BTreeMap<Name, u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Samples {
    pub total: u64,
    pub head: u64,
    pub records: BTreeMap<Location, Record>,
    pub inlinees: BTreeMap<(Location, Name), Samples>,
    /// Of the function's control flow. It is 0 without probes.
    pub checksum: u64,
    pub attributes: Attributes,
}

impl Record {
    pub fn add_target(&mut self, name: Name, count: u64) {
        add(self.targets.entry(name).or_default(), count);
    }
}

impl Samples {
    pub fn record(&mut self, location: Location) -> &mut Record {
        self.records.entry(location).or_default()
    }

    pub fn inlinee(&mut self, location: Location, name: &Name) -> &mut Self {
        self.inlinees.entry((location, name.clone())).or_default()
    }

    /// Adds `other`, unless its probes belong to other code. The greater of the two then stays,
    /// and the result is false.
    pub fn merge(&mut self, other: Self) -> bool {
        if self.checksum != other.checksum && self.checksum != 0 && other.checksum != 0 {
            if other.total > self.total {
                *self = other;
            }
            return false;
        }
        self.checksum = self.checksum.max(other.checksum);
        self.attributes.insert(other.attributes);
        add(&mut self.total, other.total);
        add(&mut self.head, other.head);
        for (location, Record { count, targets }) in other.records {
            let record = self.record(location);
            add(&mut record.count, count);
            targets.into_iter().for_each(|(name, count)| record.add_target(name, count));
        }
        let merge_inlinee = |(key, samples)| self.inlinees.entry(key).or_default().merge(samples);
        other.inlinees.into_iter().map(merge_inlinee).fold(true, |all, one| all & one)
    }

    /// Multiplies every count. None becomes 0, which would say that the code never ran.
    pub fn scale(&mut self, factor: f64) {
        if factor == 1.0 {
            return;
        }
        let scale = |count: &mut u64| {
            *count = ((*count as f64 * factor).round() as u64).max((*count).min(1));
        };
        scale(&mut self.total);
        scale(&mut self.head);
        for record in self.records.values_mut() {
            scale(&mut record.count);
            record.targets.values_mut().for_each(scale);
        }
        self.inlinees.values_mut().for_each(|inlinee| inlinee.scale(factor));
    }

    /// These samples, and those of the inlined callees at any depth that `is_entered` accepts.
    pub(crate) fn tree(&self, is_entered: fn(&Self) -> bool) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let samples = pending.pop()?;
            pending.extend(samples.inlinees.values().filter(|inlinee| is_entered(inlinee)));
            Some(samples)
        })
    }

    pub(crate) fn renamed(mut self, rename: &impl Fn(&Name) -> Name) -> Self {
        for Record { targets, .. } in self.records.values_mut() {
            *targets = targets.iter().map(|(name, &count)| (rename(name), count)).collect();
        }
        let inlinees = std::mem::take(&mut self.inlinees).into_iter();
        let renamed =
            inlinees.map(|((call, name), it)| ((call, rename(&name)), it.renamed(rename)));
        Self { inlinees: renamed.collect(), ..self }
    }

    pub fn largest_count(&self) -> u64 {
        let own = self.records.values().map(|record| record.count);
        own.chain(self.inlinees.values().map(Self::largest_count)).fold(self.head, u64::max)
    }
}

fn add(sum: &mut u64, count: u64) {
    *sum = sum.saturating_add(count);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples(count: u64, checksum: u64) -> Samples {
        let mut samples = Samples { total: count, checksum, ..Samples::default() };
        samples.record(Location::new(1, 0)).count = count;
        samples
    }

    #[test]
    fn counts_add_up_only_under_one_checksum() {
        let mut sum = samples(3, 7);
        assert!(sum.merge(samples(4, 7)));
        assert!(!sum.merge(samples(5, 8)));
        assert_eq!(sum, samples(7, 7));
        assert!(!sum.merge(samples(9, 8)));
        assert_eq!(sum, samples(9, 8));
    }

    #[test]
    fn scaling_keeps_apart_what_ran_and_what_did_not() {
        for (count, scaled) in [(0, 0), (1, 1), (1000, 10)] {
            let mut samples = samples(count, 0);
            samples.scale(0.01);
            assert_eq!(samples.largest_count(), scaled);
        }
    }
}
