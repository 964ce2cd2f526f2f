//! Decides from a line's indentation which profile or instance it belongs to.
//!
//! To LLVM, a line with N spaces belongs to level N, or to the innermost level if fewer are open.
//! That forgives extra spaces, but in a file indented in steps of two it puts the lines that follow
//! an instance inside it. This follows LLVM, but refuses a line that looks like part of another
//! level.

use super::parse_error::Cause;

#[derive(Default)]
pub(super) struct Nesting {
    /// The top-level profile, then each open instance.
    levels: Vec<Level>,
}

struct Level {
    /// The indentation of the line that opened the level.
    opener: usize,
    /// The indentation of the first line within it.
    first: Option<usize>,
}

impl Nesting {
    pub fn restart(&mut self) {
        self.levels.clear();
        self.open(0);
    }

    pub fn open(&mut self, indent: usize) {
        self.levels.push(Level { opener: indent, first: None });
    }

    /// Returns how many levels stay open for a line with `indent` spaces, which is at least 1.
    #[inline]
    pub fn place(&mut self, indent: usize) -> Result<usize, Cause> {
        self.levels.truncate(indent);
        let depth = self.levels.len();
        let level = &mut self.levels[depth - 1];
        let first = *level.first.get_or_insert(indent);
        if indent <= level.opener {
            // If the lines around it go in steps of one, only the opener had extra spaces.
            let regular = first == depth && self.levels[depth - 2].first == Some(depth - 1);
            if !(regular && indent == depth) {
                return Err(Cause::WideIndentation);
            }
        }
        Ok(depth)
    }
}
