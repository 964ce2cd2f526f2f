//! The text format, read in one pass.

mod batch;
mod lines;
mod nesting;
mod parse_error;
mod syntax;
mod truncation;

use std::io::Read;
use std::vec::IntoIter;

use bytes::Bytes;
use rustc_hash::FxHashMap;

use self::batch::{Batch, Kind, Statement};
use self::nesting::Nesting;
use self::parse_error::{Cause, ParseError};
use self::syntax::Metadata;
use super::{FileInfo, base_location, detect};
use crate::error::{Error, Reason};
use crate::name_table::{NameId, NameTable};
use crate::summary::Overflow;
use crate::table::builder::Builder;
use crate::table::{CallTarget, ContextFrame, NodeIndex, Table};
use crate::{Attributes, Location, Name, ReadOptions, Summary, Traits, counts};

/// `head` is the start of `input`, for telling what else the file might be.
pub(super) fn read(
    input: impl Read,
    head: &[u8],
    options: &ReadOptions,
) -> Result<(FileInfo, Table), Error> {
    let mut reader = Reader::new(options);
    let mut lines = lines::Blocks::new(input);
    let (mut first_number, mut started) = (1u32, false);
    while let Some(block) = lines.next()? {
        let batch = Batch::parse(&block, started);
        let length = batch.lines;
        started = batch.started;
        reader.batch(batch).map_err(|(position, parse_error)| {
            let line = block.lines().nth(position as usize).unwrap_or_default();
            parse_error.into_error(first_number.saturating_add(position), line, started, head)
        })?;
        first_number = first_number.saturating_add(length);
    }
    if !started {
        return Err(detect::unrecognized(
            head,
            "the file has only blank lines and comments".into(),
        ));
    }
    reader.finish(lines.ended_in_newline(), options)
}

struct Reader {
    builder: Builder,
    names: NameTable,
    traits: Traits,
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
    // Reused from line to line.
    context: Vec<ContextFrame>,
    items: Vec<CallTarget>,
}

/// The parts of a batch that its remaining statements own.
struct Operands {
    names: IntoIter<NameId>,
    frames: IntoIter<Location>,
    counts: IntoIter<u64>,
}

impl Reader {
    fn new(options: &ReadOptions) -> Self {
        Self {
            builder: Builder::default(),
            names: NameTable::of_strings(Bytes::new()),
            traits: Traits { flow_sensitive: options.flow_sensitive, ..Traits::default() },
            nesting: Nesting::default(),
            metadata_indent: None,
            last_count: None,
            root: Default::default(),
            flat: Vec::new(),
            vtables: Vec::new(),
            context: Vec::new(),
            items: Vec::new(),
        }
    }

    /// Fails with the position of the first bad line.
    fn batch(&mut self, batch: Batch<'_>) -> Result<(), (u32, ParseError)> {
        let mut operands = Operands {
            names: self.names.intern_all(&batch.names).into_iter(),
            frames: batch.frames.into_iter(),
            counts: batch.counts.into_iter(),
        };
        for Statement { line, indent, kind } in batch.statements {
            self.statement(indent as usize, kind, &mut operands)
                .map_err(|parse_error| (line, parse_error))?;
        }
        batch.parse_error.map_or(Ok(()), |cause| Err((batch.lines, cause.into())))
    }

    #[inline]
    fn statement(
        &mut self,
        indent: usize,
        kind: Kind,
        rest: &mut Operands,
    ) -> Result<(), ParseError> {
        self.last_count = None;
        let follows_metadata = self.metadata_indent == Some(indent);
        match kind {
            Kind::Header { total, head, is_context, length } => {
                self.take_context(length, rest);
                return self.header(total, head, is_context);
            }
            Kind::Metadata(metadata) => return self.metadata(indent, metadata),
            Kind::Record { location, count, length } => {
                let location = self.locate(indent, location)?;
                self.builder.add_record(location, count);
                if length == 0 {
                    self.last_count = Some(count);
                } else {
                    self.take_items(location, length, rest);
                    self.targets();
                }
            }
            Kind::Vtables { location, length } => {
                let location = self.locate(indent, location)?;
                self.take_items(location, length, rest);
                self.vtables()?;
            }
            Kind::Instance { location, total } => {
                let location = self.locate(indent, location)?;
                let name = rest.names.next().expect("an instance has a name");
                self.builder.open_instance(location, name)?;
                self.builder.current().total = total;
                self.nesting.open(indent);
                self.metadata_indent = None;
            }
        }
        if follows_metadata { Err(Cause::AfterMetadata.into()) } else { Ok(()) }
    }

    fn take_context(&mut self, length: u32, rest: &mut Operands) {
        let frames = rest.frames.by_ref().take(length as usize).zip(&mut rest.names);
        self.context.clear();
        self.context.extend(frames.map(|(location, name)| ContextFrame { name, location }));
    }

    /// Fills `self.items`, with equal names side by side.
    #[inline]
    fn take_items(&mut self, location: Location, length: u32, rest: &mut Operands) {
        let items = rest.counts.by_ref().take(length as usize).zip(&mut rest.names);
        self.items.clear();
        self.items.extend(items.map(|(count, name)| CallTarget { location, name, count }));
        self.items.sort_by_key(|item| item.name);
    }

    /// Enters the level of a line, and returns its location as the profile keeps it.
    #[inline]
    fn locate(&mut self, indent: usize, location: Location) -> Result<Location, ParseError> {
        self.enter_level(indent)?;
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

    fn header(&mut self, total: u64, head: u64, is_context: bool) -> Result<(), ParseError> {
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

    /// A target that one line names twice keeps its last count.
    fn targets(&mut self) {
        for run in self.items.chunk_by(|a, b| a.name == b.name) {
            self.builder.add_call(run[run.len() - 1]);
        }
    }

    fn vtables(&mut self) -> Result<(), ParseError> {
        if self.items.windows(2).any(|pair| pair[0].name == pair[1].name) {
            return Err(Cause::RepeatedVtable.into());
        }
        let node = self.builder.current_index();
        self.vtables.extend(self.items.iter().map(|&item| (node, item)));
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

        let Self { builder, names, traits, mut flat, vtables, .. } = self;
        let (mut table, duplicates) = builder.finish();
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
        Ok((FileInfo { traits, summary, names, warnings }, table))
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
