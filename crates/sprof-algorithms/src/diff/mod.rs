//! A longest common subsequence, by the greedy forward algorithm of Myers (1986).
//!
//! The linear-space variant would pick other pairs among equally long subsequences. So the search
//! keeps one bit per step, which says where the step came from. When those bits outgrow a budget,
//! it drops them and keeps a checkpoint from which to compute them again.

/// How much of the trace is always kept: 4 MB, or about 8,000 edits.
const MIN_TRACE_WORDS: usize = 1 << 19;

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
    EditGraph { left_len, right_len, equal }.common_subsequence(MIN_TRACE_WORDS)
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

/// The last edit of each path of consecutive frontiers: one bit each, set for a left skip.
#[derive(Default)]
struct Trace {
    /// For each frontier, the left skips of its first path and where its words start.
    rows: Vec<(usize, usize)>,
    words: Vec<u64>,
}

impl Trace {
    fn start_row(&mut self, first: usize) {
        self.rows.push((first, self.words.len()));
    }

    /// Follows the path that ends with `left_skips` backwards and empties the trace. Returns the
    /// left skips that the path had where the trace began.
    fn backtrack(&mut self, mut left_skips: usize, edits: &mut Vec<Skip>) -> usize {
        for &(first, start) in self.rows.iter().rev() {
            let path = left_skips - first;
            let skipped_left = self.words[start + path / 64] >> (path % 64) & 1 == 1;
            edits.push(if skipped_left { Skip::Left } else { Skip::Right });
            left_skips -= usize::from(skipped_left);
        }
        self.clear();
        left_skips
    }

    fn clear(&mut self) {
        self.rows.clear();
        self.words.clear();
    }
}

/// The edit graph of two lists.
struct EditGraph<F> {
    left_len: usize,
    right_len: usize,
    equal: F,
}

impl<F: FnMut(usize, usize) -> bool> EditGraph<F> {
    fn common_subsequence(&mut self, min_trace_words: usize) -> Vec<(usize, usize)> {
        let edits = self.shortest_edits(min_trace_words);
        let mut pairs = Vec::new();
        let (mut x, mut y) = (0, 0);
        for skip in edits.into_iter().map(Some).chain([None]) {
            let end = self.follow_snake(x, y);
            pairs.extend((x..end).zip(y..));
            y += end - x + usize::from(skip == Some(Skip::Right));
            x = end + usize::from(skip == Some(Skip::Left));
        }
        pairs
    }

    fn shortest_edits(&mut self, min_trace_words: usize) -> Vec<Skip> {
        let mut frontier = Frontier { edits: 0, first: 0, xs: vec![self.follow_snake(0, 0)] };
        if (frontier.xs[0], frontier.xs[0]) == (self.left_len, self.right_len) {
            return Vec::new();
        }
        let mut trace = Trace::default();
        let mut trace_start = frontier.clone();
        let mut checkpoints = Vec::new();
        let mut checkpoint_words = 0;
        let mut left_skips = loop {
            if let Some(left_skips) = self.advance(&mut frontier, &mut trace) {
                break left_skips;
            }
            // Memory is least when the trace may grow as large as all the checkpoints together.
            if trace.words.len() >= min_trace_words.max(checkpoint_words) {
                checkpoint_words += frontier.xs.len();
                let start = std::mem::replace(&mut trace_start, frontier.clone());
                checkpoints.push((start, frontier.edits));
                trace.clear();
            }
        };

        let mut edits = Vec::with_capacity(frontier.edits);
        left_skips = trace.backtrack(left_skips, &mut edits);
        while let Some((mut frontier, end)) = checkpoints.pop() {
            while frontier.edits < end {
                self.advance(&mut frontier, &mut trace);
            }
            left_skips = trace.backtrack(left_skips, &mut edits);
        }
        edits.reverse();
        edits
    }

    /// Allows one more edit. Returns the left skips of the path that reaches both ends, if any.
    fn advance(&mut self, frontier: &mut Frontier, trace: &mut Trace) -> Option<usize> {
        let (at_right_end, at_left_end) = self.drop_exhausted_paths(frontier);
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
        trace.start_row(frontier.first);
        let mut left_skips = frontier.first;
        for xs in frontier.xs.chunks_mut(64) {
            let mut word = 0;
            for (bit, x) in xs.iter_mut().enumerate() {
                word |= u64::from(after_left_skip > *x) << bit;
                let start = after_left_skip.max(*x);
                after_left_skip = *x + 1;
                let y = start + frontier.edits - 2 * left_skips;
                *x = self.follow_snake(start, y);
                if *x == self.left_len && y + (*x - start) == self.right_len {
                    trace.words.push(word);
                    return Some(left_skips);
                }
                left_skips += 1;
            }
            trace.words.push(word);
        }
        None
    }

    /// Of the outermost paths that have used up a list, keeps only the innermost. The others can
    /// neither compare anything nor finish first. This keeps a short list cheap against a long one.
    ///
    /// Returns whether the first path has used up the right list, and the last the left one.
    fn drop_exhausted_paths(&self, frontier: &mut Frontier) -> (bool, bool) {
        let left_exhausted = frontier.xs.iter().rev().take_while(|&&x| x >= self.left_len).count();
        frontier.xs.truncate(frontier.xs.len() - left_exhausted.saturating_sub(1));

        let ys =
            (frontier.first..).zip(&frontier.xs).map(|(skips, x)| x + frontier.edits - 2 * skips);
        let right_exhausted = ys.take_while(|&y| y >= self.right_len).count();
        frontier.xs.drain(..right_exhausted.saturating_sub(1));
        frontier.first += right_exhausted.saturating_sub(1);
        (right_exhausted > 0, left_exhausted > 0)
    }

    /// Consumes equal pairs from `(x, y)` on, and returns the `x` after them.
    fn follow_snake(&mut self, mut x: usize, mut y: usize) -> usize {
        while x < self.left_len && y < self.right_len && (self.equal)(x, y) {
            x += 1;
            y += 1;
        }
        x
    }
}

#[cfg(test)]
mod tests;
