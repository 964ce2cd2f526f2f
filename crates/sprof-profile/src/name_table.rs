//! The distinct names of a file, numbered so that nothing else needs to compare strings.

use std::hash::BuildHasher;
use std::ops::Range;

use bytes::Bytes;
use rustc_hash::FxBuildHasher;

use crate::id_set::IdSet;
use crate::{Guid, Name};

/// Ids are dense, and ordered by first appearance rather than by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NameId(u32);

impl NameId {
    /// The empty name, which every table has.
    pub const NAMELESS: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub(crate) struct NameTable {
    spellings: Spellings,
    index: IdSet<NameId>,
}

enum Spellings {
    /// Spans count through `borrowed`, then on through `copied`.
    Strings {
        borrowed: Bytes,
        copied: Vec<u8>,
        spans: Vec<Range<usize>>,
    },
    Guids(Vec<Guid>),
}

impl NameTable {
    /// A table of strings. Those that lie within `borrowed` are not copied.
    pub fn of_strings(borrowed: Bytes) -> Self {
        let spans = vec![Range::default()];
        let spellings = Spellings::Strings { borrowed, copied: Vec::new(), spans };
        Self { spellings, index: IdSet::default() }
    }

    /// A table that hashes any string it is given.
    pub fn of_guids() -> Self {
        Self { spellings: Spellings::Guids(vec![Guid(0)]), index: IdSet::default() }
    }

    /// One more than the largest id.
    pub fn len(&self) -> usize {
        self.spellings.len()
    }

    pub fn get(&self, id: NameId) -> Name<'_> {
        self.spellings.get(id)
    }

    /// All but the empty name.
    pub fn iter(&self) -> impl Iterator<Item = Name<'_>> {
        (1..self.len() as u32).map(|index| self.get(NameId(index)))
    }

    pub fn find(&self, name: Name<'_>) -> Option<NameId> {
        let Some(name) = self.spellings.respell(name) else {
            return Some(NameId::NAMELESS);
        };
        self.index.find(hash(name), |id| self.get(id) == name)
    }

    /// Whether `name` was interned. The empty name never counts.
    pub fn contains(&self, name: Name<'_>) -> bool {
        self.find(name).is_some_and(|id| id != NameId::NAMELESS)
    }

    pub fn reserve(&mut self, additional: usize) {
        self.index.reserve(additional);
        match &mut self.spellings {
            Spellings::Strings { spans, .. } => spans.reserve(additional),
            Spellings::Guids(guids) => guids.reserve(additional),
        }
    }

    #[inline]
    pub fn intern(&mut self, name: Name<'_>) -> NameId {
        let name = self.spellings.respell(name);
        name.map_or(NameId::NAMELESS, |name| self.intern_spelled(name, hash(name)))
    }

    /// Interns the names in order.
    ///
    /// In a large table, each step of a lookup waits for memory. Taking one step for all names
    /// before the next lets those waits overlap.
    pub fn intern_all(&mut self, names: &[Name<'_>]) -> Vec<NameId> {
        let spelled: Vec<_> = names.iter().map(|&name| self.spellings.respell(name)).collect();
        let hashes: Vec<_> = spelled.iter().map(|name| name.map_or(0, hash)).collect();
        let guesses: Vec<_> = hashes.iter().map(|&hash| self.index.find(hash, |_| true)).collect();
        let stored: Vec<_> = guesses.iter().map(|id| id.map(|id| self.get(id))).collect();
        let is_right: Vec<_> = stored.iter().zip(&spelled).map(|(a, b)| a == b).collect();
        let id = |at: usize| match (spelled[at], guesses[at]) {
            (None, _) => NameId::NAMELESS,
            (_, Some(guess)) if is_right[at] => guess,
            (Some(name), _) => self.intern_spelled(name, hashes[at]),
        };
        (0..names.len()).map(id).collect()
    }

    #[inline]
    fn intern_spelled(&mut self, name: Name<'_>, hash: u64) -> NameId {
        self.index.find(hash, |id| self.spellings.get(id) == name).unwrap_or_else(|| {
            let id = self.spellings.push(name);
            self.index.insert(hash, id);
            id
        })
    }
}

impl Spellings {
    fn len(&self) -> usize {
        match self {
            Self::Strings { spans, .. } => spans.len(),
            Self::Guids(guids) => guids.len(),
        }
    }

    #[inline(always)]
    fn get(&self, id: NameId) -> Name<'_> {
        match self {
            Self::Strings { borrowed, copied, spans } => {
                let Range { start, end } = spans[id.index()];
                Name::Text(match start.checked_sub(borrowed.len()) {
                    Some(offset) => &copied[offset..][..end - start],
                    None => &borrowed[start..end],
                })
            }
            Self::Guids(_) if id == NameId::NAMELESS => Name::Text(b""),
            Self::Guids(guids) => Name::Hashed(guids[id.index()]),
        }
    }

    /// The form in which `name` would be stored, unless it is empty.
    #[inline]
    fn respell<'a>(&self, name: Name<'a>) -> Option<Name<'a>> {
        match self {
            _ if name.text().is_some_and(<[u8]>::is_empty) => None,
            Self::Strings { .. } => Some(name),
            Self::Guids(_) => Some(Name::Hashed(name.guid())),
        }
    }

    fn push(&mut self, name: Name<'_>) -> NameId {
        let id = NameId(self.len() as u32);
        match self {
            Self::Strings { borrowed, copied, spans } => {
                let text = name.text().expect("a file with hashed names has a table of GUIDs");
                let start = if borrowed.as_ptr_range().contains(&text.as_ptr()) {
                    text.as_ptr().addr() - borrowed.as_ptr().addr()
                } else {
                    copied.extend_from_slice(text);
                    borrowed.len() + copied.len() - text.len()
                };
                spans.push(start..start + text.len());
            }
            Self::Guids(guids) => guids.push(name.guid()),
        }
        id
    }
}

#[inline]
fn hash(name: Name<'_>) -> u64 {
    match name {
        Name::Text(text) => FxBuildHasher.hash_one(text),
        Name::Hashed(guid) => FxBuildHasher.hash_one(guid),
    }
}

/// A set of ids of one table.
pub(crate) struct NameSet(Vec<bool>);

impl NameSet {
    pub fn new(names: &NameTable) -> Self {
        Self(vec![false; names.len()])
    }

    pub fn contains(&self, id: NameId) -> bool {
        self.0[id.index()]
    }

    pub fn retain_common(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own &= other);
    }

    /// Returns whether `id` is new to the set.
    pub fn insert(&mut self, id: NameId) -> bool {
        !std::mem::replace(&mut self.0[id.index()], true)
    }
}
