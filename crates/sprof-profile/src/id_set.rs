//! A hash set of ids, whose keys are stored elsewhere.

use hashbrown::HashTable;

/// Each id is stored with its key's hash. The keys are scattered in memory, and the hash saves
/// fetching them when the set grows or a probe misses.
#[derive(Clone)]
pub(crate) struct IdSet<Id>(HashTable<(u32, Id)>);

impl<Id> Default for IdSet<Id> {
    fn default() -> Self {
        Self(HashTable::new())
    }
}

impl<Id: Copy> IdSet<Id> {
    pub fn reserve(&mut self, additional: usize) {
        self.0.reserve(additional, |entry| widen(entry.0));
    }

    #[inline]
    pub fn find(&self, hash: u64, has_key: impl Fn(Id) -> bool) -> Option<Id> {
        let hash = narrow(hash);
        self.0.find(widen(hash), |entry| entry.0 == hash && has_key(entry.1)).map(|entry| entry.1)
    }

    /// The key must be new to the set.
    pub fn insert(&mut self, hash: u64, id: Id) {
        let hash = narrow(hash);
        self.0.insert_unique(widen(hash), (hash, id), |entry| widen(entry.0));
    }
}

fn narrow(hash: u64) -> u32 {
    (hash ^ hash >> 32) as u32
}

/// The table takes bits from both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
