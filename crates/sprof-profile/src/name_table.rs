//! The distinct names of a file, numbered so that nothing else needs to compare strings.

use std::cmp::Ordering;

use bytes::{Buf, Bytes};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::fingerprint::Fingerprint;
use crate::{Guid, Name};

/// Ids are dense, and ordered by first appearance rather than by name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NameId(u32);

impl NameId {
    /// The empty name, which every table has.
    pub const NAMELESS: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub(crate) struct NameTable {
    storage: Storage,
    /// `None` for as long as the names have come in ascending order, so that a binary search finds
    /// them. LLVM sorts the tables that it writes, and this saves hashing every name in them.
    index: Option<FxHashMap<Fingerprint, NameId>>,
}

/// Holds every name but the empty one.
enum Storage {
    Strings(Strings),
    Guids(Vec<Guid>),
}

impl Default for NameTable {
    fn default() -> Self {
        Self::of_strings(Bytes::new())
    }
}

impl NameTable {
    /// A table of strings. They are not copied while they follow one another in `borrowed`.
    pub fn of_strings(borrowed: Bytes) -> Self {
        let strings = Strings { borrowed, copied: Vec::new(), bounds: vec![0] };
        Self { storage: Storage::Strings(strings), index: None }
    }

    /// A table that hashes any string it is given.
    pub fn of_guids() -> Self {
        Self { storage: Storage::Guids(Vec::new()), index: None }
    }

    /// One more than the largest id.
    pub fn len(&self) -> usize {
        match &self.storage {
            Storage::Strings(strings) => strings.bounds.len(),
            Storage::Guids(guids) => guids.len() + 1,
        }
    }

    #[inline(always)]
    pub fn get(&self, id: NameId) -> Name<'_> {
        match (id.index().checked_sub(1), &self.storage) {
            (None, _) => Name::Text(b""),
            (Some(position), Storage::Strings(strings)) => Name::Text(strings.get(position)),
            (Some(position), Storage::Guids(guids)) => Name::Hashed(guids[position]),
        }
    }

    /// All but the empty name.
    pub fn iter(&self) -> impl Iterator<Item = Name<'_>> {
        (1..self.len() as u32).map(|index| self.get(NameId(index)))
    }

    pub fn find(&self, name: Name<'_>) -> Option<NameId> {
        let Some(name) = self.normalize(name) else { return Some(NameId::NAMELESS) };
        match &self.index {
            Some(index) => index.get(&fingerprint(name)).copied(),
            None => self.binary_search(name),
        }
    }

    fn binary_search(&self, name: Name<'_>) -> Option<NameId> {
        let (mut low, mut high) = (1, self.len() as u32);
        while low < high {
            let middle = low.midpoint(high);
            match self.get(NameId(middle)).cmp(&name) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Some(NameId(middle)),
                Ordering::Greater => high = middle,
            }
        }
        None
    }

    /// Whether `name` was interned. The empty name never counts.
    pub fn contains(&self, name: Name<'_>) -> bool {
        self.find(name).is_some_and(|id| id != NameId::NAMELESS)
    }

    pub fn reserve(&mut self, additional: usize) {
        match &mut self.storage {
            Storage::Strings(strings) => strings.bounds.reserve(additional),
            Storage::Guids(guids) => guids.reserve(additional),
        }
    }

    #[inline(always)]
    pub fn intern(&mut self, name: Name<'_>) -> NameId {
        let Some(name) = self.normalize(name) else { return NameId::NAMELESS };
        let new = NameId(self.len() as u32);
        if self.index.is_none() && self.get(NameId(new.0 - 1)) >= name {
            self.build_index();
        }
        if let Some(index) = &mut self.index {
            let id = *index.entry(fingerprint(name)).or_insert(new);
            if id != new {
                return id;
            }
        }
        match &mut self.storage {
            Storage::Strings(strings) => {
                strings.push(name.text().expect("a file with hashed names has a table of GUIDs"));
            }
            Storage::Guids(guids) => guids.push(name.guid()),
        }
        new
    }

    #[cold]
    fn build_index(&mut self) {
        let capacity = match &self.storage {
            Storage::Strings(strings) => strings.bounds.capacity(),
            Storage::Guids(guids) => guids.capacity(),
        };
        let mut index = FxHashMap::with_capacity_and_hasher(capacity, FxBuildHasher);
        index.extend(self.iter().map(fingerprint).zip((1..).map(NameId)));
        self.index = Some(index);
    }

    /// The form in which `name` would be stored, unless it is empty.
    #[inline]
    fn normalize<'a>(&self, name: Name<'a>) -> Option<Name<'a>> {
        match self.storage {
            _ if name.text().is_some_and(<[u8]>::is_empty) => None,
            Storage::Strings(_) => Some(name),
            Storage::Guids(_) => Some(Name::Hashed(name.guid())),
        }
    }
}

/// Strings that lie end to end, with one byte after each, as in LLVM's name tables.
struct Strings {
    borrowed: Bytes,
    /// Takes the place of `borrowed` once a string has come from somewhere else.
    copied: Vec<u8>,
    /// Where each string starts, and then where the next one would.
    bounds: Vec<usize>,
}

impl Strings {
    #[inline(always)]
    fn get(&self, position: usize) -> &[u8] {
        let bytes: &[u8] = if self.copied.is_empty() { &self.borrowed } else { &self.copied };
        &bytes[self.bounds[position]..self.bounds[position + 1] - 1]
    }

    #[inline]
    fn push(&mut self, text: &[u8]) {
        let start = self.bounds[self.bounds.len() - 1];
        if start == 0 && self.borrowed.as_ptr_range().contains(&text.as_ptr()) {
            self.borrowed.advance(text.as_ptr().addr() - self.borrowed.as_ptr().addr());
        }
        let in_place = self.borrowed.get(start..start + text.len());
        if !(self.copied.is_empty() && in_place.is_some_and(|it| std::ptr::eq(it, text))) {
            if self.copied.is_empty() {
                self.copied.extend_from_slice(&self.borrowed[..start.saturating_sub(1)]);
            }
            self.copied.resize(start, 0);
            self.copied.extend_from_slice(text);
        }
        self.bounds.push(start + text.len() + 1);
    }
}

#[inline]
fn fingerprint(name: Name<'_>) -> Fingerprint {
    match name {
        Name::Text(text) => Fingerprint::default().followed_by(text),
        Name::Hashed(guid) => Fingerprint::from_bits(guid.0),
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
