//! A priority queue that breaks ties as C++'s `std::priority_queue` does.
//!
//! LLVM's prioritized inliner leaves the order of equal candidates to its standard library, and
//! that order decides the output. Rust's own heap promises no particular order.

/// Whose `std::priority_queue` to follow.
#[derive(Clone, Copy, Debug)]
pub enum Ties {
    Libstdcxx,
    Libcxx,
}

/// A max-heap.
#[derive(Clone, Debug)]
pub struct Heap<T: Ord> {
    items: Vec<T>,
    ties: Ties,
}

impl<T: Ord> Heap<T> {
    pub fn new(ties: Ties) -> Self {
        Self { items: Vec::new(), ties }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn push(&mut self, item: T) {
        self.items.push(item);
        self.sift_up(self.items.len() - 1);
    }

    /// Removes a greatest item.
    pub fn pop(&mut self) -> Option<T> {
        if self.is_empty() {
            return None;
        }
        // The last item fills a hole that has sunk to a leaf, and only then finds its place.
        // The libraries differ in whether it leaves its old place before the hole sinks.
        let (top, leaf) = match self.ties {
            Ties::Libstdcxx => (self.items.swap_remove(0), self.sink_root()),
            Ties::Libcxx => {
                let leaf = self.sink_root();
                (self.items.swap_remove(leaf), leaf)
            }
        };
        if leaf < self.items.len() {
            self.sift_up(leaf);
        }
        Some(top)
    }

    /// Moves the first item to a leaf whatever its rank, and returns that position.
    fn sink_root(&mut self) -> usize {
        let mut position = 0;
        while let Some(child) = self.greater_child(position) {
            self.items.swap(position, child);
            position = child;
        }
        position
    }

    fn greater_child(&self, parent: usize) -> Option<usize> {
        let (left, right) = (2 * parent + 1, 2 * parent + 2);
        let left_item = self.items.get(left)?;
        let right_wins = self.items.get(right).is_some_and(|item| match self.ties {
            Ties::Libstdcxx => item >= left_item,
            Ties::Libcxx => item > left_item,
        });
        Some(if right_wins { right } else { left })
    }

    fn sift_up(&mut self, mut position: usize) {
        while position > 0 {
            let parent = (position - 1) / 2;
            if self.items[parent] >= self.items[position] {
                break;
            }
            self.items.swap(parent, position);
            position = parent;
        }
    }
}

#[cfg(test)]
mod tests;
