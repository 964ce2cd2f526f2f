//! The text format, read in one pass.

mod lines;
mod nesting;
mod parse_error;
mod syntax;
mod truncation;

use std::io::Read;

use rustc_hash::FxHashMap;

use self::nesting::Nesting;
use self::parse_error::{Cause, ParseError};
use self::syntax::{Entry, Item, Metadata};
use super::{FileInfo, base_location, detect};
use crate::error::{Error, Reason};
use crate::name_table::{NameId, NameTable};
use crate::summary::Overflow;
use crate::table::builder::Builder;
use crate::table::{CallTarget, ContextFrame, NodeIndex, Table};
use crate::{Attributes, Location, Name, ReadOptions, Record, Summary, Traits, counts};

/// `head` is the start of `input`, for telling what else the file might be.
pub(super) fn read(
    input: impl Read,
    head: &[u8],
    options: &ReadOptions,
) -> Result<(FileInfo, Table), Error> {
    let traits = Traits { flow_sensitive: options.flow_sensitive, ..Traits::default() };
    let mut reader = Reader { traits, ..Reader::default() };
    let mut blocks = lines::Blocks::new(input);
    while let Some(block) = blocks.next()? {
        reader.block(block).map_err(|(line, error)| {
            error.into_error(reader.line_number, line, reader.started, head)
        })?;
    }
    if !reader.started {
        return Err(detect::unrecognized(
            head,
            "the file has only blank lines and comments".into(),
        ));
    }
    reader.finish(blocks.ended_in_newline(), options)
}

#[derive(Default)]
struct Reader {
    builder: Builder,
    names: NameTable,
    traits: Traits,
    line_number: u32,
    /// Whether a header has been seen, which is what makes the file a text profile.
    started: bool,
    nesting: Nesting,
    /// The indentation of the latest metadata line, until a header or an instance follows it.
    metadata_indent: Option<usize>,
    /// The count that the latest line ended in, if it was a record without targets.
    last_count: Option<u64>,
    /// The node of the latest header, and the first node of the same function or context.
    root: (NodeIndex, NodeIndex),
    flat: Vec<NodeIndex>,
    /// Kept only to find sums that overflow.
    vtables: Vec<(NodeIndex, CallTarget)>,
    own_lines: Vec<u8>,
    // Reused from line to line.
    context: Vec<ContextFrame>,
    items: Vec<(NameId, u64)>,
}

impl Reader {
    /// Reads whole lines. Fails with the first bad one.
    fn block<'a>(&mut self, mut text: &'a [u8]) -> Result<(), (&'a [u8], ParseError)> {
        let may_have_stray_bytes = syntax::may_have_stray_bytes(text);
        while !text.is_empty() {
            self.line_number = self.line_number.saturating_add(1);
            let (outcome, rest) = match syntax::plain_record(text).filter(|_| self.started) {
                Some((indent, record, rest)) => (self.plain_record(indent, record), rest),
                None => {
                    let (line, rest) = syntax::split_at_first(b'\n', text);
                    (self.line(line, may_have_stray_bytes), rest)
                }
            };
            outcome.map_err(|error| (syntax::split_at_first(b'\n', text).0, error))?;
            text = rest;
        }
        Ok(())
    }

    fn line(&mut self, line: &[u8], may_have_stray_bytes: bool) -> Result<(), ParseError> {
        if may_have_stray_bytes {
            syntax::check_stray_bytes(line)?;
        }
        let Some((indent, text)) = syntax::indented(line)? else {
            if line.trim_ascii().starts_with(b"# sprof.") {
                self.own_lines.extend(line.trim_ascii().iter().chain(b"\n"));
            }
            return Ok(());
        };
        self.last_count = None;
        match text {
            _ if indent == 0 => self.header(text),
            _ if !self.started => Err(Cause::IndentedHeader.into()),
            [b'!', ..] => self.metadata(indent, syntax::metadata(text)?),
            _ => self.entry(indent, text),
        }
    }

    #[inline(always)]
    fn plain_record(&mut self, indent: usize, record: Record) -> Result<(), ParseError> {
        let location = self.locate(indent, record.location)?;
        self.builder.add_record(location, record.count);
        self.last_count = Some(record.count);
        Ok(())
    }

    fn entry(&mut self, indent: usize, text: &[u8]) -> Result<(), ParseError> {
        let (location, entry) = syntax::entry(text)?;
        match entry {
            Entry::Record { count, targets: [] } => {
                self.plain_record(indent, Record { location, count })?;
            }
            Entry::Record { count, targets } => {
                self.parse_items(targets, syntax::target)?;
                let location = self.locate(indent, location)?;
                self.builder.add_record(location, count);
                // A target that one line names twice keeps its last count.
                for run in self.items.chunk_by(|a, b| a.0 == b.0) {
                    let (name, count) = run[run.len() - 1];
                    self.builder.add_call(CallTarget { location, name, count });
                }
            }
            Entry::Vtables(items) => {
                self.parse_items(items, syntax::vtable)?;
                if self.items.windows(2).any(|pair| pair[0].0 == pair[1].0) {
                    return Err(Cause::RepeatedVtable.into());
                }
                let location = self.locate(indent, location)?;
                let node = self.builder.current_index();
                let entry = |&(name, count)| (node, CallTarget { location, name, count });
                self.vtables.extend(self.items.iter().map(entry));
            }
            Entry::Instance { name, total } => {
                let name = self.names.intern(Name::Text(name));
                let location = self.locate(indent, location)?;
                self.builder.open_instance(location, name)?;
                self.builder.current().total = total;
                self.nesting.open(indent);
                self.metadata_indent = None;
            }
        }
        Ok(())
    }

    /// Reads a list of `NAME:COUNT` into `self.items`, with equal names side by side.
    #[inline]
    fn parse_items(
        &mut self,
        mut text: &[u8],
        parse: impl Fn(&[u8]) -> Result<Item<'_>, Cause>,
    ) -> Result<(), Cause> {
        self.items.clear();
        while !text.is_empty() {
            let Item { name, count, rest } = parse(text)?;
            self.items.push((self.names.intern(Name::Text(name)), count));
            text = rest;
        }
        self.items.sort_by_key(|&(name, _)| name);
        Ok(())
    }

    /// Enters the level of an entry, and returns its location as the profile keeps it.
    #[inline(always)]
    fn locate(&mut self, indent: usize, location: Location) -> Result<Location, ParseError> {
        self.enter_level(indent)?;
        if self.metadata_indent == Some(indent) {
            return Err(Cause::AfterMetadata.into());
        }
        Ok(base_location(location, self.traits.flow_sensitive))
    }

    /// Closes the instances that a line with this indentation is not part of.
    #[inline]
    fn enter_level(&mut self, indent: usize) -> Result<(), ParseError> {
        let depth = self.nesting.place(indent)?;
        Ok(self.close_to(depth)?)
    }

    #[inline]
    fn close_to(&mut self, depth: usize) -> Result<(), Error> {
        while self.builder.depth() > depth {
            self.builder.close()?;
        }
        Ok(())
    }

    fn header(&mut self, text: &[u8]) -> Result<(), ParseError> {
        let (name, total, head) = syntax::header(text)?;
        self.started = true;
        self.context.clear();
        let mut add_frame = |name, location| {
            self.context.push(ContextFrame { name: self.names.intern(Name::Text(name)), location });
        };
        let is_context = name.starts_with(b"[");
        match is_context {
            true => syntax::context(name, add_frame)?,
            false => add_frame(name, Location::default()),
        }
        if self.builder.depth() > 0 && is_context != self.traits.context_sensitive {
            return Err(Cause::MixedContexts.into());
        }
        self.traits.context_sensitive = is_context;

        self.close_to(0)?;
        let root = self.builder.open_root(&self.context);
        self.root = (self.builder.current_index(), self.builder.table().root_node(root));
        let node = self.builder.current();
        (node.total, node.head) = (total, head);
        self.nesting.restart();
        self.metadata_indent = None;
        Ok(())
    }

    fn metadata(&mut self, indent: usize, metadata: Metadata) -> Result<(), ParseError> {
        self.enter_level(indent)?;
        self.metadata_indent = Some(indent);
        let is_top_level = self.builder.depth() == 1;
        let node = self.builder.current();
        // In LLVM every metadata line assigns the attributes, so the other kinds clear them.
        let attributes = node.assigned_attributes.insert(Attributes::default());
        match metadata {
            Metadata::Attributes(bits) => {
                *attributes = bits;
                self.traits.pre_inlined |= bits.contains(Attributes::SHOULD_BE_INLINED);
            }
            Metadata::Checksum(0) => {}
            Metadata::Checksum(checksum) => {
                node.checksum = checksum;
                self.traits.probe_based |= is_top_level;
            }
            Metadata::Flat if is_top_level => self.flat.push(self.root.1),
            Metadata::Flat => return Err(Cause::NestedFlat.into()),
        }
        Ok(())
    }

    fn finish(
        mut self,
        ended_in_newline: bool,
        options: &ReadOptions,
    ) -> Result<(FileInfo, Table), Error> {
        let end = truncation::End {
            root: self.root.0,
            node: self.builder.current_index(),
            count: self.last_count,
        };
        self.close_to(0)?;
        let looks_cut = !ended_in_newline && end.looks_cut(self.builder.table());

        let Self { builder, names, traits, mut flat, vtables, own_lines, .. } = self;
        let (mut table, duplicates) = builder.finish();
        let has_vtables = !vtables.is_empty();
        let vtables = vtables.into_iter().map(|(node, item)| (duplicates.merged_into(node), item));
        if let Some(node) = duplicates.saturated.or_else(|| saturated_vtable(vtables)) {
            return Err(overflow_error(names.get(table[node].name)));
        }
        if options.skip_flat && !flat.is_empty() {
            flat.sort_unstable();
            flat.dedup();
            table.drop_roots(&flat);
        }
        let summary = summarize(&table, &names, traits, options);
        let warnings = Vec::from_iter(looks_cut.then(|| truncation::WARNING.to_owned()));
        Ok((
            FileInfo { traits, summary, names, has_vtables, warnings, own_lines: own_lines.into() },
            table,
        ))
    }
}

fn saturated_vtable(mut items: impl Iterator<Item = (NodeIndex, CallTarget)>) -> Option<NodeIndex> {
    let mut sums = FxHashMap::default();
    let saturates = |&(node, item): &(NodeIndex, CallTarget)| {
        counts::add(sums.entry((node, item.location, item.name)).or_default(), item.count)
    };
    items.find(saturates).map(|(node, _)| node)
}

fn overflow_error(function: Name<'_>) -> Error {
    Error::new(Reason::CounterOverflow)
        .note(format!("repeated entries of {function} add up to more than {}", u64::MAX))
        .note("remove the duplicates, or scale the counts down")
}

fn summarize(table: &Table, names: &NameTable, traits: Traits, options: &ReadOptions) -> Summary {
    if traits.context_sensitive && options.contextless_summary != Some(false) {
        Summary::contextless(table, names, Overflow::Wrap)
    } else {
        Summary::of(table, Overflow::Wrap)
    }
}
