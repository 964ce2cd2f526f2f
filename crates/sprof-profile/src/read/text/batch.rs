//! Parses a block of lines into statements, whose names can then be looked up all together.

use super::lines::Block;
use super::parse_error::Cause;
use super::syntax::{self, Entry, Item, Metadata};
use crate::{Location, Name};

/// In a block of a profile with long names.
const USUAL_LINES: usize = 4096;

pub(super) struct Batch<'a> {
    pub statements: Vec<Statement>,
    /// Each name that the statements mention, in their order.
    pub names: Vec<Name<'a>>,
    /// The location of each frame of each header.
    pub frames: Vec<Location>,
    /// The count of each call target and vtable.
    pub counts: Vec<u64>,
    /// How many lines were parsed.
    pub lines: u32,
    /// What is wrong with the line after those, if the block has one.
    pub parse_error: Option<Cause>,
    /// Whether a header has been seen, which is what makes the file a text profile.
    pub started: bool,
}

pub(super) struct Statement {
    /// Its position in the block.
    pub line: u32,
    pub indent: u32,
    pub kind: Kind,
}

/// A length tells how many of the batch's names, and of its frames or counts, belong to the line.
pub(super) enum Kind {
    Header { total: u64, head: u64, is_context: bool, length: u32 },
    Record { location: Location, count: u64, length: u32 },
    Vtables { location: Location, length: u32 },
    Instance { location: Location, total: u64 },
    Metadata(Metadata),
}

impl<'a> Batch<'a> {
    pub fn parse(block: &Block<'a>, started: bool) -> Self {
        let mut batch = Self {
            statements: Vec::with_capacity(USUAL_LINES),
            names: Vec::with_capacity(USUAL_LINES / 2),
            frames: Vec::new(),
            counts: Vec::with_capacity(USUAL_LINES / 2),
            lines: 0,
            parse_error: None,
            started,
        };
        let may_have_stray_bytes = block.may_have_stray_bytes();
        let parsed = block.lines().try_for_each(|line| {
            if may_have_stray_bytes {
                syntax::check_stray_bytes(line)?;
            }
            if let Some((indent, text)) = syntax::indented(line)? {
                let kind = if indent == 0 { batch.header(text)? } else { batch.body(text)? };
                batch.statements.push(Statement { line: batch.lines, indent: indent as u32, kind });
            }
            batch.lines += 1;
            Ok(())
        });
        Self { parse_error: parsed.err(), ..batch }
    }

    fn header(&mut self, text: &'a [u8]) -> Result<Kind, Cause> {
        let (name, total, head) = syntax::header(text)?;
        self.started = true;
        let (is_context, start) = (name.starts_with(b"["), self.frames.len());
        let mut add_frame = |name, location| {
            self.names.push(Name::Text(name));
            self.frames.push(location);
        };
        match is_context {
            true => syntax::context(name, add_frame)?,
            false => add_frame(name, Location::default()),
        }
        Ok(Kind::Header { total, head, is_context, length: (self.frames.len() - start) as u32 })
    }

    #[inline]
    fn body(&mut self, text: &'a [u8]) -> Result<Kind, Cause> {
        if !self.started {
            return Err(Cause::IndentedHeader);
        }
        if text[0] == b'!' {
            return syntax::metadata(text).map(Kind::Metadata);
        }
        let (location, entry) = syntax::entry(text)?;
        Ok(match entry {
            Entry::Record { count, targets } => {
                Kind::Record { location, count, length: self.list(targets, syntax::target)? }
            }
            Entry::Vtables(items) => {
                Kind::Vtables { location, length: self.list(items, syntax::vtable)? }
            }
            Entry::Instance { name, total } => {
                self.names.push(Name::Text(name));
                Kind::Instance { location, total }
            }
        })
    }

    /// Takes in a list of `NAME:COUNT`, and returns its length.
    #[inline]
    fn list(
        &mut self,
        mut text: &'a [u8],
        parse: impl Fn(&[u8]) -> Result<Item<'_>, Cause>,
    ) -> Result<u32, Cause> {
        let start = self.counts.len();
        while !text.is_empty() {
            let Item { name, count, rest } = parse(text)?;
            self.names.push(Name::Text(name));
            self.counts.push(count);
            text = rest;
        }
        Ok((self.counts.len() - start) as u32)
    }
}
