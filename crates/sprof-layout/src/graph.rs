//! Pieces of code and the transfers between them: blocks and jumps, or functions and calls.

#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    /// In bytes.
    pub size: u64,
    /// How often each of its bytes ran, on average.
    pub count: f64,
}

impl Node {
    /// The pieces, taken as one.
    pub fn of_all(pieces: impl IntoIterator<Item = Self>) -> Self {
        let add = |(size, work), it: Self| (size + it.size, work + it.count * it.size as f64);
        let (size, work) = pieces.into_iter().fold((0, 0.0), add);
        Self { size, count: work / size.max(1) as f64 }
    }
}

/// Both ends are positions in [`Graph::nodes`].
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub count: f64,
}

pub struct Graph {
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
}

impl Graph {
    /// Puts the groups whose bytes run most often first, so that few cache lines hold them.
    pub fn hottest_first(&self, groups: impl Iterator<Item = Vec<usize>>) -> Vec<usize> {
        let count = |group: &[usize]| Node::of_all(group.iter().map(|&it| self.nodes[it])).count;
        let mut groups = Vec::from_iter(groups.map(|group| (count(&group), group)));
        groups.sort_by(|first, second| second.0.total_cmp(&first.0));
        groups.into_iter().flat_map(|(_, group)| group).collect()
    }
}
