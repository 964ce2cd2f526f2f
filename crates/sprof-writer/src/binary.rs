//! Writes a draft in LLVM's extensible binary format.
//!
//! Nothing is compressed, so that an LLVM without zlib reads the file, and a compile maps only the
//! pages that it needs.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use sprof_layout::Layout;
use sprof_profile::format::{MAGIC, MAX_OFFSET, VERSION, flag, section};
use sprof_profile::{Attributes, Location, Summary, own_section, raw_sections};

use crate::draft::{Context, Draft, Spelling, hash_in_name};
use crate::samples::{Name, Samples};

/// The size of a section's entry in the table: its type, flags, offset and size.
const ENTRY_SIZE: usize = 4 * size_of::<u64>();

/// LLVM refuses a record or a frame whose offset is too large.
pub fn can_hold(draft: &Draft) -> bool {
    let frames = draft.functions.keys().flat_map(|it| &it.callers).map(|(_, call)| call);
    let records = draft.all_samples().flat_map(|samples| samples.records.keys());
    frames.chain(records).all(|location| location.offset <= MAX_OFFSET)
}

/// `note` becomes sprof's own section.
pub fn encode(draft: &Draft, note: Vec<u8>) -> Vec<u8> {
    let encoder = Encoder::new(draft);
    let (offsets, profiles) = encoder.profiles();
    // LLVM reads the sections in this order, and each may refer to the earlier ones.
    file(&[
        encoder.summary(),
        encoder.name_table(),
        encoder.context_table(),
        offsets,
        profiles,
        encoder.symbol_list(),
        encoder.metadata(),
        Section { bytes: note, ..Section::new(section::SPROF, 0) },
    ])
}

/// The same file with other `layouts`. The samples keep their bytes, so the code that a compiler
/// makes of them keeps its shape. Returns nothing for a file in another format.
pub fn replace_layouts(profile: &[u8], layouts: &[Layout]) -> Option<Vec<u8>> {
    let mut own = Section::new(section::SPROF, 0);
    layouts.iter().for_each(|layout| own.bytes.extend(format!("{layout}\n").bytes()));
    let lines = own_section(profile).unwrap_or_default().split_inclusive(|&byte| byte == b'\n');
    own.bytes.extend(lines.filter(|line| !Layout::is_line(line)).flatten());
    let others = raw_sections(profile)?.into_iter().filter(|it| it.kind != section::SPROF);
    let copies =
        others.map(|it| Section { kind: it.kind, flags: it.flags, bytes: it.bytes.into() });
    Some(file(&Vec::from_iter(copies.chain([own]))))
}

fn file(sections: &[Section]) -> Vec<u8> {
    let mut header = Section::new(0, 0);
    header.bytes.extend(MAGIC);
    header.number(VERSION);
    header.word(sections.len() as u64);
    let mut offset = header.bytes.len() + sections.len() * ENTRY_SIZE;
    for Section { kind, flags, bytes } in sections {
        for word in [*kind, *flags, offset as u64, bytes.len() as u64] {
            header.word(word);
        }
        offset += bytes.len();
    }
    sections.iter().for_each(|section| header.bytes.extend(&section.bytes));
    header.bytes
}

struct Section {
    kind: u64,
    flags: u64,
    bytes: Vec<u8>,
}

impl Section {
    fn new(kind: u64, flags: u64) -> Self {
        Self { kind, flags, bytes: Vec::new() }
    }

    fn number(&mut self, number: u64) {
        leb128::write::unsigned(&mut self.bytes, number).expect("a vector takes every write");
    }

    fn size(&mut self, size: usize) {
        self.number(size as u64);
    }

    fn word(&mut self, word: u64) {
        self.bytes.extend(word.to_le_bytes());
    }

    fn string(&mut self, string: &[u8]) {
        self.bytes.extend(string);
        self.bytes.push(0);
    }

    fn location(&mut self, location: Location) {
        self.number(location.offset.into());
        self.number(location.discriminator.into());
    }
}

fn flag_if(is_set: bool, flag: u64) -> u64 {
    if is_set { flag } else { 0 }
}

/// The frames of a context, of which the last is the function itself.
fn frames(context: &Context) -> impl Iterator<Item = (&Name, Location)> {
    let callers = context.callers.iter().map(|(name, call)| (name, *call));
    callers.chain([(&context.function, Location::default())])
}

struct Encoder<'a> {
    draft: &'a Draft,
    names: Vec<&'a Name>,
    name_indices: FxHashMap<&'a Name, usize>,
    /// Each context comes just before those that extend it, which LLVM relies on to load a
    /// function together with its callees.
    functions: Vec<(&'a Context, &'a Samples)>,
}

impl<'a> Encoder<'a> {
    fn new(draft: &'a Draft) -> Self {
        let names = Vec::from_iter(draft.names());
        let mut functions = Vec::from_iter(&draft.functions);
        functions.sort_by(|a, b| frames(a.0).cmp(frames(b.0)));
        Self { draft, name_indices: names.iter().copied().zip(0..).collect(), names, functions }
    }

    fn name(&self, out: &mut Section, name: &Name) {
        out.size(self.name_indices[name]);
    }

    /// Refers to one of `functions`: by its context if there are contexts, and else by its name.
    fn key(&self, out: &mut Section, index: usize) {
        match self.draft.context_sensitive {
            true => out.size(index),
            false => self.name(out, &self.functions[index].0.function),
        }
    }

    fn summary(&self) -> Section {
        let should_inline = |it: &Samples| it.attributes.contains(Attributes::SHOULD_BE_INLINED);
        let flags = flag_if(self.draft.partial, flag::PARTIAL)
            | flag_if(self.draft.context_sensitive, flag::CONTEXT_SENSITIVE)
            | flag_if(self.draft.flow_sensitive, flag::FLOW_SENSITIVE)
            | flag_if(self.draft.all_samples().any(should_inline), flag::PRE_INLINED);
        let (mut out, summary) = (Section::new(section::SUMMARY, flags), summarize(self.draft));
        let Summary { total_count, max_count, max_function_count, num_counts, .. } = summary;
        for number in [total_count, max_count, max_function_count, num_counts] {
            out.number(number);
        }
        out.number(summary.num_functions);
        out.size(summary.entries.len());
        for entry in summary.entries {
            out.number(entry.cutoff.into());
            out.number(entry.min_count);
            out.number(entry.num_counts);
        }
        out
    }

    fn name_table(&self) -> Section {
        let is_hashed = self.draft.spelling != Spelling::Symbols;
        let flags = flag_if(is_hashed, flag::MD5 | flag::FIXED_LENGTH_MD5)
            | flag_if(self.draft.keeps_uniq_suffix(), flag::UNIQ_SUFFIX);
        let mut out = Section::new(section::NAMES, flags);
        out.size(self.names.len());
        for name in &self.names {
            if is_hashed { out.word(hash_in_name(name).0) } else { out.string(name) }
        }
        out
    }

    fn context_table(&self) -> Section {
        let mut out = Section::new(section::CONTEXTS, 0);
        let listed = if self.draft.context_sensitive { &self.functions[..] } else { &[] };
        out.size(listed.len());
        for (context, _) in listed {
            out.size(frames(context).count());
            for (name, location) in frames(context) {
                self.name(&mut out, name);
                out.location(location);
            }
        }
        out
    }

    /// The table of where each profile starts, and the profiles.
    fn profiles(&self) -> (Section, Section) {
        let order = flag_if(self.draft.context_sensitive, flag::ORDERED);
        let mut offsets = Section::new(section::OFFSETS, order);
        let mut profiles = Section::new(section::PROFILES, 0);
        offsets.size(self.functions.len());
        for (index, (_, samples)) in self.functions.iter().enumerate() {
            self.key(&mut offsets, index);
            offsets.size(profiles.bytes.len());
            profiles.number(samples.head);
            self.key(&mut profiles, index);
            self.body(&mut profiles, samples);
        }
        (offsets, profiles)
    }

    fn body(&self, out: &mut Section, samples: &Samples) {
        out.number(samples.total);
        out.size(samples.records.len());
        for (&location, record) in &samples.records {
            out.location(location);
            out.number(record.count);
            out.size(record.targets.len());
            for (name, &count) in &record.targets {
                self.name(out, name);
                out.number(count);
            }
        }
        self.inlinees(out, samples, Self::body);
    }

    fn inlinees(
        &self,
        out: &mut Section,
        samples: &Samples,
        write: fn(&Self, &mut Section, &Samples),
    ) {
        out.size(samples.inlinees.len());
        for ((call, name), inlinee) in &samples.inlinees {
            out.location(*call);
            self.name(out, name);
            write(self, out, inlinee);
        }
    }

    fn symbol_list(&self) -> Section {
        let mut out = Section::new(section::SYMBOLS, 0);
        self.draft.symbols.iter().for_each(|symbol| out.string(symbol));
        out
    }

    fn metadata(&self) -> Section {
        let has_probes = self.functions.iter().any(|(_, samples)| samples.checksum != 0);
        let has_attributes = self.draft.context_sensitive
            || self.draft.all_samples().any(|samples| samples.attributes.bits() != 0);
        let flags =
            flag_if(has_probes, flag::PROBE_BASED) | flag_if(has_attributes, flag::HAS_ATTRIBUTES);
        let mut out = Section::new(section::METADATA, flags);
        for (index, (_, samples)) in self.functions.iter().enumerate().filter(|_| flags != 0) {
            self.key(&mut out, index);
            self.metadata_block(&mut out, samples);
        }
        out
    }

    fn metadata_block(&self, out: &mut Section, samples: &Samples) {
        if out.flags & flag::PROBE_BASED != 0 {
            out.number(samples.checksum);
        }
        if out.flags & flag::HAS_ATTRIBUTES != 0 {
            out.number(samples.attributes.bits().into());
        }
        if !self.draft.context_sensitive {
            self.inlinees(out, samples, Self::metadata_block);
        }
    }
}

/// LLVM takes its thresholds from the sum of each function's contexts.
fn summarize(draft: &Draft) -> Summary {
    if !draft.context_sensitive {
        return summarize_functions(draft.functions.values());
    }
    let mut sums = BTreeMap::<&Name, Samples>::new();
    for (context, samples) in &draft.functions {
        sums.entry(&context.function).or_default().merge(samples.clone());
    }
    summarize_functions(sums.values())
}

fn summarize_functions<'a>(functions: impl Iterator<Item = &'a Samples> + Clone) -> Summary {
    // An inlined callee that was copied into its function's own profile is counted there.
    let is_counted = |it: &Samples| !it.attributes.contains(Attributes::DUPLICATED_INTO_BASE);
    let counted = functions.clone().flat_map(|samples| samples.tree(is_counted));
    let counts = counted.flat_map(|samples| samples.records.values().map(|record| record.count));
    Summary::of_counts(functions.map(|samples| samples.head), counts)
}
