//! The text format, read in one pass.

mod fault;
mod lines;
mod nesting;
mod syntax;
mod truncation;

use std::io::Read;

use bytes::Bytes;
use rustc_hash::FxHashMap;

use self::fault::{Cause, Fault};
use self::nesting::Nesting;
use self::syntax::{Entry, Metadata};
use super::{base_location, detect};
use crate::error::{Error, Reason};
use crate::name_table::NameTable;
use crate::summary::Sums;
use crate::table::{Builder, Call, NodeIndex, Site, Table};
use crate::{Attributes, Format, Location, Name, ProfileFile, ReadOptions, Summary, Traits, tally};

/// `head` is the start of `input`, for telling what else the file might be.
pub(super) fn read(
    input: impl Read,
    head: &[u8],
    options: &ReadOptions,
) -> Result<ProfileFile, Error> {
    let mut reader = Reader::new(options);
    let mut lines = lines::Blocks::new(input);
    let mut number = 0u32;
    while let Some(block) = lines.next()? {
        let is_suspect = block.is_suspect();
        for line in block.lines() {
            number = number.saturating_add(1);
            let result = if is_suspect { reader.suspect_line(line) } else { reader.line(line) };
            result.map_err(|fault| fault.into_error(number, line, reader.started, head))?;
        }
    }
    if !reader.started {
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
    /// Whether a header has been seen, which is what makes the file a text profile.
    started: bool,
    /// The indentation of the latest metadata line, until a header or an instance follows it.
    metadata_indent: Option<usize>,
    /// The count that the latest line ended in, if it was a record without targets.
    last_count: Option<u64>,
    /// The node of the latest header, and the first node of the same function or context.
    root: (NodeIndex, NodeIndex),
    flat: Vec<NodeIndex>,
    /// Kept only to find sums that overflow.
    vtables: Vec<(NodeIndex, Call)>,
    // Reused from line to line.
    context: Vec<Site>,
    items: Vec<Call>,
}

impl Reader {
    fn new(options: &ReadOptions) -> Self {
        Self {
            builder: Builder::default(),
            names: NameTable::of_strings(Bytes::new()),
            traits: Traits { flow_sensitive: options.flow_sensitive, ..Traits::default() },
            nesting: Nesting::default(),
            started: false,
            metadata_indent: None,
            last_count: None,
            root: Default::default(),
            flat: Vec::new(),
            vtables: Vec::new(),
            context: Vec::new(),
            items: Vec::new(),
        }
    }

    #[inline(never)]
    fn suspect_line(&mut self, line: &[u8]) -> Result<(), Fault> {
        syntax::check_strays(line)?;
        self.line(line)
    }

    #[inline]
    fn line(&mut self, line: &[u8]) -> Result<(), Fault> {
        let Some((indent, text)) = syntax::indented(line)? else { return Ok(()) };
        self.last_count = None;
        if indent == 0 {
            return self.header(text);
        }
        if !self.started {
            return Err(Cause::IndentedHeader.into());
        }
        if text[0] == b'!' {
            return self.metadata(indent, syntax::metadata(text)?);
        }
        let (location, entry) = syntax::entry(text)?;
        let location = base_location(location, self.traits.flow_sensitive);
        self.enter_level(indent)?;
        let follows_metadata = self.metadata_indent == Some(indent);
        match entry {
            Entry::Record { count, targets } => self.record(location, count, targets)?,
            Entry::Vtables(items) => self.vtables(location, items)?,
            Entry::Instance { name, total } => {
                self.builder.open_instance(location, self.names.intern(Name::Text(name)))?;
                self.builder.current().total = total;
                self.nesting.open(indent);
                self.metadata_indent = None;
            }
        }
        if follows_metadata { Err(Cause::AfterMetadata.into()) } else { Ok(()) }
    }

    /// Closes the instances that a line with this indentation is not part of.
    #[inline]
    fn enter_level(&mut self, indent: usize) -> Result<(), Fault> {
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

    fn header(&mut self, text: &[u8]) -> Result<(), Fault> {
        let (name, total, head) = syntax::header(text)?;
        let is_context = name.starts_with(b"[");
        let was_started = std::mem::replace(&mut self.started, true);
        self.context.clear();
        if is_context {
            syntax::context(name, |name, location| {
                self.context.push(Site { name: self.names.intern(Name::Text(name)), location });
            })?;
        } else {
            self.context.push(Site::leaf(self.names.intern(Name::Text(name))));
        }
        if was_started && is_context != self.traits.context_sensitive {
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

    #[inline]
    fn record(&mut self, location: Location, count: u64, targets: &[u8]) -> Result<(), Fault> {
        self.builder.add_record(location, count);
        if targets.is_empty() {
            self.last_count = Some(count);
            return Ok(());
        }
        self.read_items(location, targets, syntax::target)?;
        // A target that one line names twice keeps its last count.
        for run in self.items.chunk_by(|a, b| a.name == b.name) {
            self.builder.add_call(run[run.len() - 1]);
        }
        Ok(())
    }

    fn vtables(&mut self, location: Location, items: &[u8]) -> Result<(), Fault> {
        self.read_items(location, items, syntax::vtable)?;
        if self.items.windows(2).any(|pair| pair[0].name == pair[1].name) {
            return Err(Cause::RepeatedVtable.into());
        }
        let node = self.builder.current_index();
        self.vtables.extend(self.items.iter().map(|&item| (node, item)));
        Ok(())
    }

    /// Parses a list of `NAME:COUNT` into `self.items`, with equal names side by side.
    fn read_items(
        &mut self,
        location: Location,
        mut text: &[u8],
        parse: impl Fn(&[u8]) -> Result<syntax::Item<'_>, Cause>,
    ) -> Result<(), Cause> {
        self.items.clear();
        while !text.is_empty() {
            let syntax::Item { name, count, rest } = parse(text)?;
            self.items.push(Call { location, name: self.names.intern(Name::Text(name)), count });
            text = rest;
        }
        self.items.sort_by_key(|item| item.name);
        Ok(())
    }

    fn metadata(&mut self, indent: usize, metadata: Metadata) -> Result<(), Fault> {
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
    ) -> Result<ProfileFile, Error> {
        let end = truncation::End {
            root: self.root.0,
            node: self.builder.current_index(),
            count: self.last_count,
        };
        self.close_to(0)?;
        let looks_cut = !ended_in_newline && end.looks_cut(self.builder.table());

        let Self { builder, names, traits, mut flat, vtables, .. } = self;
        let (mut table, repeats) = builder.finish();
        let vtables = vtables.into_iter().map(|(node, item)| (repeats.first_mention(node), item));
        if let Some(node) = repeats.saturated.or_else(|| saturated_vtable(vtables)) {
            return Err(overflow(names.get(table[node].name)));
        }
        if options.skip_flat && !flat.is_empty() {
            flat.sort_unstable();
            flat.dedup();
            table.drop_roots(&flat);
        }
        let summary = summarize(&table, &names, traits, options);
        let mut file = ProfileFile::decoded(Format::Text, traits, summary, names, table);
        file.warnings.extend(looks_cut.then(|| truncation::WARNING.to_owned()));
        Ok(file)
    }
}

fn saturated_vtable(mut items: impl Iterator<Item = (NodeIndex, Call)>) -> Option<NodeIndex> {
    let mut sums = FxHashMap::default();
    let saturates = |&(node, item): &(NodeIndex, Call)| {
        tally::add(sums.entry((node, item.location, item.name)).or_default(), item.count)
    };
    items.find(saturates).map(|(node, _)| node)
}

fn overflow(function: Name<'_>) -> Error {
    Error::new(Reason::CounterOverflow)
        .note(format!("repeated entries of {function} add up to more than {}", u64::MAX))
        .note("remove the repeats, or scale the counts down")
}

fn summarize(table: &Table, names: &NameTable, traits: Traits, options: &ReadOptions) -> Summary {
    if traits.context_sensitive && options.contextless_summary != Some(false) {
        Summary::contextless(table, names, Sums::Wrap)
    } else {
        Summary::of(table, Sums::Wrap)
    }
}
