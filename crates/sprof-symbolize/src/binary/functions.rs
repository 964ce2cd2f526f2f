//! The functions of a binary, as its symbols give them.

use std::collections::BTreeMap;
use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;
use sprof_writer::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);

pub struct Function {
    /// There are several for aliases, and for functions that the linker has folded into one.
    pub symbols: Vec<Name>,
    /// The first starts at the entry. The code generator has split the others off.
    pub ranges: Vec<Range<u64>>,
    /// The symbol and the address of each of those.
    pub parts: Vec<(Name, u64)>,
}

impl Function {
    pub fn entry(&self) -> u64 {
        self.ranges[0].start
    }

    /// Whether a pointer to this code may stand for more than one function of the source.
    pub fn has_aliases(&self) -> bool {
        self.symbols.iter().any(|symbol| !is_same_function(symbol, &self.symbols[0]))
    }
}

#[derive(Default)]
pub struct Functions {
    all: Vec<Function>,
    /// In ascending order.
    ranges: Vec<(Range<u64>, FunctionId)>,
    /// The linker's tables of jumps to other binaries.
    stubs: Vec<Range<u64>>,
}

impl Functions {
    /// `debug` has the symbols of `file`.
    pub fn of(file: &ElfFile64, debug: &ElfFile64) -> Self {
        let symbols = debug.symbols().filter(|symbol| symbol.is_definition() && symbol.size() > 0);
        let mut functions = Self::new(symbols.filter_map(|symbol| {
            let name = symbol.name_bytes().ok()?;
            // The symbol of a part may have no type.
            let is_code = symbol.kind() == SymbolKind::Text || owner_of_part(name).is_some();
            is_code.then(|| (name, span(symbol.address(), symbol.size())))
        }));
        let stubs =
            [".plt", ".plt.got", ".plt.sec", ".iplt"].map(|name| file.section_by_name(name));
        functions.stubs = stubs.iter().flatten().map(|it| span(it.address(), it.size())).collect();
        // A linker can be told to drop the symbols of static functions, which DWARF still names.
        let is_unknown = |range: &Range<u64>| {
            functions.at(range.start).is_none() && !functions.is_stub(range.start)
        };
        let nameless = frame_ranges(file).into_iter().filter(is_unknown);
        let nameless = nameless.map(|range| Function {
            symbols: Vec::new(),
            ranges: vec![range],
            parts: Vec::new(),
        });
        functions.all.extend(Vec::from_iter(nameless));
        functions.indexed()
    }

    pub fn new<'a>(symbols: impl Iterator<Item = (&'a [u8], Range<u64>)>) -> Self {
        let mut by_entry = BTreeMap::<u64, Function>::new();
        let (mut entries, mut parts) = (FxHashMap::default(), Vec::new());
        for (name, range) in symbols {
            if let Some(owner) = owner_of_part(name) {
                // Static functions of several files may share a name. The latest is of this file.
                parts.push((entries.get(owner).copied(), owner, name, range));
                continue;
            }
            entries.insert(name, range.start);
            let function =
                || Function { symbols: Vec::new(), ranges: vec![range.clone()], parts: Vec::new() };
            by_entry.entry(range.start).or_insert_with(function).symbols.push(name.into());
        }
        for (entry, owner, name, range) in parts {
            let entry = entry.or_else(|| entries.get(owner).copied());
            if let Some(function) = entry.and_then(|entry| by_entry.get_mut(&entry))
                && !function.ranges.contains(&range)
            {
                function.parts.push((name.into(), range.start));
                function.ranges.push(range);
            }
        }
        Self { all: by_entry.into_values().collect(), ..Self::default() }.indexed()
    }

    fn indexed(mut self) -> Self {
        let ranges =
            self.iter().flat_map(|(id, it)| it.ranges.iter().map(move |it| (it.clone(), id)));
        self.ranges = ranges.collect();
        self.ranges.sort_by_key(|(range, _)| range.start);
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        (0..).map(FunctionId).zip(&self.all)
    }

    pub fn at(&self, address: u64) -> Option<FunctionId> {
        let after = self.ranges.partition_point(|(range, _)| range.start <= address);
        let (range, id) = &self.ranges[after.checked_sub(1)?];
        range.contains(&address).then_some(*id)
    }

    pub fn starting_at(&self, address: u64) -> Option<FunctionId> {
        self.at(address).filter(|&id| self[id].entry() == address)
    }

    pub fn is_stub(&self, address: u64) -> bool {
        self.stubs.iter().any(|range| range.contains(&address))
    }
}

impl std::ops::Index<FunctionId> for Functions {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.all[id.0 as usize]
    }
}

/// The code that each entry of the unwind tables covers.
fn frame_ranges(file: &ElfFile64) -> Vec<Range<u64>> {
    let Some(section) = file.section_by_name(".eh_frame") else { return Vec::new() };
    let frames = EhFrame::new(section.data().unwrap_or_default(), LittleEndian);
    let bases = BaseAddresses::default().set_eh_frame(section.address());
    let mut entries = frames.entries(&bases);
    let ranges = std::iter::from_fn(|| entries.next().ok()?).filter_map(|entry| {
        let CieOrFde::Fde(entry) = entry else { return None };
        let entry = entry.parse(EhFrame::cie_from_offset).ok()?;
        Some(span(entry.initial_address(), entry.len()))
    });
    ranges.filter(|range| !range.is_empty()).collect()
}

fn span(start: u64, size: u64) -> Range<u64> {
    start..start.saturating_add(size)
}

/// The function that a symbol such as `f.cold` or `f.__part.2` is a section of.
fn owner_of_part(symbol: &[u8]) -> Option<&[u8]> {
    let digits = symbol.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let unnumbered = &symbol[..symbol.len() - digits];
    let owner = symbol.strip_suffix(b".cold").or_else(|| symbol.strip_suffix(b".eh"));
    owner.or_else(|| unnumbered.strip_suffix(b".__part."))
}

/// Removes what ThinLTO adds to a static function that another module calls.
pub fn source_name(symbol: &[u8]) -> &[u8] {
    let traits = sprof_profile::Traits { keeps_uniq_suffix: true, ..Default::default() };
    traits.canonical(symbol, sprof_profile::SuffixPolicy::Selected)
}

/// Whether the two are equal, or variants of one C++ constructor or destructor.
pub fn is_same_function(first: &[u8], second: &[u8]) -> bool {
    let [first, second] = [first, second].map(source_name);
    if first.len() != second.len() {
        return false;
    }
    let mut differences = (0..first.len()).filter(|&index| first[index] != second[index]);
    let is_variant = |name: &[u8], index: usize| {
        name.starts_with(b"_Z") && matches!(name[..=index], [.., b'C' | b'D', b'1' | b'2'])
    };
    differences.next().is_none_or(|index| is_variant(first, index) && is_variant(second, index))
        && differences.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_belong_to_their_function_and_aliases_share_one() {
        let symbols: [(&[u8], _); 5] = [
            (b"f.cold", 90..95),
            (b"f", 10..20),
            (b"_ZN1AC1Ev", 30..40),
            (b"_ZN1AC2Ev", 30..40),
            (b"g", 10..20),
        ];
        let functions = Functions::new(symbols.into_iter());
        assert_eq!(functions.at(92), functions.starting_at(10));
        assert_eq!([functions.at(20), functions.starting_at(90)], [None; 2]);
        let has_aliases = |address| functions[functions.at(address).unwrap()].has_aliases();
        assert_eq!([has_aliases(10), has_aliases(30)], [true, false]);
    }
}
