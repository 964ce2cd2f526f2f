//! Many short lists in one allocation: the adjacency lists of every graph in this crate.

use std::ops::{Index, Range};

/// Lists numbered from 0, stored end to end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Lists<T> {
    /// Where each list starts in `items`, and then where the last one ends.
    bounds: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self::with_capacity(0, 0)
    }
}

impl<T> Lists<T> {
    pub fn with_capacity(lists: usize, items: usize) -> Self {
        let mut bounds = Vec::with_capacity(lists + 1);
        bounds.push(0);
        Self { bounds, items: Vec::with_capacity(items) }
    }

    /// Distributes `(list, item)` pairs over `count` lists, keeping their order within each.
    pub fn grouped(count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self
    where
        T: Copy + Default,
    {
        // `bounds[list + 1]` is the list's cursor, which moves from its start to its end.
        let mut bounds = vec![0u32; count + 1];
        pairs.clone().for_each(|(list, _)| bounds[list + 1] += 1);
        let mut total = 0;
        for bound in &mut bounds {
            total += std::mem::replace(bound, total);
        }
        let mut items = vec![T::default(); total as usize];
        pairs.for_each(|(list, item)| {
            items[bounds[list + 1] as usize] = item;
            bounds[list + 1] += 1;
        });
        Self { bounds, items }
    }

    /// Appends a list.
    pub fn push(&mut self, list: impl IntoIterator<Item = T>) {
        list.into_iter().for_each(|item| self.items.push(item));
        self.bounds.push(self.items.len() as u32);
    }

    /// Converts every item.
    pub fn map<U>(self, convert: impl FnMut(&T) -> U) -> Lists<U> {
        Lists { items: self.items.iter().map(convert).collect(), bounds: self.bounds }
    }

    pub fn clear(&mut self) {
        self.bounds.truncate(1);
        self.items.clear();
    }

    /// The number of lists.
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The positions of a list's items among [`Self::items`].
    pub fn range(&self, list: usize) -> Range<usize> {
        self.bounds[list] as usize..self.bounds[list + 1] as usize
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.bounds.windows(2).map(|bounds| bounds[0] as usize..bounds[1] as usize)
    }

    /// The items of all lists.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn items_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<T> Index<usize> for Lists<T> {
    type Output = [T];

    fn index(&self, list: usize) -> &[T] {
        &self.items[self.range(list)]
    }
}

/// Marks all of `count` nodes that can be reached from `roots`, these included.
pub(crate) fn reachable<I: Iterator<Item = usize>>(
    count: usize,
    roots: impl IntoIterator<Item = usize>,
    neighbours: impl Fn(usize) -> I,
) -> Vec<bool> {
    let mut reached = vec![false; count];
    extend_reachable(&mut reached, roots, neighbours);
    reached
}

/// Marks what can be reached from `roots` without passing a node that is marked already.
pub(crate) fn extend_reachable<I: Iterator<Item = usize>>(
    reached: &mut [bool],
    roots: impl IntoIterator<Item = usize>,
    neighbours: impl Fn(usize) -> I,
) {
    let mut pending = Vec::with_capacity(reached.len());
    let mut is_new = |node: &usize| !std::mem::replace(&mut reached[*node], true);
    pending.extend(roots.into_iter().filter(&mut is_new));
    while let Some(node) = pending.pop() {
        pending.extend(neighbours(node).filter(&mut is_new));
    }
}
