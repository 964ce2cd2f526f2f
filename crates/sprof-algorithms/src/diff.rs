//! A longest common subsequence, by the greedy forward algorithm of Myers (1986).
//!
//! The linear-space variant would pick other pairs among equally long subsequences. So the search
//! keeps one bit per step, which says where the step came from. When those bits outgrow a budget,
//! it drops them and keeps a checkpoint from which to compute them again.

/// The number of steps that are always kept: 4 MB, or about 8,000 edits.
const MIN_TRAIL_STEPS: usize = 1 << 25;

/// Returns the matched `(x, y)` positions of two lists, ascending.
///
/// `equal(x, y)` must always give the same answer for the same pair. Pairs are first compared in
/// the order in which LLVM compares them, and some are compared again later.
///
/// With D edits, this takes O(D²) steps beside the matches, and O(D^1.5) memory.
pub fn common_subsequence(
    left_len: usize,
    right_len: usize,
    equal: impl FnMut(usize, usize) -> bool,
) -> Vec<(usize, usize)> {
    Grid { left_len, right_len, equal }.common_subsequence(MIN_TRAIL_STEPS)
}

/// Which list an edit skips an item of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Skip {
    Left,
    Right,
}

/// The furthest points that paths with a given number of edits reach.
///
/// A path is known by its number of left skips, which fixes its diagonal.
#[derive(Clone)]
struct Frontier {
    edits: usize,
    /// The left skips of the first path. Each further path has one more.
    first: usize,
    xs: Vec<usize>,
}

/// The last edit of each path of consecutive frontiers, one bit each.
#[derive(Default)]
struct Trail {
    /// For each frontier, the left skips of its first path and the position of that path's bit.
    rows: Vec<(usize, usize)>,
    words: Vec<u64>,
    steps: usize,
}

impl Trail {
    fn start_row(&mut self, first: usize) {
        self.rows.push((first, self.steps));
    }

    fn record(&mut self, skip: Skip) {
        if self.steps.is_multiple_of(64) {
            self.words.push(0);
        }
        self.words[self.steps / 64] |= u64::from(skip == Skip::Left) << (self.steps % 64);
        self.steps += 1;
    }

    /// Follows the path that ends with `left_skips` backwards and empties the trail. Returns the
    /// left skips that the path had where the trail began.
    fn unwind(&mut self, mut left_skips: usize, edits: &mut Vec<Skip>) -> usize {
        for &(first, start) in self.rows.iter().rev() {
            let step = start + left_skips - first;
            let skipped_left = self.words[step / 64] >> (step % 64) & 1 == 1;
            edits.push(if skipped_left { Skip::Left } else { Skip::Right });
            left_skips -= usize::from(skipped_left);
        }
        self.clear();
        left_skips
    }

    fn clear(&mut self) {
        self.rows.clear();
        self.words.clear();
        self.steps = 0;
    }
}

/// The edit graph of two lists.
struct Grid<F> {
    left_len: usize,
    right_len: usize,
    equal: F,
}

impl<F: FnMut(usize, usize) -> bool> Grid<F> {
    fn common_subsequence(&mut self, min_trail_steps: usize) -> Vec<(usize, usize)> {
        let edits = self.shortest_edits(min_trail_steps);
        let mut pairs = Vec::new();
        let (mut x, mut y) = (0, 0);
        for skip in edits.into_iter().map(Some).chain([None]) {
            let end = self.slide(x, y);
            pairs.extend((x..end).zip(y..));
            y += end - x + usize::from(skip == Some(Skip::Right));
            x = end + usize::from(skip == Some(Skip::Left));
        }
        pairs
    }

    fn shortest_edits(&mut self, min_trail_steps: usize) -> Vec<Skip> {
        let mut frontier = Frontier { edits: 0, first: 0, xs: vec![self.slide(0, 0)] };
        if (frontier.xs[0], frontier.xs[0]) == (self.left_len, self.right_len) {
            return Vec::new();
        }
        let mut trail = Trail::default();
        let mut trail_start = frontier.clone();
        let mut checkpoints = Vec::new();
        let mut checkpoint_bits = 0;
        let mut left_skips = loop {
            if let Some(left_skips) = self.advance(&mut frontier, &mut trail) {
                break left_skips;
            }
            // Letting the trail grow as large as the checkpoints keeps their sum near its least.
            if trail.steps >= min_trail_steps.max(checkpoint_bits) {
                checkpoint_bits += frontier.xs.len() * usize::BITS as usize;
                let start = std::mem::replace(&mut trail_start, frontier.clone());
                checkpoints.push((start, frontier.edits));
                trail.clear();
            }
        };

        let mut edits = Vec::with_capacity(frontier.edits);
        left_skips = trail.unwind(left_skips, &mut edits);
        while let Some((mut frontier, end)) = checkpoints.pop() {
            while frontier.edits < end {
                self.advance(&mut frontier, &mut trail);
            }
            left_skips = trail.unwind(left_skips, &mut edits);
        }
        edits.reverse();
        edits
    }

    /// Allows one more edit. Returns the left skips of the path that reaches both ends, if any.
    fn advance(&mut self, frontier: &mut Frontier, trail: &mut Trail) -> Option<usize> {
        let (at_right_end, at_left_end) = self.drop_overtaken(frontier);
        frontier.edits += 1;
        // Each new path extends the old one before it by a left skip, or the old one in its own
        // place by a right skip. A left skip wins only if it leads further.
        let mut after_left_skip = 0;
        if at_right_end {
            after_left_skip = frontier.xs.remove(0) + 1;
            frontier.first += 1;
        }
        if !at_left_end {
            frontier.xs.push(0);
        }
        trail.start_row(frontier.first);
        for (left_skips, x) in (frontier.first..).zip(&mut frontier.xs) {
            trail.record(if after_left_skip > *x { Skip::Left } else { Skip::Right });
            let start = after_left_skip.max(*x);
            after_left_skip = *x + 1;
            *x = self.slide(start, start + frontier.edits - 2 * left_skips);
            if *x == self.left_len && *x + frontier.edits - 2 * left_skips == self.right_len {
                return Some(left_skips);
            }
        }
        None
    }

    /// Drops the paths on the far side of one that has reached the end of a list: they would
    /// compare nothing more, and finish later. This keeps a short list cheap against a long one.
    ///
    /// Returns whether the first path is at the right list's end, and the last at the left one's.
    fn drop_overtaken(&self, frontier: &mut Frontier) -> (bool, bool) {
        let last = frontier.xs.iter().position(|&x| x == self.left_len);
        if let Some(last) = last {
            frontier.xs.truncate(last + 1);
        }
        let y = |(path, x): (usize, &usize)| x + frontier.edits - 2 * (frontier.first + path);
        let first = frontier.xs.iter().enumerate().map(y).rposition(|y| y == self.right_len);
        if let Some(first) = first {
            frontier.xs.drain(..first);
            frontier.first += first;
        }
        (first.is_some(), last.is_some())
    }

    /// Consumes equal pairs from `(x, y)` on, and returns the `x` after them.
    fn slide(&mut self, mut x: usize, mut y: usize) -> usize {
        while x < self.left_len && y < self.right_len && (self.equal)(x, y) {
            x += 1;
            y += 1;
        }
        x
    }
}
