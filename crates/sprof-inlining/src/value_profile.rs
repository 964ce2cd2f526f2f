//! The list of likely targets that an indirect call carries for later passes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use sprof_profile::Guid;

/// The count that marks a target as not to be promoted (again).
const MARKER: u64 = u64::MAX;

/// LLVM's `InstrProfValueData`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    pub guid: u64,
    pub count: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ValueProfile {
    pub total: u64,
    pub pairs: Vec<Pair>,
}

impl ValueProfile {
    /// Whether `target` is unmarked, at a call that has had fewer than `limit` promotions.
    pub fn allows_promotion(&self, target: Guid, limit: u32) -> bool {
        let markers = self.pairs.iter().filter(|pair| pair.count == MARKER);
        markers.clone().count() < limit as usize
            && markers.clone().all(|pair| pair.guid != target.0)
    }

    /// Keeps all passes from promoting `target`, and takes its count out of the total.
    pub fn mark(&mut self, target: Guid) {
        match self.pairs.iter_mut().find(|pair| pair.guid == target.0) {
            Some(pair) if pair.count == MARKER => {}
            Some(pair) => {
                self.total = self.total.wrapping_sub(pair.count);
                pair.count = MARKER;
            }
            None => self.pairs.push(Pair { guid: target.0, count: MARKER }),
        }
    }

    /// Replaces the counts by those of `targets`, in which static functions of different files may
    /// share a GUID. Marked targets stay marked.
    pub fn recount(&mut self, targets: impl IntoIterator<Item = (Guid, u64)>, total: u64) {
        self.pairs.retain(|pair| pair.count == MARKER);
        self.total = total;
        let markers = self.pairs.len();
        let mut counts = BTreeMap::<u64, u64>::new();
        for (guid, count) in targets {
            if self.pairs[..markers].iter().any(|marker| marker.guid == guid.0) {
                self.total = self.total.wrapping_sub(count);
            } else {
                let sum = counts.entry(guid.0).or_default();
                *sum = sum.saturating_add(count);
            }
        }
        self.pairs.extend(counts.into_iter().map(|(guid, count)| Pair { guid, count }));
    }

    /// Keeps `limit` pairs: markers first, then the most frequent targets.
    pub fn keep_best(&mut self, limit: u32) {
        self.pairs.sort_unstable_by_key(|pair| Reverse((pair.count, pair.guid)));
        self.pairs.truncate(limit as usize);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(profile: &ValueProfile) -> Vec<(u64, u64)> {
        profile.pairs.iter().map(|pair| (pair.guid, pair.count)).collect()
    }

    #[test]
    fn a_marked_target_leaves_the_total_and_stays_marked() {
        let counts = [(Guid(1), 10), (Guid(2), 60), (Guid(3), 10), (Guid(4), 20)];
        let mut profile = ValueProfile::default();
        profile.recount(counts, 100);
        profile.mark(Guid(4));
        assert_eq!(profile.total, 80);

        profile.recount(counts, 100);
        profile.keep_best(3);
        assert_eq!((profile.total, pairs(&profile)), (80, vec![(4, MARKER), (2, 60), (3, 10)]));
    }

    #[test]
    fn targets_that_share_a_guid_add_up() {
        let mut profile = ValueProfile::default();
        profile.recount([(Guid(1), 10), (Guid(2), 60), (Guid(1), 30)], 100);
        assert_eq!(pairs(&profile), [(1, 40), (2, 60)]);
    }

    #[test]
    fn promotions_are_limited_and_never_repeated() {
        let mut profile = ValueProfile::default();
        assert!(!profile.allows_promotion(Guid(1), 0));
        profile.mark(Guid(1));
        assert!(!profile.allows_promotion(Guid(1), 2));
        assert!(profile.allows_promotion(Guid(2), 2));
        assert!(!profile.allows_promotion(Guid(2), 1));
    }
}
