//! A priority queue that breaks ties as libstdc++'s `std::priority_queue` does.
//!
//! LLVM's prioritized inliner leaves the order of equal candidates to its standard library, and
//! that order decides the output. Rust's own heap promises no particular order.

/// A max-heap.
#[derive(Clone, Debug)]
pub struct Heap<T: Ord> {
    items: Vec<T>,
}

impl<T: Ord> Default for Heap<T> {
    fn default() -> Self {
        Self { items: Vec::new() }
    }
}

impl<T: Ord> Heap<T> {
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
        let top = self.items.swap_remove(0);
        // The former last item sinks to a leaf whatever its rank, and only then finds its place.
        let mut position = 0;
        while let Some(child) = self.greater_child(position) {
            self.items.swap(position, child);
            position = child;
        }
        self.sift_up(position);
        Some(top)
    }

    /// The right child wins a tie.
    fn greater_child(&self, parent: usize) -> Option<usize> {
        let (left, right) = (2 * parent + 1, 2 * parent + 2);
        let left_item = self.items.get(left)?;
        Some(if self.items.get(right).is_some_and(|item| item >= left_item) { right } else { left })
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
