//! The distinct names of a file, numbered so that nothing else needs to compare strings.

use std::cmp::Ordering;

use bytes::{Buf, Bytes};
use memchr::memchr_iter;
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

    /// Fills an empty table with up to `count` strings from the start of `list`, for as long as they
    /// ascend. Each ends in a NUL. Returns their ids, and how many bytes they take.
    ///
    /// This is quicker than [`Self::intern`] for each, which would be most of opening a large file.
    pub fn intern_ascending(&mut self, list: &[u8], count: usize) -> (Vec<NameId>, usize) {
        let Storage::Strings(strings) = &mut self.storage else { return (Vec::new(), 0) };
        if strings.bounds.len() > 1 || !strings.borrow_from(list) {
            return (Vec::new(), 0);
        }
        let (mut previous, mut start): (&[u8], _) = (b"", 0);
        for end in memchr_iter(0, list).take(count) {
            let name = &list[start..end];
            if name <= previous {
                break;
            }
            (previous, start) = (name, end + 1);
            strings.bounds.push(start);
        }
        ((1..self.len() as u32).map(NameId).collect(), start)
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

    /// Drops the borrowed bytes before `first`, and tells whether that lies among them.
    fn borrow_from(&mut self, first: &[u8]) -> bool {
        let is_borrowed = self.borrowed.as_ptr_range().contains(&first.as_ptr());
        if is_borrowed {
            self.borrowed.advance(first.as_ptr().addr() - self.borrowed.as_ptr().addr());
        }
        is_borrowed
    }

    #[inline]
    fn push(&mut self, text: &[u8]) {
        let start = self.bounds[self.bounds.len() - 1];
        if start == 0 {
            self.borrow_from(text);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_out_of_order_join_those_that_ascend() {
        let file = Bytes::from_static(b"\x05ab\0abc\0b\0abc\0a\0");
        let mut table = NameTable::of_strings(file.clone());
        assert_eq!(table.intern_ascending(&file[1..], 5), ([1, 2, 3].map(NameId).into(), 9));
        assert_eq!(table.intern_ascending(&file[10..], 2), (Vec::new(), 0));
        assert_eq!(table.intern(Name::Text(&file[10..13])), NameId(2));
        assert_eq!(table.intern(Name::Text(&file[14..15])), NameId(4));
        assert!(table.iter().eq(["ab", "abc", "b", "a"].map(|it| Name::Text(it.as_bytes()))));
    }
}
